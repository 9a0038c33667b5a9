"""What becomes of a fetch: it is retried, redirected, or stored and its links followed."""
