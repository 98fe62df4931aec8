"""Terminology: finding entries in a source text and verifying them in its translation."""
