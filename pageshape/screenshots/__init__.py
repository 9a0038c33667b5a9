"""Drawing stored pages in Chromium: which to draw, gathering their resources, and keeping the result."""
