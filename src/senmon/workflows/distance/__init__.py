"""How far a domain is from other text and from the general engine, and whether adapting to it is worth it."""
