"""Plain-words queries, similar pages and site profiles."""
