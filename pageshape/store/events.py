"""Drift events."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from pageshape.records import Event
from pageshape.store import mentions, receivers
from pageshape.store.connection import IN_LIST, Store, Values, as_list
from pageshape.store.rows import EventId

HIGH, LOW = "high", "low"
IS_OPEN = "NOT (accepted OR seen) AND ended_at IS NULL AND severity = 'high'"


def add(
    store: Store,
    kind: str,
    summary: str,
    details: Mapping[str, Any],
    began_at: str,
    detected_at: str,
    *,
    category: str | None = None,
    site: str | None = None,
    host: str | None = None,
    severity: str = HIGH,
) -> EventId:
    """Record an event and, in the same transaction, queue an alert for each receiver that wants it."""
    number = EventId(last_id(store) + 1)
    store.run(
        """INSERT INTO event (id, kind, severity, category, site, host, began_at, detected_at, summary, details,
        id_places) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [
            number,
            kind,
            severity,
            category,
            site,
            host,
            began_at,
            detected_at,
            summary,
            *mentions.pack(details),
        ],
    )
    receivers.queue(store, number, to_all=severity == HIGH)
    mentions.save(store, "event", number, details)
    return number


def last_id(store: Store) -> int:
    """Return the highest id ever given. Deleted events count, because receivers tell alerts apart by their ids."""
    return int(max(store.value("SELECT max(id) FROM event") or 0, store.setting("last_event", 0)))


def examples(details: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the pages that an event names. Each has a `url`, and may have `html_before` and `html_after`."""
    return [one for one in details.get("examples", [details]) if "url" in one]


def listed(
    store: Store, since: str = "", site: str | None = None, unreported: bool = False, only_high: bool = False
) -> list[Event]:
    """Return events as the public API gives them, the oldest first. To revise one, use `get` or `of_kind`."""
    sql = """SELECT * FROM event WHERE detected_at >= ?1 AND (?2 IS NULL OR site = ?2)
        AND NOT (?3 AND (reported OR accepted OR seen)) AND (NOT ?4 OR severity = 'high') ORDER BY detected_at, id"""
    return [
        replace(one, details=json.loads(str(one.details)))
        for one in store.records(Event, sql, [since, site, unreported, only_high])
    ]


def get(store: Store, number: int) -> Event | None:
    return next(iter(_with_typed_ids(store, "id = ?", [min(abs(number), 2**62)])), None)


def of_kind(store: Store, kind: str, site: str | None) -> list[Event]:
    """Return a site's events of this kind, or with None those across sites. The oldest comes first."""
    return _with_typed_ids(store, "site IS ? AND kind = ? ORDER BY detected_at, id", [site, kind])


def latest(store: Store, site: str, kind: str, limit: int) -> list[Event]:
    """Return a site's last few events of this kind, the newest first."""
    return _with_typed_ids(store, "site = ? AND kind = ? ORDER BY id DESC LIMIT ?", [site, kind, limit])


def unended(store: Store, site: str, limit: int, subject: str | None = None) -> list[Event]:
    """Return a site's last events that have not ended, the newest first.

    With a `subject`, only those that hold a change of it which has not ended either: see `drift.deploys`.
    """
    holds_it = """EXISTS (SELECT 1 FROM detector_state, json_each(state, '$.changes') WHERE event = event.id
        AND json_extract(value, '$.subject') = ?2 AND json_extract(value, '$.ended_at') IS NULL)"""
    condition = f"site = ?1 AND ended_at IS NULL AND (?2 IS NULL OR {holds_it}) ORDER BY id DESC LIMIT ?3"
    return _with_typed_ids(store, condition, [site, subject, limit])


def of_category(store: Store, kind: str, category: str | None) -> list[Event]:
    """Return the events across sites of this kind, about one category or with None any. The oldest comes first."""
    condition = "site IS NULL AND kind = ?1 AND (?2 IS NULL OR category = ?2) ORDER BY id"
    return _with_typed_ids(store, condition, [kind, category])


def naming(store: Store, urls: Collection[str]) -> list[Event]:
    """Return the events that name any of these URLs, or whose detectors' states do."""
    owners = f"""SELECT coalesce(mention.event, detector_state.event) FROM mention
        LEFT JOIN detector_state ON detector_state.id = detector_state WHERE url {IN_LIST}"""
    return _with_typed_ids(store, f"id IN ({owners})", [as_list(urls)])


def times_accepted(store: Store) -> dict[int, str]:
    return store.pairs(
        "SELECT id, coalesce(accepted_at, detected_at) FROM event WHERE accepted AND site IS NULL"
    )


def _with_typed_ids(store: Store, condition: str, values: Values) -> list[Event]:
    places = store.pairs(f"SELECT id, id_places FROM event WHERE {condition}", values)
    return [
        replace(one, id=EventId(one.id), details=mentions.unpack(str(one.details), places.get(one.id, "[]")))
        for one in store.records(Event, f"SELECT * FROM event WHERE {condition}", values)
    ]


def revise(store: Store, number: int, summary: str, details: Mapping[str, Any], **columns: str) -> None:
    text, id_places = mentions.pack(details)
    store.update("event", number, {"summary": summary, "details": text, "id_places": id_places, **columns})
    mentions.save(store, "event", number, details)


def end(store: Store, number: int | None, at: str) -> None:
    """Record that what an event reported has gone away."""
    store.run("UPDATE event SET ended_at = coalesce(ended_at, ?) WHERE id = ?", [at, number])


def announce_again(store: Store, number: int) -> None:
    """Make an event new, and queue it for every receiver, because it has become worse."""
    store.run("UPDATE event SET reported = 0, seen = 0, accepted = 0 WHERE id = ?", [number])
    receivers.queue(store, number, to_all=True)


def remove(store: Store, number: int) -> None:
    store.set_setting("last_event", last_id(store))
    store.run("DELETE FROM event WHERE id = ?", [number])


def set_accepted(store: Store, number: int, accepted: bool) -> None:
    sql = """UPDATE event SET accepted = ?2, accepted_at = iif(?2, (SELECT max(fetched_at) FROM page), NULL)
        WHERE id = ?1"""
    store.run(sql, [number, accepted])


def mark(store: Store, numbers: Iterable[int], flag: str, value: bool = True) -> None:
    assert flag in ("reported", "seen")
    store.run(f"UPDATE event SET {flag} = ? WHERE id {IN_LIST}", [value, as_list(numbers)])


def is_untold(store: Store, number: int) -> bool:
    """Return True while an event has not been shown, marked or tried on any receiver."""
    sql = """SELECT NOT (reported OR seen OR accepted)
        AND (SELECT count(*) FROM alert WHERE event = ?1 AND NOT attempts) = (SELECT count(*) FROM receiver)
        FROM event WHERE id = ?1"""
    return bool(store.value(sql, [number]))
