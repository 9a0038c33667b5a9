"""What a crawl is allowed to do, from arguments or from a TOML file."""

from __future__ import annotations

import difflib
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from pageshape import __version__
from pageshape.errors import PageshapeError, UsageError
from pageshape.limits import DOWNLOAD_SECONDS
from pageshape.textfiles import read_text
from pageshape.times import DAY, HOUR, parse_duration

SCOPES = ("host", "site", "web")
_DURATIONS = ("delay", "timeout", "min_interval", "max_interval")
_LOWEST = {
    "depth": 0,
    "max_pages": 1,
    "max_pages_per_host": 1,
    "concurrency": 1,
    "workers": 1,
    "keep_fetches": 10,
}
_SWITCHES = ("refresh", "watch", "render", "adapt", "sitemaps", "allow_private")
_TEXTS = ("user_agent", "proxy", "focus", "warc", "cluster")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class CrawlSettings:
    """The keys of the TOML file and the keywords of `Database.crawl`. Times are in seconds."""

    seeds: Sequence[str] = ()
    scope: str = "site"
    depth: int | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    sitemaps: bool = True
    focus: str | None = None
    max_pages: int | None = None
    max_pages_per_host: int | None = None
    delay: float = 1.0
    timeout: float = DOWNLOAD_SECONDS
    concurrency: int = 64
    workers: int | None = None
    cluster: str | None = None
    refresh: bool = False
    watch: bool = False
    min_interval: float = HOUR
    max_interval: float = 30 * DAY
    keep_fetches: int = 50
    adapt: bool = True
    render: bool = False
    warc: str | None = None
    allow_private: bool = False
    user_agent: str = f"pageshape/{__version__} (page layout crawler)"
    proxy: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    site_headers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    scrapy: Mapping[str, Any] = field(default_factory=dict)


def make_settings(values: Mapping[str, Any]) -> CrawlSettings:
    """Check every value. None means the default."""
    names = [one.name for one in fields(CrawlSettings)]
    checked = {}
    for given, value in values.items():
        name = given.lower().replace("-", "_")
        if name not in names:
            close = difflib.get_close_matches(name, names, 1)
            raise UsageError(f"unknown setting {given!r}" + (f"; did you mean {close[0]}?" if close else ""))
        if value is not None:
            try:
                checked[name] = _checked(name, value)
            except (ValueError, re.error) as error:
                raise UsageError(f"{name}: {error}") from None
    # One bound alone moves the other out of its way.
    if "min_interval" in checked:
        checked.setdefault("max_interval", max(checked["min_interval"], CrawlSettings.max_interval))
    if "max_interval" in checked:
        checked.setdefault("min_interval", min(checked["max_interval"], CrawlSettings.min_interval))
    settings = CrawlSettings(**checked)
    if settings.min_interval > settings.max_interval:
        raise UsageError("min_interval is longer than max_interval")
    return settings


def read_settings(path: Path) -> dict[str, Any]:
    """The file's values, checked. Paths in it are relative to it."""
    try:
        values = {k.lower().replace("-", "_"): v for k, v in tomllib.loads(read_text(path)).items()}
        make_settings(values)
    except (tomllib.TOMLDecodeError, UsageError) as error:
        raise PageshapeError(f"{path}: {error}") from None
    if "warc" in values:
        values["warc"] = str(path.parent / values["warc"])
    return values


def _checked(name: str, value: Any) -> Any:
    def need(holds: object, what: str) -> None:
        if not holds:
            raise ValueError(f"expected {what}, not {value!r}")

    if name in _DURATIONS:
        value = parse_duration(value) if isinstance(value, str) else value
        need(
            type(value) in (int, float) and math.isfinite(value) and 0 <= value < 1e9,
            "seconds, or a duration",
        )
        need(value > 0 or name == "delay", "more than zero")
    elif name in _LOWEST:
        need(type(value) is int and _LOWEST[name] <= value < 2**53, f"a whole number from {_LOWEST[name]} up")
    elif name in _SWITCHES:
        need(isinstance(value, bool), "true or false")
    elif name in _TEXTS:
        value = str(value) if isinstance(value, Path) else value
        need(isinstance(value, str) and value.strip() and value.isprintable(), "a line of text")
    elif name == "scope":
        need(value in SCOPES, "host, site or web")
    elif name in ("seeds", "include", "exclude"):
        value = [value] if isinstance(value, str) else value
        need(isinstance(value, list | tuple) and all(isinstance(v, str) for v in value), "a list of strings")
        for pattern in value if name != "seeds" else ():
            re.compile(pattern)
    else:
        need(isinstance(value, Mapping), "a table")
        for headers in {"headers": [value], "site_headers": value.values()}.get(name, []):
            _check_headers(headers)
    return value


def _check_headers(headers: Any) -> None:
    if not isinstance(headers, Mapping):
        raise ValueError("expected a table of headers for each site")
    for name, text in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and isinstance(text, str) and text.isprintable()):
            raise ValueError(f"{name!r} needs a valid header name and one line of text")
