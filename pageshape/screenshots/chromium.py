"""Finding Chromium, starting it with no network, and running our scripts in it."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import tempfile
from functools import cache
from importlib import resources
from typing import Any

from pageshape.errors import PageshapeError

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_FLAGS = (
    *"""--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --block-new-web-contents
    --proxy-server=http://no-network.invalid --proxy-bypass-list=<-loopback>""".split(),
    # Chromium reads the first spelling, and its headless shell the second.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
_PROBE_SECONDS = 20


def launch_options(*flags: str, purpose: str = "--render") -> dict[str, Any]:
    """For Playwright."""
    path = find_browser(purpose)
    return {"executable_path": path, "args": [*_FLAGS, *flags], "chromium_sandbox": not sandbox_warning(path)}


def script(name: str) -> str:
    return resources.files(__package__).joinpath(f"{name}.js").read_text("utf-8")


async def evaluate(session: Any, expression: str, **options: Any) -> Any:
    """Run JavaScript through a DevTools session. Raises ValueError if that throws."""
    answer = await session.send(
        "Runtime.evaluate", {"expression": expression, "returnByValue": True, **options}
    )
    if failure := answer.get("exceptionDetails"):
        raise ValueError(failure.get("exception", {}).get("description", failure["text"]))
    return answer["result"].get("value")


def find_browser(purpose: str = "--render") -> str:
    if not all(map(importlib.util.find_spec, ("scrapy_playwright", "PIL", "psutil"))):
        raise PageshapeError(
            f'{purpose} needs Chromium, and the `render` extra: in the checkout, pip install ".[render]"'
        )
    chosen = os.environ.get("PAGESHAPE_BROWSER")
    for name in [chosen] if chosen else _NAMES:
        if path := shutil.which(name):
            return path
    raise PageshapeError(f"{purpose} needs Chromium on PATH, or its path in PAGESHAPE_BROWSER")


@cache
def sandbox_warning(path: str) -> str:
    """Empty if this browser can run in its sandbox here."""
    start = "Chromium runs without its sandbox, which"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        return f"{start} does not work for root. Run pageshape as another user."
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [path, "--headless", *_FLAGS, f"--user-data-dir={profile}", "--dump-dom", "about:blank"]
        try:
            tried = subprocess.run(
                command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_PROBE_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""  # starting it in earnest will say what is wrong
    if tried.returncode and b"sandbox" in tried.stderr.lower():
        return f"{start} cannot start here. It needs user namespaces, or the package chromium-sandbox."
    return ""
