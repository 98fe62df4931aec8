"""A user's folder: its configuration, its store and what is derived from them."""
