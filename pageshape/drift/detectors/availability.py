"""`unavailable`: a site that served pages now serves only errors or junk."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from pageshape.records import Event
from pageshape.store import events, observations, pages, sites
from pageshape.store.connection import Row, Store

_FAILURES = 2  # in a row
_MIN_PAGES = 3  # failing pages, unless one is the entry page or none is left
_NOT_FAILURES = ("ok", "redirect", "disallowed")


def check(store: Store, page: Row, history: Sequence[Row]) -> int:
    """`history` is the page's captures, oldest first. Returns the events raised."""
    site, key = page["site"], f"down {page['site']}"
    target = pages.final(store, page["url"]) if page["state"] == "redirect" else None
    fine = ("ok", "disallowed") if target and target["state"] not in _NOT_FAILURES else _NOT_FAILURES
    failures = list(takewhile(lambda capture: capture["state"] not in fine, reversed(history)))[::-1]
    down = observations.state(store, key)
    if down:
        if history[-1]["state"] == "ok" and (
            page["id"] == down["page"] or history[-1]["fetched_at"] > down["at"]
        ):
            observations.save_state(store, key, {})
        return 0
    if len(failures) < _FAILURES or not any(capture["state"] == "ok" for capture in history):
        return 0
    began, now = failures[0]["fetched_at"], failures[-1]["fetched_at"]
    states = sites.states_since(store, site, began)
    failing = sum(count for state, count in states.items() if state not in _NOT_FAILURES)
    if states.get("ok") or not (
        page["is_entry"] or failing >= _MIN_PAGES or not sites.count_pages(store, site, 1)
    ):
        return 0
    serves = list(dict.fromkeys(capture["detail"] or capture["state"] for capture in failures))
    serves += [target["detail"]] if target else []
    summary = f"{site} has served no real page since {began[:10]}: {', then '.join(serves[:3])}"
    details = {"serves": serves, "states": states, "url": page["url"]}
    events.add(store, Event(0, "unavailable", None, site, began, now, summary, False, details))
    observations.save_state(store, key, {"page": page["id"], "at": now})
    return 1
