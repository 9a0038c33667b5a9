"""`template`: a part of a template has broken, or a name that nearly all of its pages had has gone or come.

Only a page that is seen again is evidence. New pages come in bursts by section, and what they lack may be
their section's habit.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pageshape.core import urls
from pageshape.core.times import HOUR, from_iso
from pageshape.drift import deploys, fields, part_changes, template_events
from pageshape.drift.detector import Detector, Fetch
from pageshape.drift.evidence import ENOUGH_PAGES, FEW_PAGES, NEARLY_ALL, Evidence, Move, is_recent
from pageshape.drift.fields import WATCHED, Reading, State, Step
from pageshape.features.arrays import hash_text
from pageshape.store import kept_html, pages, selectors, templates
from pageshape.store.connection import Store
from pageshape.store.selection import Selection
from pageshape.store.states import States
from pageshape.store.templates import StoredTemplate
from pageshape.templates import matching
from pageshape.templates.class_names import has_generated
from pageshape.templates.signatures import Signature

_LEAST_COVERAGE = 0.5  # of a part that is watched
_COUNTED = 100  # pages, after which an event's "8 of 8" stops growing
_RESTART = HOUR  # a page that comes round again sooner than this is of a run that has started over
_EVIDENCE = States("template", "template")  # by host


@dataclass
class _Watch:
    """One template on one host, while a few fetches are looked at."""

    template: StoredTemplate
    host: str
    evidence: Evidence
    fields: dict[str, str]  # selectors, with their roles
    coverages: dict[str, float]
    muted: list[str]
    fetches: list[tuple[Fetch, dict[str, Step]]]


class TemplateDetector(Detector):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._watches: list[_Watch] = []

    def read(self, fetches: Sequence[Fetch]) -> None:
        groups = defaultdict(list)
        for fetch in fetches:
            if number := fetch.revisited_template:
                groups[number, fetch.host].append(fetch)
        self._watches = []
        for (number, host), own in groups.items():
            if template := templates.get(self.store, number):
                watch = self._watch(template, host)
                watch.fetches = [(fetch, _steps(self.store, watch, fetch)) for fetch in own]
                self._watches.append(watch)

    def update_all(self, fetches: Sequence[Fetch]) -> None:
        for watch in self._watches:
            evidence = watch.evidence
            if evidence.moves or evidence.counting or any(steps for _, steps in watch.fetches):
                size = templates.count_pages(self.store, watch.template.id, 4 * ENOUGH_PAGES)
                for fetch, steps in watch.fetches:
                    self._see(watch, fetch, steps, size)
                self._save(watch.template.id, watch.host, evidence)
        self._watches = []

    def forget(self, deleted: Selection) -> None:
        """Drop the moves that deleted pages have shown, because they may quote them."""
        keys = set(map(_key, deleted.urls))
        for site in deleted.sites:
            for template in templates.living(self.store, site):
                for host, state in _EVIDENCE.get(self.store, template.id).items():
                    evidence = Evidence.from_state(state)
                    evidence.moves = [
                        move
                        for move in evidence.moves
                        if not any(move.sights.get(key) for key in keys & move.sights.keys())
                        and deleted.urls.isdisjoint(one["url"] for one in move.examples)
                    ]
                    self._save(template.id, host, evidence)

    def _watch(self, template: StoredTemplate, host: str) -> _Watch:
        evidence = Evidence.from_state(_EVIDENCE.get(self.store, template.id).get(host, {}))
        own = [
            one for one in selectors.of_site(self.store, template.site) if one.template in (None, template.id)
        ]
        parts = {
            role: part
            for role, part in json.loads(template.parts).items()
            if part["coverage"] >= _LEAST_COVERAGE and not part.get("given")
        }
        found = {one.css: WATCHED for one in own if not one.muted}
        found |= {
            parts[role]["selector"]: role for role in reversed(fields.ROLES) if role in parts
        } | evidence.fields
        coverages = {part["selector"]: part["coverage"] for part in parts.values()}
        return _Watch(template, host, evidence, found, coverages, [one.css for one in own if one.muted], [])

    def _save(self, template: int, host: str, evidence: Evidence) -> None:
        by_host = _EVIDENCE.get(self.store, template) | {host: evidence.to_state()}
        _EVIDENCE.save(self.store, template, {name: state for name, state in by_host.items() if state})

    def _see(self, watch: _Watch, fetch: Fetch, steps: dict[str, Step], size: int) -> None:
        evidence, page = watch.evidence, _key(fetch.url)
        if evidence.counting:
            self._count(watch, fetch, steps)
        example: dict[str, Any] = {}
        if steps and fetch.previous:
            real = [one.id for one in kept_html.versions(self.store, fetch.page) if one.is_real]
            example = dict(
                zip(("url", "html_before", "html_after"), (fetch.url, *[None, None, *real][-2:]), strict=True)
            )
            returns, others = _news(watch, fetch, steps, size)
            for step in (*returns, *others):
                coverage = watch.coverages.get(step.selector, 1.0)
                evidence.begin(step, step in returns, coverage, fetch.previous.fetched_at, fetch.at)
        if certain := evidence.see(page, steps, example, size, fetch.at):
            template_events.report(self.store, watch.template, watch.host, evidence, certain, fetch, size)

    def _count(self, watch: _Watch, fetch: Fetch, steps: dict[str, Step]) -> None:
        """Add a further page to the event's count, until one comes round again."""
        counting, page = watch.evidence.counting, _key(fetch.url)
        move = Move(**counting["move"])
        if page in move.sights and fetch.moment - from_iso(counting["at"]) < _RESTART:
            return
        deploy = deploys.get(self.store, counting["event"])
        found = deploy and template_events.entry_with(deploy, move.selector, counting["template"])
        if not deploy or not found or page in move.sights or len(move.sights) >= _COUNTED:
            watch.evidence.counting = {}
            return
        step, (change, entry) = steps.get(move.selector), found
        move.sights[page] = int(bool(step and move.is_shown_by(step)))
        entry |= {"pages": move.pages, "checked": len(move.sights)}
        change.summary = part_changes.describe(entry)
        deploy.save()


