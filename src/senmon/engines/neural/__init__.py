"""Pretrained T5 and Marian models: one search over two runtimes."""
