"""Translation memory: approved pairs, and finding the ones that resemble a sentence."""
