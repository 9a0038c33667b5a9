"""`unavailable`, for one template: all its pages fail while the rest of the site works. `recovered`: one is back."""

from __future__ import annotations

from pageshape.core.items import PageState
from pageshape.core.times import describe, from_iso
from pageshape.drift.detector import Detector, History
from pageshape.drift.detectors.availability import MIN_FAILURES, NOT_FAILURES
from pageshape.records import Event
from pageshape.store import events, members, sites, templates
from pageshape.store.captures import Capture
from pageshape.store.pages import StoredPage
from pageshape.store.states import States
from pageshape.store.templates import StoredTemplate

_MIN_PAGES = 3
_OUTAGES = States("template_outage", "template")


class TemplateOutageDetector(Detector):
    def review(self, history: History) -> None:
        failed = [fetch.state not in NOT_FAILURES for fetch in history.fetches]
        if not any(failed[-2:]) or not (member := members.get(self.store, history.page.id)):
            return
        if (template := templates.get(self.store, member.template)) is None:
            return
        event = events.get(self.store, _OUTAGES.get(self.store, template.id).get("event", 0))
        if event and history.page.state == PageState.OK:
            self._recover(template, event, history.page.url, history.fetches[-1].fetched_at)
        elif not event and all(failed[-MIN_FAILURES:]) and template.members >= _MIN_PAGES:
            in_a_row = [*reversed(failed), False].index(False)
            self._check(template, history.page, history.fetches[-in_a_row:])

    def _check(self, template: StoredTemplate, page: StoredPage, failures: list[Capture]) -> None:
        store, site = self.store, template.site
        began, now = failures[0].fetched_at, failures[-1].fetched_at
        if templates.count_pages(store, template.id, 1):
            return
        if PageState.OK in sites.states_since(store, site, began):
            serves, url = page.detail or page.state, page.url
            summary = f"{_subject(template)} have all failed since {began[:10]}, while others work: {serves}"
            details = {"template": template.id, "serves": [serves], "url": url}
            number = events.add(store, "unavailable", f"{summary}. See {url}", details, began, now, site=site)
            _OUTAGES.save(store, template.id, {"event": number})

    def _recover(self, template: StoredTemplate, event: Event, url: str, now: str) -> None:
        _OUTAGES.save(self.store, template.id, {})
        subject, serves = _subject(template), event.details["serves"][0]
        summary = f"{subject} all failed from {event.began_at[:10]} to {now[:10]}: {serves}"
        events.revise(self.store, event.id, summary, event.details)
        length = describe(from_iso(now) - from_iso(event.began_at))
        events.add_recovery(self.store, event, f"{subject} work again, after {length}", now, url)


def _subject(template: StoredTemplate) -> str:
    return f"{template.name or 'some'} pages of {template.site}"


DETECTOR = TemplateOutageDetector
