"""N-gram language models, and what they tell about corpora."""
