"""`template`: a part that nearly every page of a template had has gone, been renamed, or appeared.

Only a page that is seen again is evidence. New pages come in bursts by section, and what they lack may be
their section's habit.
"""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any

from parsel import Selector

from pageshape.core.times import DAY, HOUR, from_iso, to_iso
from pageshape.drift import part_changes
from pageshape.drift.detector import Detector, Fetch
from pageshape.drift.part_changes import ENOUGH_PAGES, NEARLY_ALL, Comparison, Evidence, Visit
from pageshape.records import Event
from pageshape.store import events, kept_html, members, pages, templates
from pageshape.store.connection import Store
from pageshape.store.selection import Selection
from pageshape.store.states import States
from pageshape.store.templates import StoredTemplate
from pageshape.templates.class_names import has_generated
from pageshape.templates.membership import MarkupChange
from pageshape.templates.signatures import LANDMARKS, MarkSource, Signature, mark

KIND = "template"
_COUNTED = 100  # pages, after which an event's "8 of 8" stops growing
_RESTART = HOUR  # a page that comes round again sooner than this is of a run that has started over
_EXAMPLES = 3
_ROLLOUT = 7 * DAY
_TELLING_ROLES = ("price", "title", "record", "link", "date", "author", "main", "next")
_EVIDENCE = States("template", "template")

Change = dict[str, Any]  # one template's entry in an event's details


class TemplateDetector(Detector):
    def update(self, fetch: Fetch) -> None:
        if (number := fetch.revisited_template) is None:
            return
        evidence = self._load(number)
        has_work = fetch.markup or evidence.moves or evidence.counting
        if not has_work or not (template := templates.get(self.store, number)):
            return
        page = _Page(self.store, fetch)
        moved = _follow(page, template, evidence, fetch.markup) if fetch.markup else []
        if evidence.counting:
            self._count(page, template.id, evidence)
        if evidence.moves:
            visit = evidence.visit(page.id, fetch.url, moved, page.has)
            if moved and fetch.previous:
                visit.at, visit.last_old_at = to_iso(fetch.moment), fetch.previous.fetched_at
                real = [one.id for one in kept_html.versions(self.store, page.id) if one.is_real]
                visit.html_before, visit.html_after = [None, None, *real][-2:]
            if ready := evidence.ready(templates.count_pages(self.store, template.id, 2 * ENOUGH_PAGES)):
                self._report(template, evidence, ready, to_iso(fetch.moment))
                evidence.mark_reported(ready)
            evidence.drop_stale()
        self._save(template.id, evidence)

    def forget(self, deleted: Selection) -> None:
        """Take deleted pages out of the evidence and the events' examples."""
        for site in deleted.sites:
            for template in templates.living(self.store, site):
                if (evidence := self._load(template.id)).visits:
                    evidence.visits = [visit for visit in evidence.visits if visit.url not in deleted.urls]
                    self._save(template.id, evidence)
            for event in events.of_kind(self.store, KIND, site):
                examples = event.details.get("examples", [])
                left = [one for one in examples if one["url"] not in deleted.urls]
                if left and left != examples:
                    summary = event.summary.replace(examples[0]["url"], left[0]["url"])
                    events.revise(self.store, event.id, summary, event.details | {"examples": left})

    def _load(self, template: int) -> Evidence:
        return Evidence.from_state(_EVIDENCE.get(self.store, template))

    def _save(self, template: int, evidence: Evidence) -> None:
        _EVIDENCE.save(self.store, template, evidence.to_state())

    def _report(self, template: StoredTemplate, evidence: Evidence, ready: list[str], now: str) -> None:
        store = self.store
        fullest = max(evidence.visits, key=lambda visit: len(set(ready).intersection(visit.moved)))
        change = _describe(template, evidence, ready, Comparison.of(store, _example(fullest)))
        if _is_new_build(change):
            return
        first = (change["gone"] or change["came"])[0]
        shown = [visit for visit in evidence.visits if first in visit.moved]
        checked = [visit.page for visit in evidence.visits if first in visit.moved + visit.kept]
        began = min(visit.at for visit in shown)
        version = templates.next_version(store, template.id, max(visit.last_old_at for visit in shown), began)
        change |= {"pages": len(shown), "checked": len(checked), "version": version}

        recent = [one for one in events.latest(store, template.site, KIND, 50) if "templates" in one.details]
        for event in recent:
            if told := _entry_of_same_change(event, change):
                told |= {side: told[side] + change[side] for side in ("gone", "came", "back")}
                told["replaced"] |= change["replaced"]
                self._revise(event, event.details["templates"])
                return
        for event in recent:
            if _is_undone_by(event, change):
                events.end(store, event.id, began)
        if same := next((event for event in recent if _is_same_rollout(event, change, began)), None):
            self._revise(same, [*same.details["templates"], change])
        number = same.id if same else self._add_event(template.site, change, shown, began, now)
        evidence.counting = {"event": number, "selector": first, "pages": checked}

    def _add_event(self, site: str, change: Change, shown: list[Visit], began: str, now: str) -> int:
        old = next(iter(change["gone"]), None)
        new = change["replaced"].get(old) if old else change["came"][0]
        examples = [
            one | Comparison.of(self.store, one).snippets(old, new)
            for one in map(_example, shown[:_EXAMPLES])
        ]
        details = {"templates": [change], "examples": examples}
        category = pages.by_ids(self.store, [shown[0].page])[shown[0].page].category
        return events.add(
            self.store, KIND, _summary(details), details, began, now, category=category, site=site
        )

    def _count(self, page: _Page, template: int, evidence: Evidence) -> None:
        """Add a further page to the event's count, until one comes round again."""
        counting, event = evidence.counting, events.get(self.store, evidence.counting["event"])
        is_repeat = page.id in counting["pages"]
        if event and is_repeat and page.fetch.moment - from_iso(event.detected_at) < _RESTART:
            return
        if not event or is_repeat or len(counting["pages"]) >= _COUNTED:
            evidence.counting = {}
            return
        counting["pages"].append(page.id)
        changes = event.details["templates"]
        for change in changes:
            if change["template"] == template:
                change["pages"] += page.has(counting["selector"]) != bool(change["gone"])
                change["checked"] += 1
        self._revise(event, changes)

    def _revise(self, event: Event, changes: list[Change]) -> None:
        details = event.details | {"templates": changes}
        events.revise(self.store, event.id, _summary(details), details)


