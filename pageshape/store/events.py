"""Drift events, and the queue of alerts about them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pageshape.core.times import DAY
from pageshape.records import Event
from pageshape.store import mentions
from pageshape.store.connection import IN_LIST, Store, Values, as_list
from pageshape.store.rows import EventId


@dataclass(frozen=True)
class StoredReceiver:
    id: int
    kind: str
    url: str
    unsent: int
    problem: str


@dataclass(frozen=True)
class Alert:
    """An event that is still to be sent to the receiver of this `kind` and `url`."""

    event: EventId
    receiver: int
    attempts: int
    kind: str
    url: str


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
) -> EventId:
    """Record an event and, in the same transaction, queue an alert for each receiver."""
    number = EventId(last_id(store) + 1)
    store.run(
        """INSERT INTO event (id, kind, category, site, began_at, detected_at, summary, details, id_places)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [number, kind, category, site, began_at, detected_at, summary, *mentions.pack(details)],
    )
    store.run("INSERT INTO alert (event, receiver) SELECT ?, id FROM receiver", [number])
    mentions.save(store, "event", number, details)
    return number


def last_id(store: Store) -> int:
    """Return the highest id ever given. Deleted events count, because receivers tell alerts apart by their ids."""
    return int(max(store.value("SELECT max(id) FROM event") or 0, store.setting("last_event", 0)))


def examples(details: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the pages that an event names. Each has a `url`, and may have `html_before` and `html_after`."""
    return [one for one in details.get("examples", [details]) if "url" in one]


def listed(store: Store, since: str = "", site: str | None = None, unreported: bool = False) -> list[Event]:
    """Return events as the public API gives them, the oldest first. To revise one, use `get` or `of_kind`."""
    sql = """SELECT * FROM event WHERE detected_at >= ?1 AND (?2 IS NULL OR site = ?2)
        AND NOT (?3 AND (reported OR accepted OR seen)) ORDER BY detected_at, id"""
    return [
        replace(one, details=json.loads(str(one.details)))
        for one in store.records(Event, sql, [since, site, unreported])
    ]


def get(store: Store, number: int) -> Event | None:
    return next(iter(_with_typed_ids(store, "id = ?", [min(abs(number), 2**62)])), None)


def of_kind(store: Store, kind: str, site: str | None) -> list[Event]:
    """Return a site's events of this kind, or with None those across sites. The oldest comes first."""
    return _with_typed_ids(store, "site IS ? AND kind = ? ORDER BY detected_at, id", [site, kind])


def latest(store: Store, site: str, kind: str, limit: int) -> list[Event]:
    """Return a site's last few events of this kind, the newest first."""
    return _with_typed_ids(store, "site = ? AND kind = ? ORDER BY id DESC LIMIT ?", [site, kind, limit])


def _with_typed_ids(store: Store, condition: str, values: Values) -> list[Event]:
    places = store.pairs(f"SELECT id, id_places FROM event WHERE {condition}", values)
    return [
        replace(one, id=EventId(one.id), details=mentions.unpack(str(one.details), places.get(one.id, "[]")))
        for one in store.records(Event, f"SELECT * FROM event WHERE {condition}", values)
    ]


def revise(store: Store, number: int, summary: str, details: Mapping[str, Any]) -> None:
    text, id_places = mentions.pack(details)
    store.update("event", number, {"summary": summary, "details": text, "id_places": id_places})
    mentions.save(store, "event", number, details)


def end(store: Store, number: int | None, at: str) -> None:
    """Record that what an event reported has gone away."""
    store.run("UPDATE event SET ended_at = coalesce(ended_at, ?) WHERE id = ?", [at, number])


def add_recovery(store: Store, ended: Event, summary: str, at: str, url: str | None = None) -> None:
    """End an event, and announce that. The announcement needs no attention, so it has ended too."""
    details = {"event": ended.id} | ({"url": url} if url else {})
    for number in (ended.id, add(store, "recovered", summary, details, at, at, site=ended.site)):
        end(store, number, at)


def mark(store: Store, numbers: Iterable[int], flag: str, value: bool = True) -> None:
    assert flag in ("accepted", "reported", "seen")
    store.run(f"UPDATE event SET {flag} = ? WHERE id {IN_LIST}", [value, as_list(numbers)])


def add_receiver(store: Store, kind: str, url: str) -> None:
    sql = "INSERT INTO receiver (kind, url) VALUES (?, ?) ON CONFLICT DO UPDATE SET kind = excluded.kind"
    store.make_private()
    with store.erasing():
        store.run(sql, [kind, url])


def remove_receiver(store: Store, url_or_id: str) -> bool:
    with store.erasing(), store.transaction():
        gone = store.column(
            "DELETE FROM receiver WHERE url = ?1 OR CAST(id AS TEXT) = ?1 RETURNING id", [url_or_id]
        )
    store.empty_log()
    return bool(gone)


def receivers(store: Store) -> list[StoredReceiver]:
    return store.records(
        StoredReceiver,
        """SELECT id, kind, url, count(event) AS unsent, coalesce(max(problem), '') AS problem
        FROM receiver LEFT JOIN alert ON receiver = id GROUP BY id""",
    )


def due_alerts(store: Store, now: float) -> list[Alert]:
    """Return the alerts to send now. One that is put off for over a day was dated by a wrong clock, and is due."""
    sql = """SELECT * FROM alert JOIN receiver ON id = receiver WHERE due_at <= ?1 OR due_at > ?1 + ?2
        ORDER BY event LIMIT 500"""
    return store.records(Alert, sql, [now, DAY])


def claim_alert(store: Store, alert: Alert, until: float) -> bool:
    """Take an alert for sending. If this process dies, it falls due again."""
    sql = (
        "UPDATE alert SET due_at = ?, attempts = attempts + 1 WHERE event = ? AND receiver ="
        " ? AND attempts = ?"
    )
    return store.run(sql, [until, alert.event, alert.receiver, alert.attempts]).rowcount > 0


def finish_alert(store: Store, alert: Alert, problem: str | None, retry_at: float) -> None:
    key = [alert.event, alert.receiver]
    if problem is None:
        store.run("DELETE FROM alert WHERE event = ? AND receiver = ?", key)
    else:
        store.run(
            "UPDATE alert SET problem = ?, due_at = ? WHERE event = ? AND receiver = ?",
            [problem, retry_at, *key],
        )
