"""The user's feeds as files: checking them before a crawl starts, and cutting off what a killed one left."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pageshape.errors import PageshapeError, UsageError

Ends = dict[str, list[int]]  # the inode and the size of each file that is appended to, by its path

_BY_LINES = ("jsonlines", "jsonl", "jl", "csv")
_WITH_CLOSING = ("json", "xml")  # these end in a bracket or a tag, so they cannot be appended to
_EMPTY_BYTES = 64  # the most that such a file has when it is closed before its first item


@dataclass(frozen=True)
class Feed:
    uri: str
    options: Mapping[str, Any]

    @property
    def path(self) -> Path | None:
        """Its file, unless that is elsewhere, or has a name that changes."""
        name = self.uri.removeprefix("file://")
        return None if "://" in name or "%(" in name else Path(name).absolute()

    @property
    def is_one_run(self) -> bool:
        """True if its file can hold only one run's items, so that a resumed run has to write them all."""
        return bool(
            self.path and (self.options.get("overwrite") or self.options.get("format") in _WITH_CLOSING)
        )

    @property
    def grows_by_lines(self) -> bool:
        """True if the file is whole after every item."""
        is_plain = not (self.is_one_run or self.options.get("postprocessing"))
        return bool(self.path) and is_plain and self.options.get("format") in _BY_LINES

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path and self.path.is_file() else 0


def listed(scrapy: Mapping[str, Any]) -> list[Feed]:
    feeds = dict(scrapy.get("FEEDS", {}))
    if uri := scrapy.get("FEED_URI"):
        feeds.setdefault(uri, {"format": scrapy.get("FEED_FORMAT", "jsonlines")})
    for uri, options in feeds.items():
        if not isinstance(options, Mapping):
            raise UsageError(f'scrapy.FEEDS: {uri} needs a table of options, such as {{ format = "csv" }}')
    return [Feed(str(uri), options) for uri, options in feeds.items()]


def check(scrapy: Mapping[str, Any], columns: Collection[str]) -> None:
    """Raise if a feed cannot work. Scrapy would only log that, item by item, or write an invalid file."""
    for feed in listed(scrapy):
        unknown = [name for name in feed.options.get("fields") or () if name not in columns]
        if unknown and not (scrapy.get("ITEM_PIPELINES") or scrapy.get("ADDONS")):
            raise UsageError(
                f"scrapy.FEEDS: an item has no field {unknown[0]!r}; it has the `pages` view's columns"
            )
        if (path := feed.path) is None:
            continue
        nearest = next(one for one in (path, *path.parents) if one.exists())
        if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
            raise PageshapeError(f"cannot write the feed {feed.uri}")
        if feed.size and feed.is_one_run and not feed.options.get("overwrite"):
            raise PageshapeError(
                f"appending would make the feed {feed.uri} invalid; set overwrite = true, or use the format jsonlines"
            )


def without_second_header(scrapy: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings, changed so that a CSV file which is appended to gets no header in its middle."""
    feeds = {feed.uri: dict(feed.options) for feed in listed(scrapy)}
    for feed in listed(scrapy):
        if feed.options.get("format") == "csv" and feed.size and not feed.is_one_run:
            own = feed.options.get("item_export_kwargs", {})
            feeds[feed.uri]["item_export_kwargs"] = {"include_headers_line": False, **own}
    return {**scrapy, "FEEDS": feeds}


def ends(scrapy: Mapping[str, Any]) -> Ends:
    """Return where each file ends now. One that is yet to be made has the inode 0."""
    found = {}
    for feed in listed(scrapy):
        if feed.path and not feed.options.get("overwrite"):
            found[str(feed.path)] = [feed.path.stat().st_ino if feed.path.exists() else 0, feed.size]
    return found


def cut_back(scrapy: Mapping[str, Any], saved: Ends, items: int) -> None:
    """Remove what was written after the `saved` ends, since this many items are about to be written again.

    A file that has been replaced, or that has gained more lines than that, holds someone else's data and stays.
    """
    for feed in listed(scrapy):
        inode, size = saved.get(str(feed.path), (None, 0))
        is_ours = items or (feed.is_one_run and feed.size <= _EMPTY_BYTES)
        if not (is_ours and feed.path and feed.size > size and inode in (0, feed.path.stat().st_ino)):
            continue
        with feed.path.open("rb+") as file:
            file.seek(size)
            if (
                feed.options.get("format") not in _BY_LINES
                or feed.options.get("postprocessing")
                or sum(1 for _ in file) <= items + 1
            ):
                file.truncate(size)
