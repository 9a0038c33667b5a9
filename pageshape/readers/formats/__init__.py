"""One module for each format of saved page."""
