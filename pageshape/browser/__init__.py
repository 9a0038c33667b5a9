"""Chromium: finding it, running a page's scripts, and guarding what it may request."""
