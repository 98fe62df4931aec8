"""Files to translate: each format gives up its segments and takes their translations back."""
