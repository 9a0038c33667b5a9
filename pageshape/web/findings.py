"""The findings of a report, and each event as one sentence without selectors. The screens use the same sentences."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pageshape.core import doubt
from pageshape.records import Audit, Event, SiteProfile, Status
from pageshape.web.wording import count, day, http_in_words, listed

EASY_CLICKS = 3
_CATEGORIES_NAMED, _EVENTS_TOLD = 3, 12
_WORST_FIRST = ("unavailable", "redesign", "value", "template", "profile", "mix", "new-layout")
_PARTS = {
    "main": "main text",
    "record": "list of items",
    "link": "items' links",
    "next": "link to the next page",
}
_BECAME = {"blank": "became blank", "alike": "became the same on every page", "few": "lost most of its items"}


def overall(
    now: Status, sites: int, period: tuple[str, str], events: Sequence[Event], has_revisits: bool
) -> list[str]:
    """`events` come newest first."""
    first, last = map(day, period)
    when = f"on {first}" if first == last else f"between {first} and {last}"
    found = _changes(events, has_revisits)
    found.append(
        f"This report covers {count(now.pages, 'web page')} on {count(sites, 'site')}, saved {when}."
    )
    if now.categories:
        found.append(_categories(now))
    if failed := sum(number for state, number in now.states.items() if state not in ("ok", "redirect")):
        found.append(
            f"{count(failed, 'other address', 'other addresses')} gave no usable page. The last section says why."
        )
    return found


def of_site(profile: SiteProfile, audit: Audit, events: Sequence[Event], has_revisits: bool) -> list[str]:
    """`events` come newest first."""
    found = _changes(events, has_revisits) if events else []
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
        found.append(f"{are} quite unlike the others of the same template, and may be empty or damaged.")
    found.append(
        f"This report covers {count(profile.pages, 'page')} of {profile.site},"
        f" built on {count(len(profile.templates), 'template')}. {_categories(profile)}"
    )
    return found if events else found + _changes(events, has_revisits)


def _changes(events: Sequence[Event], has_revisits: bool) -> list[str]:
    """Those that matter and still stand come first, the worst of them at the top. The rest are counted."""
    if not events and has_revisits:
        return ["No redesign, outage or other change was noticed when pages were saved again."]
    if not events:
        return ["Each page was saved only once, so it is too early to tell whether any has changed."]
    serious = [one for one in events if one.severity == "high" and one.kind != "recovered"]
    order = {kind: place for place, kind in enumerate(_WORST_FIRST)}
    serious.sort(key=lambda one: (one.ended_at is not None, order.get(one.kind, len(order))))
    told = [f"{day(one.began_at)}: {in_words(one)}{_end_of(one)}" for one in serious[:_EVENTS_TOLD]]
    rest = [
        count(number, *what)
        for number, *what in (
            (len(serious) - len(told), "more change that matters", "more changes that matter"),
            (sum(one.severity != "high" for one in events), "minor change"),
        )
        if number
    ]
    if not told:
        return [f"No change that matters was noticed.{f' Below is the history: {rest[0]}.' if rest else ''}"]
    return [*told, f"Also listed below: {listed(rest)}."] if rest else told


def _end_of(event: Event) -> str:
    return f" That ended on {day(event.ended_at)}." if event.ended_at and event.kind != "value" else ""


def _categories(now: Status | SiteProfile) -> str:
    """Name the commonest categories by their sure pages, and count the guesses apart."""
    rows = doubt.apart(now.categories, now.unsure)
    names = [f"{name} ({_share(sure / now.pages)})" for name, sure, _ in rows if sure][:_CATEGORIES_NAMED]
    start = "The commonest categories are" if len(rows) > 1 else "They are all of one category:"
    sentences = [f"{start} {listed(names)}."] if names else []
    if guessed := sum(now.unsure.values()):
        pages = f"{count(guessed, 'page')} ({_share(guessed / now.pages)})"
        sentences.append(f"For {pages} the category is only a guess: those are counted apart, as “probably”.")
    return " ".join(sentences)


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def in_words(event: Event) -> str:
    """Say where what happened."""
    host, details = event.host or event.site, event.details
    worst = next((one["summary"] for one in details.get("changes", ())), event.summary)
    if event.kind == "template" and details.get("templates"):
        changes = [one for one in details["templates"] if one["parts"]] or details["templates"][:1]
        places: dict[str, list[Mapping[str, Any]]] = {}
        for change in changes:
            places.setdefault(_part_change(change), []).append(change)
        told = (what.replace("{pages}", _pages(own)) for what, own in list(places.items())[:3])
        return f"On {host}, {'; '.join(told)}."
    if event.kind == "redesign":
        seen = next((one["seen"] for one in details.get("examples", ()) if one.get("seen")), list[str]())
        how = "; ".join((seen or _first_sentence(worst).partition(": ")[2].split("; "))[:3])
        return f"{host} was redesigned{': ' * bool(how)}{how}."
    text = event.summary if event.kind == "value" else _first_sentence(event.summary)
    text = re.sub(r"(?<=\w) `[^`]*`(?= works)", "", text)
    if event.kind == "unavailable":
        text = re.sub(r"(?<![\w/])\d{4}-\d\d-\d\d(?![\w/])", lambda date: day(date[0]), text)
        text = re.sub(r"from (.+) to \1", r"on \1", text)
        text = text.replace("has served no real page", "has been down").replace(
            "served no real page", "was down"
        )
    sites = [one for one in details.get("sites", ()) if one not in text] if not host else []
    where = f" Seen on {listed(sites, 3)}." if sites else ""
    return f"{http_in_words(text)}.{where}"


def _first_sentence(summary: str) -> str:
    return re.split(r"\. (?=[A-Z])", summary)[0].removesuffix(".")


def _pages(changes: Sequence[Mapping[str, Any]]) -> str:
    """Name one template's pages, or else count them."""
    first = changes[0]
    if changes[1:] or re.search(r"page|\d", first["name"]):
        return f"{sum(one['pages'] for one in changes):,} of its pages"
    return f"its {first['name']} {'page' if first['checked'] == 1 else 'pages'}"


def _part_change(change: Mapping[str, Any]) -> str:
    """Say what became of a template's parts, with `{pages}` for where."""
    parts = [_PARTS.get(role) or role for role in change["parts"]]
    what = f"the {listed(parts)}" if parts else "a part"
    first = next(iter(change.get("broken", ())), {"state": "gone", "part": ""})
    if first["state"] in _BECAME:
        return f"the {_PARTS.get(first['part']) or first['part']} of {{pages}} {_BECAME[first['state']]}"
    if not change["gone"]:
        return f"{what} {'came back to' if change.get('back') else 'appeared on'} {{pages}}"
    new = next((name for old, name in change["replaced"].items() if old in change["gone"][0]), None)
    if new in change.get("back", ()):
        return f"{what} of {{pages}} went back to an earlier name in the code"
    if new:
        return f"{what} of {{pages}} got another name in the code, which can break programs that read them"
    return f"{what} went from {{pages}}{', or moved in the code' * bool(change['came'])}"
