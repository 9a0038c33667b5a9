"""Bytes to features, and distances between pages. Pure: no I/O."""
