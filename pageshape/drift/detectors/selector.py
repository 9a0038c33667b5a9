"""`template`, for a selector that the user watches: it no longer matches pages that it did."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pageshape.core.times import to_iso
from pageshape.drift.detector import Detector, Fetch
from pageshape.drift.part_changes import Comparison
from pageshape.records import Event
from pageshape.store import events, members, selectors, templates
from pageshape.store.connection import Store
from pageshape.store.selectors import PageResult, StoredSelector
from pageshape.store.states import States

_LATEST = 20  # of the pages where it should match
_FALL = 0.2  # of those
_MIN_LOST = 3  # unless it should match fewer
_NEARLY_ALL, _KNOWN_PAGES = 0.9, 5  # of a template's pages, for a match to be expected on its new ones
_EXAMPLES = 3
_ACCEPTED = States("selector", "event")  # the pages where it was expected before
_UNREPORTED = States("selector", "selector")  # the HTML that an event may yet show


class SelectorDetector(Detector):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._found: dict[int, dict[int, bool]] = {}  # by page and selector

    def read(self, fetches: Sequence[Fetch]) -> None:
        self._found = {}
        watched = {site: selectors.of_site(self.store, site) for site in {one.site for one in fetches}}
        for fetch in fetches:
            if fetch.is_real and watched[fetch.site] and (document := fetch.document(self.store)) is not None:
                self._found[fetch.page] = {one.id: bool(document.css(one.css)) for one in watched[fetch.site]}

    def update(self, fetch: Fetch) -> None:
        if not (results := self._found.get(fetch.page)) or not (
            member := members.get(self.store, fetch.page)
        ):
            return
        for selector in selectors.of_site(self.store, fetch.site):
            if (
                selector.template in (None, member.template)
                and (found := results.get(selector.id)) is not None
            ):
                was_expected = self._record(selector, fetch, member.template, found)
                if was_expected and (selector.event or not found):
                    self._check(selector, to_iso(fetch.moment))

    def accept(self, event: Event) -> None:
        """It is no longer expected on the pages that have lost it."""
        if (selector := self._selector_of(event)) and selector.event == event.id:
            lost = selectors.expect_only_found(self.store, selector.id)
            _ACCEPTED.save(self.store, event.id, {"pages": lost})
            selectors.set_event(self.store, selector.id, None)

    def undo(self, event: Event) -> None:
        if (selector := self._selector_of(event)) and (state := _ACCEPTED.get(self.store, event.id)):
            selectors.expect(self.store, selector.id, state["pages"])
            selectors.set_event(self.store, selector.id, selector.event or event.id)
            _ACCEPTED.save(self.store, event.id, {})

    def _selector_of(self, event: Event) -> StoredSelector | None:
        number = event.details.get("selector", {}).get("id")
        return next(
            (one for one in selectors.of_site(self.store, event.site or "") if one.id == number), None
        )

    def _record(self, selector: StoredSelector, fetch: Fetch, template: int, found: bool) -> bool:
        """Returns whether it was expected to match."""
        store, before, is_gain = self.store, None, False
        if earlier := selectors.result(store, selector.id, fetch.page):
            expected, before = earlier.expected or found, earlier.html_before
            is_gain = earlier.is_gain if earlier.expected else found
            if earlier.found and fetch.previous:
                before = fetch.previous.html
        else:
            others = [] if found else selectors.results_in(store, selector.id, template, 10 * _LATEST)
            expected = found or (len(others) >= _KNOWN_PAGES and sum(others) >= _NEARLY_ALL * len(others))
        result = selectors.Result(expected, is_gain, found, to_iso(fetch.moment), None if found else before)
        selectors.save_result(store, selector.id, fetch.page, result)
        return expected

    def _check(self, selector: StoredSelector, now: str) -> None:
        store, event = self.store, events.get(self.store, selector.event or 0)
        seen = selectors.latest_expected(store, selector, _LATEST)
        latest = [row for row in seen if not row.is_gain]
        lost = [row for row in latest if not row.found]
        fall = len(lost) - sum(row.found for row in seen if row.is_gain)
        unreported = [] if event else [row.html_before for row in lost]
        _UNREPORTED.save(store, selector.id, {"html_before": unreported} if unreported else {})

        subject = self._subject(selector)
        loss = f"{subject} is gone from {len(lost)} of {len(latest)}"
        counts = {"id": selector.id, "selector": selector.css, "template": selector.template}
        counts |= {"pages": len(lost), "checked": len(latest)}
        if event is None:
            if fall >= max(1, selectors.count_expected(store, selector.id, _MIN_LOST), _FALL * len(seen)):
                self._add_event(selector, loss, counts, lost, now)
        # After an outage, the first few pages to return are too few to tell by.
        elif fall <= 0 and len(seen) >= (1 - _FALL) * event.details["selector"]["checked"]:
            summary = f"{subject} is back on {len(latest) - len(lost)} of {len(latest)}"
            events.add_recovery(store, event, summary, now)
            selectors.set_event(store, selector.id, None)
        elif len(lost) > event.details["selector"]["pages"]:
            summary = f"{loss}. See {event.details['examples'][0]['url']}"
            events.revise(store, event.id, summary, event.details | {"selector": counts})

    def _subject(self, selector: StoredSelector) -> str:
        template = templates.get(self.store, selector.template or 0)
        where = f"{template.name} pages" if template and template.name else selector.site
        return f"{where}: your selector `{selector.css}`"

    def _add_event(
        self, selector: StoredSelector, loss: str, counts: dict[str, Any], lost: list[PageResult], now: str
    ) -> None:
        pages = [
            {key: getattr(row, key) for key in ("url", "html_before", "html_after")}
            for row in lost[:_EXAMPLES]
        ]
        examples = [one | Comparison.of(self.store, one).snippets(selector.css, None) for one in pages]
        summary, details = f"{loss}. See {lost[0].url}", {"selector": counts, "examples": examples}
        began = min(row.checked_at for row in lost)
        number = events.add(self.store, "template", summary, details, began, now, site=selector.site)
        selectors.set_event(self.store, selector.id, number)


DETECTOR = SelectorDetector
