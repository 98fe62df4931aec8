"""The int8 CPU runtime: weights in 8 bits, and every operation a Numba kernel over explicit vectors."""
