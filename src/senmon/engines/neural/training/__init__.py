"""Training a T5 or Marian model. `recipe` needs no PyTorch; the other modules do."""
