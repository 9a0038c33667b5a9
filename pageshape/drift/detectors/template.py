"""`template`: a part that nearly every page of a template had has gone, been renamed, or appeared.

Only a page that is seen again is evidence. New pages come in bursts by section, and what they lack may be
their section's habit.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from parsel import Selector

from pageshape.drift import part_changes
from pageshape.drift.detector import Detector, Fetch, MarkupChange
from pageshape.drift.part_changes import Comparison
from pageshape.records import Event
from pageshape.store import events, kept_html, members, observations, pages, templates
from pageshape.store.connection import Row
from pageshape.store.selection import Selection
from pageshape.templates import matching
from pageshape.templates.signatures import LANDMARKS, Kind, Signature, mark
from pageshape.times import DAY, from_iso, to_iso

KIND = "template"
_NEARLY_ALL = 0.9  # of a template's pages, that had a part or lacked it
_MIN_PAGES, _ENOUGH_PAGES = 3, 8  # that must show the change
_LASTING = 24  # fetches, after which the least number of pages will do
_VISITS = 16  # remembered
_MAX_MOVES = 80  # selectors that are followed at once
_MAX_REPORTED = 200
_COUNTED = 100  # pages, after which an event's "8 of 8" stops growing
_EXAMPLES = 3
_ROLLOUT = 7 * DAY
_TELLING_ROLES = ("price", "title", "record", "link", "date", "author", "main", "next")


@dataclass
class _State:
    """One template's. Each of `moves` and `reported` says of a selector whether it has gone, or else come."""

    moves: dict[str, bool] = field(default_factory=dict)  # on some pages, lately
    roles: dict[str, str] = field(default_factory=dict)  # the parts that those were in
    fetches: int = 0  # since the first of them
    visits: list[dict[str, Any]] = field(default_factory=list)  # the latest of each page, oldest first
    reported: dict[str, bool] = field(default_factory=dict)
    counting: dict[str, Any] = field(
        default_factory=dict
    )  # an event, its first selector, and the pages so far


