"""The web interface and the HTML report."""
