"""What is wrong with a feed, found before the crawl starts. Scrapy would only log it, item by item."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pageshape.errors import PageshapeError, UsageError

log = logging.getLogger("pageshape")


def check(scrapy: Mapping[str, Any], columns: Collection[str]) -> None:
    for uri, options in scrapy.get("FEEDS", {}).items():
        if not isinstance(options, Mapping):
            raise UsageError(f'scrapy.FEEDS: {uri} needs a table of options, such as {{ format = "csv" }}')
        unknown = [name for name in options.get("fields") or () if name not in columns]
        if unknown and not (scrapy.get("ITEM_PIPELINES") or scrapy.get("ADDONS")):
            raise UsageError(
                f"scrapy.FEEDS: an item has no field {unknown[0]!r}; it has the `pages` view's columns"
            )
        name = str(uri).removeprefix("file://")
        if "://" not in name and "%(" not in name:
            _check_file(Path(name), options)


def _check_file(path: Path, options: Mapping[str, Any]) -> None:
    nearest = next(one for one in (path, *path.absolute().parents) if one.exists())
    if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
        raise PageshapeError(f"cannot write the feed {path}")
    has_items = nearest == path and path.stat().st_size and not options.get("overwrite")
    if has_items and options.get("format") in ("json", "xml"):
        log.warning("appending makes %s invalid; set overwrite = true, or use the format jsonlines", path)