class TemplateDetector(Detector):
    def update(self, fetch: Fetch) -> None:
        if (number := fetch.revisited_template) is None:
            return
        state = self._load(number)
        if not (fetch.markup or state.moves or state.counting) or not (
            template := templates.get(self.store, number)
        ):
            return
        page = _Page(self, fetch)
        moved = _moves(page, template, state, fetch.markup) if fetch.markup else []
        if state.counting:
            self._count(page, number, state)
        if state.moves:
            _add_visit(page, state, moved)
            if ready := self._ready(number, state):
                self._report(template, state, ready, to_iso(fetch.moment))
                earlier = [pair for pair in state.reported.items() if pair[0] not in ready]
                state.reported = dict(
                    [*earlier, *((one, state.moves.pop(one)) for one in ready)][-_MAX_REPORTED:]
                )
            _drop_stale(state)
        self._save(number, state)

    def forget(self, deleted: Selection) -> None:
        """An event lives on in its other examples."""
        for site in deleted.sites:
            for template in templates.living(self.store, site):
                if (state := self._load(template["id"])).visits:
                    state.visits = [visit for visit in state.visits if visit["url"] not in deleted.urls]
                    self._save(template["id"], state)
            for event in events.listed(self.store, site=site):
                examples = event.details.get("examples", []) if event.kind == KIND else []
                if (
                    0
                    < len(left := [one for one in examples if one["url"] not in deleted.urls])
                    < len(examples)
                ):
                    summary = event.summary.replace(examples[0]["url"], left[0]["url"])
                    events.revise(self.store, event.id, summary, event.details | {"examples": left})

    def _load(self, template: int) -> _State:
        return _State(**observations.state(self.store, f"template {template}"))

    def _save(self, template: int, state: _State) -> None:
        key = f"template {template}"
        observations.save_state(
            self.store, key, {name: value for name, value in asdict(state).items() if value}
        )
        kept_html.set_pins(
            self.store, key, events.html_versions(visit for visit in state.visits if visit["moved"])
        )

    def _ready(self, template: int, state: _State) -> list[str]:
        """The selectors that have moved on the latest pages. Among enough pages, one may lag behind."""
        size = templates.count_pages(self.store, template, 2 * _ENOUGH_PAGES)
        needed = (
            _MIN_PAGES if state.fetches >= _LASTING else min(max(size - size // 5, _MIN_PAGES), _ENOUGH_PAGES)
        )
        spare = needed >= _ENOUGH_PAGES - 1
        span = _VISITS if state.fetches >= _LASTING else needed + spare

        def is_ready(selector: str) -> bool:
            verdicts = _verdicts(state, selector)
            return sum(verdicts[-span:]) >= max(needed, len(verdicts[-span:]) - spare)

        if not (ready := set(filter(is_ready, state.moves))):
            return []
        # What moved in the same fetches, on all but one of the pages, belongs to this event and not to the next.
        fetches = [one["latest"] for one in state.visits if not ready.isdisjoint(one["moved"])]
        return [
            one
            for one in state.moves
            if one in ready or sum(one in moved for moved in fetches) >= max(len(fetches) - 1, _MIN_PAGES)
        ]

    def _report(self, template: Row, state: _State, ready: list[str], now: str) -> None:
        store = self.store
        shown = [visit for visit in state.visits if not set(ready).isdisjoint(visit["moved"])]
        shown.sort(key=lambda visit: -len(set(ready).intersection(visit["moved"])))
        change = _describe(template, state, ready, Comparison.of(store, shown[0]))
        if _is_new_build(change):
            return
        first = (change["gone"] or change["came"])[0]
        shown = [visit for visit in shown if first in visit["moved"]]
        checked = [visit["page"] for visit in state.visits if first in (*visit["moved"], *visit["kept"])]
        began = min(visit["at"] for visit in shown)
        templates.next_version(store, template["id"], max(visit["last_old_at"] for visit in shown), began)
        version = (templates.get(store, template["id"]) or template)["version"]
        change |= {"pages": len(shown), "checked": len(checked), "version": version}

        recent = [
            one for one in events.latest(store, template["site"], KIND, 50) if "templates" in one.details
        ]
        for event in recent:
            if _is_undone_by(event, change):
                events.end(store, event.id, began)
        if same := next((event for event in recent if _is_same_rollout(event, change, began)), None):
            self._revise(same, [*same.details["templates"], change])
            number = same.id
        else:
            old, new = (first, change["replaced"].get(first)) if change["gone"] else (None, first)
            examples = [
                _example(visit) | Comparison.of(store, visit).snippets(old, new)
                for visit in shown[:_EXAMPLES]
            ]
            details = {"templates": [change], "examples": examples}
            category = pages.by_ids(store, [shown[0]["page"]])[shown[0]["page"]]["category"]
            number = events.add(
                store, KIND, _summary(details), details, began, now, category=category, site=template["site"]
            )
        state.counting = {"event": number, "selector": first, "pages": checked}

    def _count(self, page: _Page, template: int, state: _State) -> None:
        """Each further page adds to the event's count, until one comes round again."""
        counting, event = state.counting, events.get(self.store, state.counting["event"])
        if not event or page.id in counting["pages"] or len(counting["pages"]) >= _COUNTED:
            state.counting = {}
            return
        counting["pages"].append(page.id)
        changes = event.details["templates"]
        for change in changes:
            if change["template"] == template:
                change["pages"] += page.has(counting["selector"]) != bool(change["gone"])
                change["checked"] += 1
        self._revise(event, changes)

    def _revise(self, event: Event, changes: list[dict[str, Any]]) -> None:
        details = event.details | {"templates": changes}
        events.revise(self.store, event.id, _summary(details), details)


class _Page:
    """The page that has just been stored, read only as far as it is asked about."""

    def __init__(self, detector: Detector, fetch: Fetch) -> None:
        self.id, self.store, self.fetch = fetch.page, detector.store, fetch

    def has(self, selector: str) -> bool:
        if self._signature is None:
            return False
        if selector in self._signature.offered or mark(Kind.SELECTOR, selector) in self._names:
            return True
        # A part's selector may match though the page does not offer it.
        is_name = (
            " " not in selector and "=" not in selector and (not selector.isalnum() or selector in LANDMARKS)
        )
        return not is_name and self._document is not None and bool(self._document.css(selector))

    @cached_property
    def _signature(self) -> Signature | None:
        member = members.get(self.store, self.id)
        return Signature.from_bytes(member["signature"]) if member else None

    @cached_property
    def _names(self) -> set[int]:
        return self._signature.selectors if self._signature else set()

    @cached_property
    def _document(self) -> Selector | None:
        return matching.latest(self.store, self.id, self.fetch.item)


def _moves(page: _Page, template: Row, state: _State, change: MarkupChange) -> list[str]:
    """Start following what this page has lost or gained against its template's habit. Returns all such."""
    parts = {
        role: part for role, part in json.loads(template["parts"]).items() if part["coverage"] >= _NEARLY_ALL
    }
    withdrawn = [part["selector"] for part in parts.values() if part["selector"] in change.withdrawn]
    found = {selector: (True, 1.0) for selector in withdrawn if not page.has(selector)}
    found |= {selector: (True, share) for selector, share in change.gone.items()}
    found |= {selector: (False, 1 - share) for selector, share in change.came.items()}
    for selector, (is_gone, share) in found.items():
        # After an event the profile lags behind, until all the pages have been seen again.
        is_news = state.reported[selector] != is_gone if selector in state.reported else share >= _NEARLY_ALL
        if (
            is_news
            and selector not in state.moves
            and sum(map(is_gone.__eq__, state.moves.values())) < _MAX_MOVES
        ):
            state.moves[selector] = is_gone
            steps = {role: (part["selector"], part["selector"].split()[-1]) for role, part in parts.items()}
            if role := next((role for role in _TELLING_ROLES if selector in steps.get(role, ())), None):
                state.roles[selector] = role
    return [selector for selector, (is_gone, _) in found.items() if state.moves.get(selector) == is_gone]


def _add_visit(page: _Page, state: _State, moved: list[str]) -> None:
    """A page that never had a part says nothing of its going, and is in neither `moved` nor `kept`."""
    fetch, earlier = page.fetch, next((visit for visit in state.visits if visit["page"] == page.id), None)
    kept = [selector for selector, is_gone in state.moves.items() if page.has(selector) == is_gone]
    visit = earlier or {"page": page.id, "url": fetch.item.url, "moved": []}
    if moved and fetch.previous:
        real = [None, None, *(one["id"] for one in kept_html.versions(page.store, page.id) if one["is_real"])]
        visit |= {"latest": moved, "at": to_iso(fetch.moment), "last_old_at": fetch.previous["fetched_at"]}
        visit |= {"html_before": real[-2], "html_after": real[-1]}
    still = [
        selector for selector in visit["moved"] if selector in state.moves and selector not in (*kept, *moved)
    ]
    visit |= {"moved": [*still, *moved], "kept": kept}
    state.visits = [*(one for one in state.visits if one is not earlier), visit][-_VISITS:]
    state.fetches += 1


def _verdicts(state: _State, selector: str) -> list[bool]:
    """Whether it has moved, for each page that could show it."""
    return [
        selector in one["moved"]
        for one in state.visits
        if selector in one["moved"] or selector in one["kept"]
    ]


def _drop_stale(state: _State) -> None:
    state.moves = {
        selector: is_gone for selector, is_gone in state.moves.items() if any(_verdicts(state, selector))
    }
    state.roles = {selector: role for selector, role in state.roles.items() if selector in state.moves}
    for visit in state.visits:
        visit |= {side: [one for one in visit[side] if one in state.moves] for side in ("moved", "kept")}
    if not state.moves:
        state.visits, state.fetches = [], 0


def _describe(template: Row, state: _State, ready: list[str], page: Comparison) -> dict[str, Any]:
    """The selectors of the parts that a scraper reads come first."""
    # A part's whole selector adds nothing when one of its steps has gone.
    plain = [one for one in ready if " " not in one or set(one.split()).isdisjoint(ready)]
    gone, came = (
        page.in_order([one for one in plain if state.moves[one] == side], side) for side in (True, False)
    )
    gone.sort(key=lambda one: (*_TELLING_ROLES, None).index(state.roles.get(one)))
    return {
        "template": template["id"],
        "name": template["name"] or f"template {template['id']}",
        "gone": gone,
        "came": came,
        "replaced": page.replacements(gone, came),
        "back": [selector for selector in came if state.reported.get(selector)],
        "parts": sorted({state.roles[selector] for selector in ready if selector in state.roles}),
    }


def _is_new_build(change: dict[str, Any]) -> bool:
    """Generated names that do not look it: several, and nearly all, give way to others of the same length."""
    rotated = sum(len(old) == len(new) for old, new in change["replaced"].items())
    return rotated >= max(3, 0.7 * len(change["gone"]))


def _example(visit: dict[str, Any]) -> dict[str, Any]:
    return {key: visit[key] for key in ("url", "html_before", "html_after")}


def _summary(details: dict[str, Any]) -> str:
    first, *others = details["templates"]
    names = ", ".join(change["name"] for change in others)
    also = f". Also on {names} pages" if others else ""
    return f"{part_changes.describe(first)}{also}. See {details['examples'][0]['url']}"


def _is_same_rollout(event: Event, change: dict[str, Any], began: str) -> bool:
    """It has told of this change on another template, so a second alert would add nothing."""
    told, side = event.details["templates"], "gone" if change["gone"] else "came"
    is_recent = not event.ended_at and abs(from_iso(began) - from_iso(event.began_at)) < _ROLLOUT
    return (
        is_recent
        and change[side][0] in told[0][side]
        and all(one["template"] != change["template"] for one in told)
    )


def _is_undone_by(event: Event, change: dict[str, Any]) -> bool:
    told = event.details["templates"][0]
    is_reversed = (
        set(told["gone"]) <= set(change["came"]) if told["gone"] else set(told["came"]) <= set(change["gone"])
    )
    return told["template"] == change["template"] and is_reversed


DETECTOR = TemplateDetector
