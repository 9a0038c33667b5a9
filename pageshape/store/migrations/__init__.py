"""One module for each format of the file. A released one is never edited."""
