"""`unavailable`: a site that served pages now serves only errors or junk. `recovered`: it is back."""

from __future__ import annotations

from itertools import takewhile

from pageshape.core.items import PageState
from pageshape.core.times import describe, from_iso, to_iso
from pageshape.drift.detector import Detector, Fetch, History
from pageshape.store import events, kept_html, pages, sites
from pageshape.store.selection import Selection
from pageshape.store.states import States

MIN_FAILURES = 2  # in a row
_MIN_PAGES = 3  # that fail, unless one is the entry page or none is left
_MAX_TEMPLATES = 200  # whose own outages may have been raised since the site's
NOT_FAILURES = (PageState.OK, PageState.REDIRECT, PageState.DISALLOWED)
_OUTAGES = States("availability", "site")


class AvailabilityDetector(Detector):
    def review(self, history: History) -> None:
        page, newest = history.page, history.fetches[-1]
        if not (outage := _OUTAGES.get(self.store, page.site)):
            self._check(history)
        elif newest.state == PageState.OK and (page.id == outage["page"] or newest.fetched_at > outage["at"]):
            real = (one.fetched_at for one in history.fetches if one.state == PageState.OK)
            self._recover(
                page.site,
                page.url,
                next((at for at in real if at > outage["at"]), newest.fetched_at),
            )

    def update(self, fetch: Fetch) -> None:
        """Count any real page towards the end of an outage, since a site may come back with other URLs."""
        if not fetch.is_revisit and fetch.state is PageState.OK:
            outage = _OUTAGES.get(self.store, fetch.site)
            if outage and to_iso(fetch.moment) > outage["at"]:
                self._recover(fetch.site, fetch.url, to_iso(fetch.moment))

    def forget(self, deleted: Selection) -> None:
        for site in deleted.sites:
            outage = _OUTAGES.get(self.store, site)
            if outage.get("page") in deleted.pages:
                _OUTAGES.save(self.store, site, {})

    def _check(self, history: History) -> None:
        store, page, site = self.store, history.page, history.page.site
        target = pages.final(store, page.url) if page.state == PageState.REDIRECT else None
        leads_to_failure = target is not None and target.state not in NOT_FAILURES
        fine = (PageState.OK, PageState.DISALLOWED) if leads_to_failure else NOT_FAILURES
        failures = list(takewhile(lambda fetch: fetch.state not in fine, reversed(history.fetches)))[::-1]
        if len(failures) < MIN_FAILURES or not any(fetch.state == PageState.OK for fetch in history.fetches):
            return
        began, now = failures[0].fetched_at, failures[-1].fetched_at
        states = sites.states_since(store, site, began)
        failing = sum(count for state, count in states.items() if state not in NOT_FAILURES)
        if states.get(PageState.OK):
            return
        if not page.is_entry and failing < _MIN_PAGES and sites.count_pages(store, site, 1):
            return
        serves = list(dict.fromkeys(fetch.detail or fetch.state for fetch in failures))
        if target:
            serves.append(target.detail)
        summary = f"{site} has served no real page since {began[:10]}: {_listed(serves)}"
        real = [version.id for version in kept_html.versions(store, page.id) if version.is_real]
        html = {"html_before": real[-1] if real else None, "html_after": page.html}
        details = {"serves": serves, "states": states, "url": page.url, **html}
        events.add(store, "unavailable", summary, details, began, now, site=site)
        _OUTAGES.save(store, page.site, {"page": page.id, "at": now})

    def _recover(self, site: str, url: str, now: str) -> None:
        store = self.store
        _OUTAGES.save(store, site, {})
        outages = events.latest(store, site, "unavailable", _MAX_TEMPLATES)
        if event := next((one for one in outages if "template" not in one.details), None):
            serves = _listed(event.details["serves"])
            summary = f"{site} served no real page from {event.began_at[:10]} to {now[:10]}: {serves}"
            events.revise(store, event.id, summary, event.details)
            length = describe(from_iso(now) - from_iso(event.began_at))
            events.add_recovery(store, event, f"{site} serves real pages again, after {length}", now, url)


def _listed(serves: list[str]) -> str:
    return ", then ".join(serves[:3])


DETECTOR = AvailabilityDetector
