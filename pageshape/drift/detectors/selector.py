"""`template`, for a selector that the user watches: it no longer matches pages that it did, or is blank there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pageshape.drift import deploys, value_events
from pageshape.drift.deploys import Change, Deploy
from pageshape.drift.detector import Detector, Fetch
from pageshape.drift.evidence import is_recent, sights_needed
from pageshape.drift.part_changes import Comparison, pages_of
from pageshape.drift.value_events import NewValue
from pageshape.records import Event
from pageshape.store import members, selectors, templates
from pageshape.store.connection import Store
from pageshape.store.events import HIGH
from pageshape.store.selectors import PageResult, Result, StoredSelector
from pageshape.store.states import States
from pageshape.templates import elements, matching

_LATEST = 20  # of the pages where it should match
_FALL = 0.2  # of those
_MIN_LOST = 3  # unless it should match fewer
_NEARLY_ALL, _KNOWN_PAGES = 0.9, 5  # of a template's pages, for a match to be expected on its new ones
_EXAMPLES = 3
_ACCEPTED = States("selector", "event")  # the pages where it was expected before
_STATES = States("selector", "selector")  # a loss that is under way, and how often it has come back
SUBJECT = "selector"


class SelectorDetector(Detector):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._found: dict[
            int, dict[int, str | None]
        ] = {}  # values by page and selector, or None for no match
        self._new_values: dict[tuple[StoredSelector, str], list[NewValue]] = defaultdict(
            list
        )  # with the host

    def read(self, fetches: Sequence[Fetch]) -> None:
        self._found = {}
        watched = {
            site: [one for one in selectors.of_site(self.store, site) if not one.muted]
            for site in {one.site for one in fetches}
        }
        for fetch in fetches:
            if fetch.is_real and watched[fetch.site] and (document := fetch.document(self.store)) is not None:
                self._found[fetch.page] = {
                    one.id: self._value(one, document.root) for one in watched[fetch.site]
                }

    def update_all(self, fetches: Sequence[Fetch]) -> None:
        super().update_all(fetches)
        for (selector, host), changes in self._new_values.items():
            value_events.report(self.store, selector, host, self._subject(selector), changes)
        self._new_values.clear()

    def update(self, fetch: Fetch) -> None:
        if not (results := self._found.get(fetch.page)) or not (
            member := members.get(self.store, fetch.page)
        ):
            return
        for selector in selectors.of_site(self.store, fetch.site):
            if selector.template in (None, member.template) and selector.id in results:
                earlier, value = selectors.result(self.store, selector.id, fetch.page), results[selector.id]
                last_value = earlier.value if earlier else ""
                found = bool(value) or (value is not None and not last_value)
                was_expected = self._record(
                    selector, fetch, member.template, found, earlier, value or last_value
                )
                if selector.on_change and earlier and value and last_value not in ("", value):
                    self._new_values[selector, fetch.host].append(
                        NewValue(fetch.url, last_value, value, fetch.at)
                    )
                if was_expected and (selector.event or not found or (earlier and earlier.misses)):
                    self._check(selector, fetch)

    def accept(self, event: Event) -> None:
        """It is no longer expected on the pages that have lost it."""
        lost = []
        for one in selectors.of_site(self.store, event.site or ""):
            if one.event == event.id:
                lost.append({"selector": one.id, "pages": selectors.expect_only_found(self.store, one.id)})
                selectors.set_event(self.store, one.id, None)
                _STATES.save(self.store, one.id, {})
        _ACCEPTED.save(self.store, event.id, {"lost": lost} if lost else {})

    def undo(self, event: Event) -> None:
        for one in _ACCEPTED.get(self.store, event.id).get("lost", []):
            if selector := selectors.get(self.store, one["selector"]):
                selectors.expect(self.store, selector.id, one["pages"])
                selectors.set_event(self.store, selector.id, selector.event or event.id)
        _ACCEPTED.save(self.store, event.id, {})

    def _value(self, selector: StoredSelector, root: Any) -> str | None:
        matches = matching.compiled(selector.css)(root)
        return elements.watched_value(matches, selector.of_records, selector.name) if matches else None

    def _record(
        self,
        selector: StoredSelector,
        fetch: Fetch,
        template: int,
        found: bool,
        earlier: Result | None,
        value: str,
    ) -> bool:
        """Returns whether it was expected to match."""
        store, before, is_gain = self.store, None, False
        if earlier:
            expected, before = earlier.expected or found, earlier.html_before
            is_gain = earlier.is_gain if earlier.expected else found
            if earlier.found and fetch.previous:
                before = fetch.previous.html
        else:
            others = [] if found else selectors.results_in(store, selector.id, template, 10 * _LATEST)
            expected = found or (len(others) >= _KNOWN_PAGES and sum(others) >= _NEARLY_ALL * len(others))
        misses = 0 if found else 1 + (earlier.misses if earlier else 0)
        result = Result(expected, is_gain, found, fetch.at, None if found else before, misses, value)
        selectors.save_result(store, selector.id, fetch.page, result)
        return expected

    def _check(self, selector: StoredSelector, fetch: Fetch) -> None:
        store, state = self.store, _STATES.get(self.store, selector.id)
        seen = selectors.latest_expected(store, selector, _LATEST)
        latest = [row for row in seen if not row.is_gain]
        lost = [row for row in latest if not row.found]
        fall = len(lost) - sum(row.found for row in seen if row.is_gain)
        is_broad = fall >= max(1, selectors.count_expected(store, selector.id, _MIN_LOST), _FALL * len(seen))
        returns = state.get("returns", 0) if is_recent(state.get("returned_at", fetch.at), fetch.at) else 0

        subject = self._subject(selector)
        is_blank = self._found[fetch.page][selector.id] == ""
        loss = f"{subject} is {'blank on' if is_blank else 'gone from'} {len(lost)} of {len(latest)}"
        counts = {"id": selector.id, "selector": selector.css, "template": selector.template}
        counts |= {"pages": len(lost), "checked": len(latest)}
        if lost and "began_at" not in state:
            state |= {
                "began_at": fetch.at,
                "last_old_at": fetch.previous.fetched_at if fetch.previous else fetch.at,
            }
        if not (told := _told(store, selector)):
            if is_broad and max(row.misses for row in lost) >= sights_needed(len(lost), returns):
                details = {"selector": counts, "examples": _examples(store, selector, lost)}
                about = [selector.template] if selector.template else []
                times = state["last_old_at"], state["began_at"]
                change = Change("template", SUBJECT, selector.css, HIGH, loss, *times, details, about)
                selectors.set_event(
                    store, selector.id, deploys.report(store, selector.site, fetch.host, change, fetch.at)
                )
            state["is_broad"] = is_broad or state.get("is_broad", False)
            is_over = not lost
        else:
            deploy, change = told
            # After an outage, the first few pages to return are too few to tell by.
            is_over = fall <= 0 and len(seen) >= (1 - _FALL) * change.details["selector"]["checked"]
            if is_over:
                deploy.end(
                    change, fetch.at, f"{subject} is back on {len(latest) - len(lost)} of {len(latest)}"
                )
                selectors.set_event(store, selector.id, None)
            elif len(lost) > change.details["selector"]["pages"]:
                change.summary, change.details["selector"] = loss, counts
                deploy.save()
        if is_over:
            returns += bool(told or state.get("is_broad"))
            state = {"returns": returns, "returned_at": fetch.at} if returns else {}
        state["html_before"] = (
            [] if told else [row.html_before for row in lost]
        )  # which an event may yet show
        _STATES.save(store, selector.id, {name: value for name, value in state.items() if value})

    def _subject(self, selector: StoredSelector) -> str:
        template = templates.get(self.store, selector.template or 0)
        where = f"{pages_of(template.name)}: " if template and template.name else ""
        return f"{where}{f'the {selector.name}' if selector.name else 'your selector'} `{selector.css}`"


def stop_watching(store: Store, number: int, now: str) -> StoredSelector | None:
    """Remove a selector, and end what an event has told of it. Returns it, if there is one."""
    if (selector := selectors.get(store, number)) is None:
        return None
    if told := _told(store, selector):
        told[0].end(told[1], now)
    selectors.remove(store, number)
    return selector


def _told(store: Store, selector: StoredSelector) -> tuple[Deploy, Change] | None:
    deploy = deploys.get(store, selector.event)
    for change in deploy.changes if deploy else ():
        if deploy and (change.subject, change.topic) == (SUBJECT, selector.css) and not change.ended_at:
            return deploy, change
    return None


def _examples(store: Store, selector: StoredSelector, lost: list[PageResult]) -> list[dict[str, Any]]:
    pages = [
        {key: getattr(row, key) for key in ("url", "html_before", "html_after")} for row in lost[:_EXAMPLES]
    ]
    return [one | Comparison.of(store, one).snippets(selector.css, None) for one in pages]


DETECTOR = SelectorDetector
