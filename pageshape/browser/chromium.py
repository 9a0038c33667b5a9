"""Finding Chromium, and starting it with no network."""

from __future__ import annotations

import importlib.util
import os
import shutil

from pageshape.errors import PageshapeError

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
    " --force-webrtc-ip-handling-policy=disable_non_proxied_udp"
    " --proxy-server=http://no-network.invalid --proxy-bypass-list=<-loopback>"
)


def launch_options() -> dict[str, object]:
    """For Playwright."""
    return {
        "executable_path": find_browser(),
        "args": [*_FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND"],
    }


def find_browser() -> str:
    if importlib.util.find_spec("scrapy_playwright") is None:
        raise PageshapeError('--render needs the `render` extra: in the checkout, pip install ".[render]"')
    chosen = os.environ.get("PAGESHAPE_BROWSER")
    for name in [chosen] if chosen else _NAMES:
        if path := shutil.which(name):
            return path
    raise PageshapeError("--render needs Chromium on PATH, or its path in PAGESHAPE_BROWSER")
