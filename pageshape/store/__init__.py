"""The SQLite file: its schema, its migrations and all SQL."""
