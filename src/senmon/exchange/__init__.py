"""Readers and writers of translation memories and glossaries."""
