"""Numbers, dates, kinds of event and the findings of a report, in plain words."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from http.client import responses
from typing import Any, NamedTuple

from pageshape.core import doubt
from pageshape.records import Audit, Event, SiteProfile, Status

EASY_CLICKS = 3
_KINDS_NAMED = 3
_EVENTS_TOLD = 8
_OF_A_SITE = {
    "unavailable": "stopped serving pages that had worked",
    "recovered": "brought back pages or parts that had gone",
    "mix": "has changed in which kinds of page it mostly has",
}
_PARTS = {
    "main": "main text",
    "record": "list of items",
    "link": "items' link",
    "next": "link to the next page",
}


class EventKind(NamedTuple):
    name: str
    meaning: str


EVENT_KINDS = {
    "redesign": EventKind("Redesign", "Pages are laid out, or styled, quite otherwise than before."),
    "template": EventKind(
        "Parts changed",
        "A part that pages of one design had, such as a price, has broken, been renamed or appeared.",
    ),
    "unavailable": EventKind(
        "Unavailable", "Pages that worked now fail, are gone, have moved or ask for a sign-in."
    ),
    "value": EventKind("New value", "A field that is watched for changes shows something else than before."),
    "recovered": EventKind("Back again", "Pages or parts that had gone are back."),
    "profile": EventKind(
        "Category changed", "Pages of one kind are built otherwise than before, on many sites."
    ),
    "mix": EventKind("Mix changed", "Some kinds of page have become more common, and others less."),
    "new-layout": EventKind("Unknown kind", "There are like pages of a kind that pageshape has no name for."),
}


_LOST = {
    "down": "some pages stopped working",
    "gone": "some pages are gone",
    "moved": "some pages have moved to other addresses",
    "sign-in": "some pages now ask visitors to sign in",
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


def findings(
    now: Status, sites: int, period: tuple[str, str], events: Sequence[Event], has_revisits: bool
) -> list[str]:
    """`events` come newest first."""
    first, last = map(day, period)
    when = f"on {first}" if first == last else f"between {first} and {last}"
    found = [f"This report covers {count(now.pages, 'web page')} on {count(sites, 'site')}, saved {when}."]
    if now.categories:
        found.append(f"Each page was sorted into a kind by its layout and words. {_kinds(now)}")
    found += _changes(events, has_revisits)
    if failed := sum(number for state, number in now.states.items() if state not in ("ok", "redirect")):
        found.append(
            f"{count(failed, 'other address', 'other addresses')} gave no usable page. The last section says why."
        )
    return found


def site_findings(
    profile: SiteProfile, audit: Audit, events: Sequence[Event], has_revisits: bool
) -> list[str]:
    """`events` come newest first."""
    found = [
        f"{count(profile.pages, 'page')} of {profile.site} {'was' if profile.pages == 1 else 'were'} read."
        f" They are built on {count(len(profile.templates), 'design')}. {_kinds(profile)}"
    ]
    if linked := [one for one in audit.broken_links if one.pages]:
        holders = {page for one in linked for page in one.pages}
        addresses = count(len(linked), "address that does", "addresses that do")
        found.append(f"Links on {count(len(holders), 'page')} lead to {addresses} not work.")
    else:
        found.append("None of the links that were checked is broken.")
    if listed_only := len(audit.broken_links) - len(linked):
        found.append(
            f"A sitemap names {count(listed_only, 'other address that does', 'other addresses that do')} not work."
        )
    if deep := sum(len(pages) for depth, pages in audit.depths.items() if depth > EASY_CLICKS):
        found.append(f"{count(deep, 'page takes', 'pages take')} more than {EASY_CLICKS} clicks to reach.")
    if unreached := len(audit.only_in_sitemap) + len(audit.unlinked):
        found.append(
            f"{count(unreached, 'page')} could not be reached by following the links that were read."
        )
    if audit.outliers:
        are = count(len(audit.outliers), "page is", "pages are")
        found.append(f"{are} quite unlike the others of the same design, and may be empty or damaged.")
    return found + _changes(events, has_revisits)


def _changes(events: Sequence[Event], has_revisits: bool) -> list[str]:
    if not events and has_revisits:
        return ["No redesign, outage or other change was noticed when pages were saved again."]
    if not events:
        return ["Each page was saved only once, so it is too early to tell whether any has changed."]
    unread = sum(one.severity == "high" and not (one.accepted or one.seen or one.ended_at) for one in events)
    rest = f"{unread:,} of them {'has' if unread == 1 else 'have'} not been looked into yet"
    noticed = f"{count(len(events), 'change was', 'changes were')} noticed"
    return [f"{noticed}. {rest if unread else 'None needs attention now'}.", *_told(events)]


def _kinds(now: Status | SiteProfile) -> str:
    """Name the commonest kinds by their sure pages, and count the guesses apart."""
    rows = doubt.apart(now.categories, now.unsure)
    kinds = [f"{name} ({_share(sure / now.pages)})" for name, sure, _ in rows if sure][:_KINDS_NAMED]
    start = "The commonest kinds are" if len(rows) > 1 else "They are all of one kind:"
    sentences = [f"{start} {listed(kinds)}."] if kinds else []
    if guessed := sum(now.unsure.values()):
        pages = f"{count(guessed, 'page')} ({_share(guessed / now.pages)})"
        sentences.append(f"For {pages} the kind is only a guess: those are counted apart, as “probably”.")
    return " ".join(sentences)


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def in_words(event: Event) -> str:
    """What happened, without selectors or figures."""
    site, details = event.host or event.site, event.details
    if event.kind == "template" and "templates" in details:
        return f"On {site}, {'; '.join(map(_part_change, details['templates']))}."
    if event.kind == "template":
        return f"On {site}, a part of the pages that was being watched has gone."
    if event.kind == "value":
        return f"{event.summary}."
    if event.kind == "redesign":
        seen = next((one["seen"] for one in details.get("examples", ()) if one.get("seen")), list[str]())
        return f"{site} changed the look of its pages{': ' if seen else ''}{'; '.join(seen)}."
    if event.kind == "profile":
        if "cause" in details:
            return f"{event.summary.partition('. ')[0]}."
        return f"Across several sites, {event.category or 'some'} pages are now built otherwise than before."
    if event.kind == "unavailable" and "template" in details:
        return f"On {site}, {_LOST[details.get('cause', 'down')]}."
    if site and event.kind in _OF_A_SITE:
        return f"{site} {_OF_A_SITE[event.kind]}."
    name, meaning = event_kind(event.kind)
    return meaning or f"{name}: {event.summary}"


def _part_change(change: Mapping[str, Any]) -> str:
    pages, parts = f"its {change['name']} pages", [_PARTS.get(role) or role for role in change["parts"]]
    what, has = f"the {listed(parts)}" if parts else "a part", "have" if parts[1:] else "has"
    if (state := next((one["state"] for one in change.get("broken", ())), "gone")) != "gone":
        became = {"blank": "blank", "alike": "the same on every page", "few": "nearly empty"}[state]
        return f"{what} of {pages} {has} become {became}"
    if not change["gone"]:
        return f"{what} {has} appeared on {pages}"
    if change["gone"][0] in change["replaced"]:
        return f"{what} of {pages} {has} another name in the code, which can break programs that read them"
    return f"{what} {has} gone from {pages}"


def _told(events: Sequence[Event]) -> list[str]:
    """Those that matter and still stand come first. The rest are counted by kind."""
    ranked = sorted(events, key=lambda event: (event.severity != "high", event.ended_at is not None))
    told = [
        f"{in_words(event).removesuffix('.')} ({day(event.began_at)}"
        f"{'; since ended' if event.ended_at and event.kind != 'recovered' else ''})."
        for event in ranked[:_EVENTS_TOLD]
    ]
    rest = Counter(event_kind(event.kind).name.lower() for event in ranked[_EVENTS_TOLD:])
    counts = ", ".join(f"{name} ({number:,})" for name, number in rest.most_common())
    return [*told, f"The other {rest.total():,} are listed below: {counts}."] if rest else told
