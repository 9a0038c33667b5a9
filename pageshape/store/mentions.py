"""What an event's details and a detector's state refer to.

Both are JSON. The store's records give each id the type of its table, so the ids can be found in them when they
are saved. Their places are stored beside the JSON, for a merge to renumber. The URLs, HTML and drawings also
get rows of `mention`, by which deleting and pruning find them.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Literal

from pageshape.core import urls
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import HtmlId, LookId, RowId

Owner = Literal["event", "detector_state"]
_Path = tuple[str | int, ...]
_BY_TABLE = {kind.table: kind for kind in RowId.__subclasses__()}


def pack(value: Mapping[str, Any]) -> tuple[str, str]:
    """Return the value as JSON, and the places of its ids.

    >>> pack({"pages": 2, "examples": [{"html_before": HtmlId(7)}]})[1]
    '[["html", "examples", 0, "html_before"]]'
    """
    places = [[leaf.table, *path] for path, leaf in _leaves(value) if isinstance(leaf, RowId)]
    return json.dumps(value), json.dumps(places)


def unpack(text: str, id_places: str, renumber: Callable[[str, int], int] | None = None) -> dict[str, Any]:
    """Undo `pack`. `renumber` takes a table and an id, and gives the id to put in its place."""
    value: dict[str, Any] = json.loads(text)
    for table, *steps, last in json.loads(id_places):
        holder: Any = value
        for step in steps:
            holder = holder[step]
        holder[last] = _BY_TABLE[table](renumber(table, holder[last]) if renumber else holder[last])
    return value


def named_in(value: Mapping[str, Any]) -> set[tuple[str, str | int]]:
    """Return the URLs, HTML and drawings that it names, each with its column of `mention`."""
    found: set[tuple[str, str | int]] = set()
    for _, leaf in _leaves(value):
        if isinstance(leaf, HtmlId | LookId):
            found.add((leaf.table, int(leaf)))
        elif isinstance(leaf, str):
            found.update(
                ("url", text)
                for text in (leaf, *leaf.split())
                if urls.is_web(text) or text.startswith("file:")
            )
    return found


def save(store: Store, owner: Owner, number: int, value: Mapping[str, Any]) -> None:
    """Record what this event or state names now."""
    store.run(f"DELETE FROM mention WHERE {owner} = ?", [number])
    for column, target in named_in(value):
        if_kept = "" if column == "url" else f"FROM {column} WHERE id = ?2"
        store.run(f"INSERT INTO mention ({owner}, {column}) SELECT ?1, ?2 {if_kept}", [number, target])


def remove_owners(store: Store, deleted_urls: Collection[str]) -> None:
    """Delete the events and states that name any of these URLs."""
    for owner in ("event", "detector_state"):
        naming = f"SELECT {owner} FROM mention WHERE url {IN_LIST}"
        store.run(f"DELETE FROM {owner} WHERE id IN ({naming})", [as_list(deleted_urls)])


def among(store: Store, table: Literal["html", "look"], ids: Collection[int]) -> list[int]:
    """Return those of these rows that an event or a state needs."""
    return store.column(f"SELECT {table} FROM mention WHERE {table} {IN_LIST}", [as_list(ids)])


def _leaves(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, RowId | str]]:
    """Yield the ids and the texts that may hold a URL, each with its place."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(inner, str):
            if ":/" in inner:
                yield (*path, key), inner
        elif isinstance(inner, RowId):
            yield (*path, key), inner
        elif isinstance(inner, dict | list | tuple):
            yield from _leaves(inner, (*path, key))
