"""Drift events, and the history that they come from."""

from __future__ import annotations

from pageshape.drift import alerts, channels, reports
from pageshape.drift.detectors.revisits import MIN_SITES
from pageshape.drift.reports import OVERALL
from pageshape.errors import UsageError
from pageshape.records import Event
from pageshape.store import events, listings, pages, receivers, status
from pageshape.store.connection import Store
from pageshape.store.listings import DayOfCategory, EventFilter, EventLine

__all__ = ["MIN_SITES", "OVERALL", "Events"]


class Events:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, number: int) -> Event | None:
        return events.get(self._store, number)

    def outlines(self, wanted: EventFilter | None = None) -> list[EventLine]:
        return listings.event_outlines(self._store, wanted or EventFilter())

    def stored_pages(self, event: Event) -> list[str]:
        """Return those URLs that the event names and that are still stored."""
        named = [*(one["url"] for one in events.examples(event.details)), *event.details.get("urls", ())]
        return [url for url in dict.fromkeys(named) if pages.find(self._store, url)]

    def add_receiver(self, url: str, everything: bool, is_guest: bool) -> None:
        """A guest's is checked for a private address now, and whenever it is sent to."""
        kind = channels.kind_of(url)
        if is_guest and (problem := channels.unfit_for_guests(url)):
            raise UsageError(problem)
        receivers.add(self._store, kind, url, everything, is_guest)

    def levels(self, category: str) -> list[tuple[str, float]]:
        return reports.levels(self._store, category)

    def marks(self, category: str) -> list[tuple[str, str, int]]:
        return reports.marks(self._store, category)

    def category_mix(self) -> list[DayOfCategory]:
        return listings.category_mix(self._store)

    def newest_fetch(self) -> str | None:
        return status.newest_fetch(self._store)

    def period(self) -> tuple[str | None, str | None]:
        """Return the times of the first and the last fetch in the history."""
        return listings.capture_range(self._store)

    def has_revisits(self) -> bool:
        return listings.has_revisits(self._store)

    def link_alerts_to(self, address: str, is_given: bool) -> None:
        """Note where the screens are, for the links in alerts. An address that the user has given wins."""
        alerts.note_address(self._store, address, is_given)
