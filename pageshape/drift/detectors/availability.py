"""`unavailable`: a host that served pages now serves only errors or junk. `recovered`: it is back."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.times import MINUTE, describe, from_iso
from pageshape.drift import deploys
from pageshape.drift.deploys import Change
from pageshape.drift.detector import Detector, Fetch, History
from pageshape.store import events, hosts, kept_html, pages
from pageshape.store.connection import Store
from pageshape.store.events import HIGH

SUBJECT = "outage"
LONG_ENOUGH = 10 * MINUTE  # for failures of different pages to be more than a hiccup
REMOVED = (PageState.GONE, PageState.SOFT_404)
NOT_FAILURES = (PageState.OK, PageState.REDIRECT, PageState.DISALLOWED)
_RECALLED = 20  # of a site's events
_MIN_PAGES = 3  # that fail, on a host with no entry page


class AvailabilityDetector(Detector):
    def review(self, history: History) -> None:
        page, fetches = history.page, history.fetches
        host = urls.host_of(page.url, page.site)
        if page.state != PageState.OK:
            self._check(history, host)
        elif history.is_whole:
            self._recover(
                page.site, host, page.url, [one.fetched_at for one in fetches if one.state == PageState.OK]
            )

    def update_all(self, fetches: Sequence[Fetch]) -> None:
        """Count any real page towards the end of an outage, since a host may come back with other URLs."""
        real = defaultdict(list)
        for fetch in fetches:
            if fetch.is_real and (fetch.state is PageState.OK or fetch.revisited_template):
                real[fetch.site, fetch.host].append(fetch)
        for (site, host), own in real.items():
            self._recover(site, host, own[0].url, [one.at for one in own])

    def _check(self, history: History, host: str) -> None:
        store, page, site = self.store, history.page, history.page.site
        target = pages.final(store, page.url) if page.state == PageState.REDIRECT else None
        leads_to_failure = target is not None and target.state not in NOT_FAILURES
        fine = (PageState.OK, PageState.DISALLOWED) if leads_to_failure else NOT_FAILURES
        failures = list(takewhile(lambda fetch: fetch.state not in fine, reversed(history.fetches)))[::-1]
        worked = [fetch.fetched_at for fetch in history.fetches if fetch.state == PageState.OK]
        if (
            not failures
            or not worked
            or hosts.count_working(store, site, host, 1, since=failures[0].fetched_at)
        ):
            return
        if next(deploys.standing(store, site, SUBJECT, host), None):
            return
        last_worked = max(worked[-1], hosts.last_worked(store, site, host))
        failing = [
            one
            for one in hosts.failing_since(store, site, host, last_worked)
            if one.changed_at >= last_worked
        ]
        began, now = (
            min([failures[0].fetched_at, *(one.changed_at for one in failing)]),
            failures[-1].fetched_at,
        )
        broken = [one for one in failing if one.state not in REMOVED]
        has_lasted = len(failures) > 1 or (
            len(broken) >= _MIN_PAGES and from_iso(now) - from_iso(began) >= LONG_ENOUGH
        )
        is_whole_host = (
            page.is_entry
            or not hosts.count_working(store, site, host, 1)
            or (
                (len(broken) >= _MIN_PAGES or any(one.is_entry for one in failing))
                and not hosts.has_working_entry(store, site, host)
            )
        )
        if not (has_lasted and is_whole_host):
            return
        serves = list(dict.fromkeys(fetch.detail or fetch.state for fetch in failures))
        serves += [target.detail] if target else []
        real = [version.id for version in kept_html.versions(store, page.id) if version.is_real]
        example = {"url": page.url, "html_before": real[-1] if real else None, "html_after": page.html}
        details = {
            "serves": serves,
            "states": dict(Counter(one.state for one in failing)),
            "examples": [example],
        }
        summary = f"{host} has served no real page since {began[:10]}: {_listed(serves)}"
        change = Change(
            "unavailable", SUBJECT, "", HIGH, summary, last_worked, began, details | {"cause": "down"}
        )
        deploys.report(store, site, host, change, now)

    def _recover(self, site: str, host: str, url: str, times: list[str]) -> None:
        """End the host's outage if it has served a real page since, at one of these times."""
        for deploy, change in deploys.standing(self.store, site, SUBJECT, host):
            if now := next(
                (at for at in times if at > change.began_at and at >= deploy.event.detected_at), None
            ):
                serves, began = _listed(change.details["serves"]), change.began_at
                change.summary = f"{host} served no real page from {began[:10]} to {now[:10]}: {serves}"
                length = describe(from_iso(now) - from_iso(began))
                deploy.end(change, now, f"{host} serves real pages again, after {length}", url)


def last_end(store: Store, site: str, host: str) -> str:
    """Return when the host's last outage ended, or nothing."""
    own = (
        deploys.Deploy.of(store, one)
        for one in events.latest(store, site, "unavailable", _RECALLED)
        if one.host == host
    )
    return max(
        (one.ended_at or "" for deploy in own for one in deploy.changes if one.subject == SUBJECT), default=""
    )


def _listed(serves: list[str]) -> str:
    return ", then ".join(serves[:3])


DETECTOR = AvailabilityDetector
