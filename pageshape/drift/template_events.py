"""Making a deploy's change of a template's certain moves, or ending the change that they undo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pageshape.drift import deploys, fields, part_changes
from pageshape.drift.deploys import Change, Deploy
from pageshape.drift.detector import Fetch
from pageshape.drift.evidence import FEW_PAGES, Evidence, Move
from pageshape.drift.fields import State
from pageshape.drift.part_changes import Comparison
from pageshape.store import pages, templates
from pageshape.store.connection import Store
from pageshape.store.events import HIGH, LOW
from pageshape.store.rows import EventId
from pageshape.store.templates import StoredTemplate

KIND, SUBJECT = "template", "parts"

Entry = dict[str, Any]  # one template's, in an event's details


def report(
    store: Store,
    template: StoredTemplate,
    host: str,
    evidence: Evidence,
    moves: list[Move],
    fetch: Fetch,
    size: int,
) -> None:
    """`fetch` has made the moves certain, in a template of `size` pages."""
    news = [move for move in moves if not _ends_change(store, template, evidence, move, fetch.at)]
    if not any(
        move.role or size > FEW_PAGES for move in news
    ):  # names that came with a fault which did not last
        for move in news:
            evidence.settle(move, None, fetch.at)
        return
    news.sort(key=lambda move: (*fields.ROLES, "").index(move.role))
    comparison = Comparison.of(store, next((one for move in news for one in move.examples), {}))
    entry, event = _entry(template, evidence, news, comparison), None
    if entry["broken"] or not _is_new_build(entry):
        leading = next(move for move in news if move.selector == _leading(entry))
        event = _add(store, template, host, entry, leading, fetch, size)
        counted = vars(replace(leading, examples=[], earlier_values=[]))
        # After a later visit, the other pages have changed already, and would not show it again.
        if max(leading.sights.values()) == 1:
            evidence.counting = {"event": event, "template": template.id, "at": fetch.at, "move": counted}
    for move in news:
        evidence.settle(move, event, fetch.at)


def entry_with(deploy: Deploy, selector: str, template: int) -> tuple[Change, Entry] | None:
    """Return the change of a template that has not ended and names a selector, with its entry."""
    for change in deploy.changes:
        if change.subject == SUBJECT and not change.ended_at:
            entry = change.details["templates"][0]
            named = [*entry["gone"], *entry["came"], *(one["selector"] for one in entry["broken"])]
            if selector in named and _is_of(deploy.store, change, template):
                return change, entry
    return None


def _is_of(store: Store, change: Change, template: int) -> bool:
    """Return True if the change is of this template, or of one that has since been merged with it."""
    successors = templates.successors(store, [template, *change.templates])
    return any(successors.get(one) == successors.get(template) for one in change.templates)


def _leading(entry: Entry) -> str:
    return str([*(one["selector"] for one in entry["broken"]), *entry["gone"], *entry["came"]][0])


def _ends_change(store: Store, template: StoredTemplate, evidence: Evidence, move: Move, now: str) -> bool:
    """Return True if the move undoes part of an event. Once that is accepted, going back is a change of its own."""
    if not (move.undoes and evidence.is_return(move.selector, move.state)):
        return False
    deploy = deploys.get(store, evidence.known[move.selector].event)
    if deploy and deploy.event.accepted:
        return False
    evidence.settle(move, None, now, is_return=True)
    if deploy and (found := entry_with(deploy, move.selector, template.id)):
        change, entry = found
        needed = [one["selector"] for one in entry["broken"]] or [_leading(entry)]
        is_waiting = any(one in evidence.known and evidence.known[one].event for one in needed)
        if move.selector in needed and not is_waiting:
            templates.next_version(store, template.id, move.last_old_at, move.began_at)
            back = " and ".join(
                part_changes.called(one["part"], one["selector"]) for one in entry["broken"][:2]
            )
            verb = "work" if entry["broken"][1:] else "works"
            deploy.end(change, move.began_at, f"{part_changes.pages_of(entry['name'])}: {back} {verb} again")
    return True


def _entry(template: StoredTemplate, evidence: Evidence, moves: Sequence[Move], page: Comparison) -> Entry:
    """Describe a template's change, with the parts that a scraper reads first."""
    faults = [move for move in moves if move.role and move.state != State.HOLDS]
    lost = [move.selector for move in faults if move.state == State.GONE]
    names = [move.selector for move in moves if move.state == State.GONE and not move.role]
    gone = lost + page.in_order(names, is_gone=True)
    came = page.in_order([move.selector for move in moves if move.state == State.HOLDS], is_gone=False)
    replaced = page.replacements(names, came) | page.replacements(lost, came)
    return {
        "template": template.id,
        "name": template.name or f"template {template.id}",
        "gone": gone,
        "came": came,
        "replaced": replaced,
        "back": [selector for selector in came if selector in evidence.known],
        "parts": sorted({move.role for move in faults} - {fields.WATCHED}),
        "broken": [
            {"part": move.role, "selector": move.selector, "state": move.state}
            | ({"value": move.value} if move.state == State.ALIKE else {})
            | ({"rows": list(move.rows)} if move.state == State.FEW else {})
            for move in faults
        ],
    }


def _is_new_build(entry: Entry) -> bool:
    """Return True if several names, and nearly all, gave way to unlike ones of the same length."""
    rotated = sum(
        len(old) == len(new) and sum(map(str.__ne__, old, new)) >= 4 for old, new in entry["replaced"].items()
    )
    return rotated >= max(3, 0.7 * len(entry["gone"]))


def _add(
    store: Store, template: StoredTemplate, host: str, entry: Entry, leading: Move, fetch: Fetch, size: int
) -> EventId:
    version = templates.next_version(store, template.id, leading.last_old_at, leading.began_at)
    entry |= {"pages": leading.pages, "checked": len(leading.sights), "version": version}
    old = None if leading.state == State.HOLDS else leading.selector
    new = entry["replaced"].get(old) if leading.state == State.GONE else leading.selector
    examples = [one | Comparison.of(store, one).snippets(old, new) for one in leading.examples]
    page = pages.by_ids(store, [fetch.page])[fetch.page]
    change = Change(
        KIND,
        SUBJECT,
        leading.selector,
        HIGH if _matters(entry, size) else LOW,
        part_changes.describe(entry),
        leading.last_old_at,
        leading.began_at,
        {"templates": [entry], "examples": examples},
        [template.id],
    )
    for deploy, told in deploys.standing(store, template.site, SUBJECT, host):
        if change.severity == LOW and told.came_with(change) and _is_of(store, told, template.id):
            known = told.details["templates"][0]  # these are rarer names, which took more pages to be certain
            known |= {side: known[side] + entry[side] for side in ("gone", "came", "back", "broken")}
            known["replaced"] |= entry["replaced"]
            told.summary = part_changes.describe(known)
            deploy.save()
            return EventId(deploy.event.id)
    return deploys.report(store, template.site, host, change, fetch.at, page.category)


def _matters(entry: Entry, size: int) -> bool:
    """Return True if a scraper is affected.

    One page cannot show whether a date, an author or a lesser heading is its own, or that of some box on it.
    """

    def is_its_own(role: str, selector: str) -> bool:
        return role not in ("date", "author", "next") and (role != "title" or "h1" in selector)

    return any(size > FEW_PAGES or is_its_own(one["part"], one["selector"]) for one in entry["broken"])