def _key(url: str) -> str:
    """Stands for a page in the evidence, and needs no change when databases are merged."""
    return f"{hash_text(url):x}"


def _steps(store: Store, watch: _Watch, fetch: Fetch) -> dict[str, Step]:
    """Return what has become of each name and field, where anything has."""
    markup, steps = fetch.markup, dict[str, Step]()
    if markup:
        steps |= {
            name: Step(name, State.GONE, stood_for=_stood_for(markup.before, name)) for name in markup.gone
        }
        steps |= {name: Step(name, State.HOLDS) for name in markup.came}
    if (
        _may_have_broken(store, watch, fetch)
        and fetch.previous
        and (now := fetch.document(store)) is not None
    ):
        then = matching.kept(store, _last_real_html(store, fetch))
        for selector, role in watch.fields.items():
            before = Reading.of(then, selector, role) if then is not None else None
            if before is None and markup:
                before = Reading.recalled(markup.before, selector, role)
                before = before or (Reading(0, ()) if selector in watch.evidence.fields else None)
            step = before and fields.step_between(selector, role, before, Reading.of(now, selector, role))
            if role == "price" and before and markup and _is_of_a_box(fetch, markup.before, before):
                continue
            # The user's selectors have a detector of their own for these.
            if step and not (role == WATCHED and step.state in (State.GONE, State.BLANK)):
                steps[selector] = step
    return {
        name: step
        for name, step in steps.items()
        if not any(fields.is_muted(name, one) for one in watch.muted)
    }


def _stood_for(page: Signature, name: str) -> str:
    """Return "title" or "main" if a scraper might well read that by this name, though another one is published."""
    offers = ((role, page.parts[role].selectors[:2]) for role in ("title", "main") if role in page.parts)
    return next((role for role, best in offers if name in best), "")


