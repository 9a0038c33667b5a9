"""The Python API. The command line and the web interface are thin faces on it."""
