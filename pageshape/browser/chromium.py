"""Finding the browser for --render."""

from __future__ import annotations

import importlib.util
import os
import shutil

from pageshape.errors import PageshapeError

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")


def find_browser() -> str:
    if importlib.util.find_spec("scrapy_playwright") is None:
        raise PageshapeError('--render needs the `render` extra: in the checkout, pip install ".[render]"')
    chosen = os.environ.get("PAGESHAPE_BROWSER")
    for name in [chosen] if chosen else _NAMES:
        if path := shutil.which(name):
            return path
    raise PageshapeError("--render needs Chromium on PATH, or its path in PAGESHAPE_BROWSER")