def _is_of_a_box(fetch: Fetch, page: Signature, prices: Reading) -> bool:
    """Return True for prices on a front page that are not those of its listing, as in an advert or a ticker."""
    records = page.parts["record"].records if "record" in page.parts else 0
    is_listed = records > 0 and records / 2 <= prices.matches <= 2 * records
    return bool(prices.values) and urls.is_entry(fetch.url) and not is_listed


def _may_have_broken(store: Store, watch: _Watch, fetch: Fetch) -> bool:
    """Return True if a page is worth parsing. Its signature speaks for the parts that have written names."""
    if markup := fetch.markup:
        if markup.gone or markup.before.parts != markup.after.parts or watch.evidence.fields:
            return True
        if markup.after.tag_counts.sum() < NEARLY_ALL * markup.before.tag_counts.sum():
            return True
    if not any(role == WATCHED or has_generated(selector) for selector, role in watch.fields.items()):
        return False
    return bool(markup or (fetch.previous and fetch.previous.html != pages.html_id(store, fetch.page)))


def _last_real_html(store: Store, fetch: Fetch) -> int | None:
    """Return the version before this fetch's, passing over any error pages."""
    own = pages.html_id(store, fetch.page)
    earlier = [one.id for one in kept_html.versions(store, fetch.page) if one.is_real and one.id != own]
    return earlier[-1] if own and earlier else None


def _news(watch: _Watch, fetch: Fetch, steps: dict[str, Step], size: int) -> tuple[list[Step], list[Step]]:
    """Return the steps from which a move is to be followed: those that undo an event's change, and the others."""
    evidence, page, markup = watch.evidence, _key(fetch.url), fetch.markup
    undone = [
        move
        for move in evidence.moves
        if move.sights.get(page) and move.state != State.ALIKE and move.selector in steps
        if not move.is_shown_by(steps[move.selector])
    ]
    news = [one for step in steps.values() if (one := evidence.as_news(step, fetch.at))]
    news = [one for one in news if all(one.selector != move.selector for move in undone)]
    going_back = [one for one in news if evidence.is_return(one.selector, one.state)]
    # While a part was broken, the template may have published another selector for it. That goes with the fault.
    mended = {move.role for move in undone if move.state != State.HOLDS}
    mended |= {one.role for one in going_back if one.state == State.HOLDS}
    brings_nothing_new = not markup or markup.came.keys() <= evidence.known.keys()
    if markup and markup.came and brings_nothing_new:  # the page may only follow others that have gone back
        mended |= {one.role for one in evidence.known.values() if one.state == State.HOLDS and one.returns}

    def is_return(step: Step) -> bool:
        """A name that has come and goes again was a variant, unless new names follow it or it had become a part."""
        if step.state == State.HOLDS or (step.role or step.stood_for) in mended - {""}:
            return True
        is_lasting_part = (step.role or step.stood_for) and not is_recent(
            evidence.known[step.selector].at, fetch.at
        )
        return brings_nothing_new and not is_lasting_part

    returns = list(filter(is_return, going_back))
    faults = [
        one
        for one in news
        if one.role and one.role not in mended and one.state != State.HOLDS and one not in returns
    ]
    if size < 2:  # its new values cannot be like another page's
        faults = [one for one in faults if one.state != State.ALIKE or len(one.earlier_values) > 1]
    # Of one or two pages, nothing tells what belongs to the template from what comes and goes with the content.
    if not markup or (size <= FEW_PAGES and all(one.state == State.ALIKE for one in faults)):
        return returns, faults
    usual = markup.gone | {name: 1 - share for name, share in markup.came.items()}
    names = [
        Step(
            one.selector, State.GONE if one.selector in markup.gone else State.HOLDS, stood_for=one.stood_for
        )
        for one in news
        if one.selector in usual and one not in faults + returns
        if usual[one.selector] >= NEARLY_ALL or one.selector in evidence.known
    ]
    return returns, faults + names


DETECTOR = TemplateDetector