class _Page:
    """The page that has just been stored, read only as far as it is asked about."""

    def __init__(self, store: Store, fetch: Fetch) -> None:
        self.id, self.store, self.fetch = fetch.page, store, fetch

    def has(self, selector: str) -> bool:
        if self._signature is None:
            return False
        if selector in self._signature.offered or mark(MarkSource.SELECTOR, selector) in self._names:
            return True
        # A part's selector may match though the page does not offer it.
        is_name = (
            " " not in selector and "=" not in selector and (not selector.isalnum() or selector in LANDMARKS)
        )
        return not is_name and self._document is not None and bool(self._document.css(selector))

    @cached_property
    def _signature(self) -> Signature | None:
        member = members.get(self.store, self.id)
        return Signature.from_bytes(member.signature) if member else None

    @cached_property
    def _names(self) -> set[int]:
        return self._signature.selectors if self._signature else set()

    @cached_property
    def _document(self) -> Selector | None:
        return self.fetch.document(self.store)


def _follow(page: _Page, template: StoredTemplate, evidence: Evidence, change: MarkupChange) -> list[str]:
    """Return the selectors that this page has lost or gained against its template's habit."""
    described = json.loads(template.parts).items()
    parts = {
        role: part["selector"]
        for role, part in described
        if part["coverage"] >= NEARLY_ALL and not has_generated(part["selector"])
    }
    withdrawn = {form for selector in change.withdrawn for form in selector.split(", ")}
    doubted = [selector for selector in parts.values() if not withdrawn.isdisjoint(selector.split(", "))]
    lost = {selector: 1.0 for selector in doubted if not page.has(selector)} | change.gone
    moved = [selector for selector, share in lost.items() if evidence.follow(selector, True, share)]
    moved += [
        selector for selector, share in change.came.items() if evidence.follow(selector, False, 1 - share)
    ]
    for role in _TELLING_ROLES:
        for selector in (
            {parts[role], *(form.split()[-1] for form in parts[role].split(", "))}.intersection(moved)
            if role in parts
            else ()
        ):
            evidence.roles.setdefault(selector, role)
    return moved


def _describe(template: StoredTemplate, evidence: Evidence, ready: list[str], page: Comparison) -> Change:
    """Describe a template's change, with the selectors of the parts that a scraper reads first."""
    # A part's whole selector adds nothing when one of its steps has gone.
    plain = [one for one in ready if " " not in one or set(one.replace(",", "").split()).isdisjoint(ready)]
    gone, came = (
        page.in_order([one for one in plain if evidence.moves[one] == side], side) for side in (True, False)
    )
    gone.sort(key=lambda one: (*_TELLING_ROLES, None).index(evidence.roles.get(one)))
    return {
        "template": template.id,
        "name": template.name or f"template {template.id}",
        "gone": gone,
        "came": came,
        "replaced": page.replacements(gone, came),
        "back": [selector for selector in came if evidence.reported.get(selector)],
        "parts": sorted({evidence.roles[selector] for selector in ready if selector in evidence.roles}),
    }


def _is_new_build(change: Change) -> bool:
    """Return True if several names, and nearly all, gave way to unlike ones of the same length."""
    rotated = sum(
        len(old) == len(new) and sum(map(str.__ne__, old, new)) >= 4
        for old, new in change["replaced"].items()
    )
    return rotated >= max(3, 0.7 * len(change["gone"]))


def _example(visit: Visit) -> dict[str, Any]:
    return {"url": visit.url, "html_before": visit.html_before, "html_after": visit.html_after}


def _summary(details: dict[str, Any]) -> str:
    first, *others = details["templates"]
    names = ", ".join(change["name"] for change in others)
    also = f". Also on {names} pages" if others else ""
    return f"{part_changes.describe(first)}{also}. See {details['examples'][0]['url']}"


def _entry_of_same_change(event: Event, change: Change) -> Change | None:
    """Return the event's entry that this change only adds rarer names to. A further lost part is news."""
    entries: list[Change] = event.details["templates"]
    for told in entries:
        is_same = (told["template"], told["version"]) == (change["template"], change["version"])
        if is_same and set(change["parts"]) <= set(told["parts"]) and (told["gone"] or not change["gone"]):
            return told
    return None


def _is_same_rollout(event: Event, change: Change, began: str) -> bool:
    """Return True if the event has told of this change on another template."""
    told, side = event.details["templates"], "gone" if change["gone"] else "came"
    is_recent = not event.ended_at and abs(from_iso(began) - from_iso(event.began_at)) < _ROLLOUT
    return (
        is_recent
        and change[side][0] in told[0][side]
        and all(one["template"] != change["template"] for one in told)
    )


def _is_undone_by(event: Event, change: Change) -> bool:
    told = event.details["templates"][0]
    is_reversed = (
        set(told["gone"]) <= set(change["came"]) if told["gone"] else set(told["came"]) <= set(change["gone"])
    )
    return told["template"] == change["template"] and is_reversed


DETECTOR = TemplateDetector
