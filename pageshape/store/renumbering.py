"""The ids of another database as they will be in this one, also inside events and the detectors' state.

A row that is here already, such as a page with the same URL, gets that row's id. Any other gets its own id
plus a shift, which puts it after all that this database has ever given.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from pageshape.store import events, pages, templates
from pageshape.store.connection import Store

KINDS = ("page", "capture", "html", "look", "template", "event", "selector")

# For each kind, what a row of ours must have in common with one of theirs to be the same.
_SAME = {
    "page": "ours.url = theirs.url",
    "capture": """ours.page = {page} AND ours.fetched_at = theirs.fetched_at AND ours.state = theirs.state
        AND coalesce(ours.checksum = theirs.checksum, 1)""",
    "html": "ours.page = {page} AND ours.fetched_at = theirs.fetched_at AND ours.checksum = theirs.checksum",
    "look": "ours.page = {page} AND ours.shows_at = theirs.shows_at AND ours.styles = theirs.styles",
    "event": """ours.site IS theirs.site AND ours.kind = theirs.kind AND ours.began_at = theirs.began_at
        AND ours.detected_at = theirs.detected_at AND (ours.site NOT NULL OR ours.summary = theirs.summary)""",
    "selector": "ours.site = theirs.site AND ours.css = theirs.css",
}
# The kind of id that a JSON key holds, alone or in a list.
_KIND_BY_KEY = {
    "page": "page",
    **dict.fromkeys(("event", "accepted"), "event"),
    "template": "template",
    "id": "selector",
    **{f"{kind}_{side}": kind for kind in ("capture", "html", "look") for side in ("before", "after")},
}
_KEYED_BY_NAMES = ("counts", "before", "after", "moves", "roles", "reported", "replaced", "states")
# The kind of id that follows a word, in a detector's key or a pin's owner.
_KIND_BY_WORD = {
    "layout": "page",
    **dict.fromkeys(("template", "outage"), "template"),
    **dict.fromkeys(("event", "accepted"), "event"),
    "selector": "selector",
}


def our_id(kind: str, column: str) -> str:
    """Return SQL for the id here of their row. It takes the parameter `:kind`, which is that kind's shift."""
    return f"coalesce((SELECT ours FROM temp.same_{kind} WHERE theirs = {column}), {column} + :{kind})"


def is_new(kind: str, column: str) -> str:
    return f"{column} NOT IN (SELECT theirs FROM temp.same_{kind})"


class Renumbering:
    """Finds the rows that both databases have. The other is attached as `other`. Call `close` afterwards."""

    def __init__(self, store: Store) -> None:
        self._store = store
        given = store.pairs("SELECT name, seq FROM main.sqlite_sequence")
        self.shifts = {
            "page": pages.last_id(store),
            "capture": store.value("SELECT max(id) FROM main.capture") or 0,
            "template": templates.last_id(store),
            "event": events.last_id(store),
            **{table: given.get(table, 0) for table in ("html", "look", "selector")},
        }
        for kind in KINDS:
            store.run(f"CREATE TEMP TABLE same_{kind} (theirs INTEGER PRIMARY KEY, ours INTEGER NOT NULL)")
        for kind, condition in _SAME.items():
            same = condition.format(page="(SELECT ours FROM temp.same_page WHERE theirs = theirs.page)")
            store.run(
                f"""INSERT OR IGNORE INTO temp.same_{kind} SELECT theirs.id, ours.id
                FROM other.{kind} AS theirs CROSS JOIN main.{kind} AS ours ON {same}"""
            )

    def join(self, kind: str, theirs: int, ours: int) -> None:
        """Note that two rows are the same, unless theirs has its counterpart already."""
        self._store.run(f"INSERT OR IGNORE INTO temp.same_{kind} VALUES (?, ?)", [theirs, ours])

    def id(self, kind: str, theirs: int) -> int:
        return int(self._store.value(f"SELECT {our_id(kind, ':id')}", self.shifts | {"id": theirs}))

    def name(self, name: str) -> str:
        """Renumber a detector's key or a pin's owner, such as "template 7"."""
        word, _, rest = name.partition(" ")
        return f"{word} {self.id(_KIND_BY_WORD[word], int(rest))}" if word in _KIND_BY_WORD else name

    def json(self, text: str) -> str:
        return json.dumps(renumbered(json.loads(text), self.id, self.shifts["page"]))

    def close(self) -> None:
        for kind in KINDS:
            self._store.run(f"DROP TABLE temp.same_{kind}")


def renumbered(state: Any, new_id: Callable[[str, int], int], page_shift: int) -> Any:
    """Return an event's details, or a detector's state, with `new_id` applied to each id in it."""

    def value_of(key: str, value: Any) -> Any:
        match value:
            case dict() if key not in _KEYED_BY_NAMES:
                return {name: value_of(name, inner) for name, inner in value.items()}
            case [at, int(capture)] if key == "since":
                return [at, new_id("capture", capture)]
            case list():  # "pages" alone is a count
                return [value_of("page" if key == "pages" else key, inner) for inner in value]
            case int() if key == "last_page":  # a bound, and no page of the site
                return value + page_shift
            case int() if key in _KIND_BY_KEY and not isinstance(value, bool):
                return new_id(_KIND_BY_KEY[key], value)
        return value

    return value_of("", state)
