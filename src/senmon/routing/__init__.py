"""Predicting the domain of a text."""
