"""Plain-words queries and site profiles."""
