"""Numbers, dates and the kinds of event, in plain words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date
from http.client import responses
from typing import NamedTuple


class EventKind(NamedTuple):
    name: str
    meaning: str


EVENT_KINDS = {
    "redesign": EventKind("Redesign", "Pages are laid out, or styled, quite otherwise than before."),
    "template": EventKind(
        "Parts changed",
        "A part that pages of one template had, such as a price, has broken, been renamed or appeared.",
    ),
    "unavailable": EventKind(
        "Unavailable", "Pages that worked now fail, are gone, have moved or ask for a sign-in."
    ),
    "value": EventKind("New value", "A field that is watched for changes shows something else than before."),
    "recovered": EventKind("Back again", "Pages or parts that had gone are back."),
    "profile": EventKind(
        "Category changed", "Pages of one category are built otherwise than before, on many sites."
    ),
    "mix": EventKind("Mix changed", "Some categories have become more common, and others less."),
    "new-layout": EventKind("No category fits", "There are like pages that fit none of the categories."),
}


def event_kind(kind: str) -> EventKind:
    """A detector may bring a kind of its own."""
    return EVENT_KINDS.get(kind) or EventKind(kind.capitalize(), "")


def count(number: int, thing: str, plural: str = "") -> str:
    return f"1 {thing}" if number == 1 else f"{number:,} {plural or thing + 's'}"


def day(time: str) -> str:
    """
    >>> day("2025-01-03T10:00:00Z")
    '3 Jan 2025'
    """
    return f"{date.fromisoformat(time[:10]):%d %b %Y}".lstrip("0")


def moment(time: str) -> str:
    """Midnight is what a capture has that is dated by its day alone.

    >>> moment("2025-01-03T10:00:59Z"), moment("2025-01-03T00:00:00Z")
    ('3 Jan 2025 10:00', '3 Jan 2025')
    """
    return day(time) if time[11:19] in ("", "00:00:00") else f"{day(time)} {time[11:16]}"


def http_in_words(problem: str) -> str:
    """
    >>> http_in_words("HTTP 404"), http_in_words("timed out")
    ('Not Found (HTTP 404)', 'timed out')
    """
    return re.sub(r"HTTP (\d+)", lambda one: f"{responses.get(int(one[1]), 'An error')} ({one[0]})", problem)


def sentence(message: str) -> str:
    """An error's text, to stand alone. A first word that is a name or an address keeps its spelling."""
    start = message[:1].upper() if message.partition(" ")[0].isalpha() else message[:1]
    return f"{start}{message[1:]}{'' if message.endswith(('.', '?', '!')) else '.'}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"]), listed(["a", "b", "c", "d"], most=2)
    ('a', 'a, b and c', 'a, b and 2 others')
    """
    *first, last = [*names[:most], count(len(names) - most, "other")] if len(names) > most + 1 else names
    return f"{', '.join(first)} and {last}" if first else last
