"""The settings that are stored with a seed, so that a resumed crawl keeps the bounds that it was started with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pageshape.core import credentials
from pageshape.crawler.settings import CrawlSettings

Stored = Mapping[str, Any]  # only the values that differ from the defaults

KEPT = (
    *("include", "sitemaps", "obey_nofollow", "session_ids", "probe_404", "cookies"),
    *("max_redirects", "max_combinations", "max_files", "max_trail", "max_identical"),
    *("delay", "user_agent", "headers", "allow_private", "render"),
)
_DEFAULTS = CrawlSettings()


def to_store(settings: CrawlSettings) -> dict[str, Any]:
    """Return what a seed keeps of these settings. A short delay is not kept: haste is asked for on each run."""
    values = {name: getattr(settings, name) for name in KEPT} | {
        "include": list(settings.include),
        "delay": max(settings.delay, _DEFAULTS.delay),
        "headers": {
            name: value for name, value in settings.headers.items() if not credentials.is_secret_header(name)
        },
    }
    return {name: value for name, value in values.items() if value not in (getattr(_DEFAULTS, name), [])}


def of_site(stored: Sequence[Stored]) -> dict[str, Any]:
    """Combine those of a site's seeds, oldest first. The newest counts, and a link needs to suit only one seed.

    >>> of_site([{"include": ["x"], "delay": 9}, {"delay": 2}])
    {'delay': 2}
    """
    values = {name: value for one in stored for name, value in one.items() if name != "include"}
    if stored and all("include" in one for one in stored):
        values["include"] = list(dict.fromkeys(pattern for one in stored for pattern in one["include"]))
    return values


def apply(stored: Stored, run: CrawlSettings, exclusions: Sequence[str] = ()) -> CrawlSettings:
    """Return the settings for a site: the stored ones, unless the run was given others. Exclusions add up."""
    values = {name: value for name, value in stored.items() if name in KEPT and name not in run.given}
    values["exclude"] = list(dict.fromkeys([*exclusions, *run.exclude]))
    values["headers"] = {**stored.get("headers", {}), **run.headers}
    return replace(run, **values)
