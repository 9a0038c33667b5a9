"""Which links are followed, and in what order."""
