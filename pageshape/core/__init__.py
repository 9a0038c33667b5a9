"""What every part builds on: items, URLs, times, files and worker pools."""

VERSION = "0.3.0"
