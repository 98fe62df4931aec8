"""`senmon adapt`: training a model for a domain, and keeping it only if the whole pipeline gains."""
