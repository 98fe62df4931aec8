"""Finding terms and their translations in translated text, by statistics alone."""
