"""Where events are sent, and each receiver's queue of alerts."""

from __future__ import annotations

from dataclasses import dataclass

from pageshape.store.connection import Store
from pageshape.store.rows import EventId


@dataclass(frozen=True)
class StoredReceiver:
    id: int
    kind: str
    url: str
    takes_all: bool
    asked_to_wait_until: float
    is_guest: bool
    unsent: int
    problem: str


@dataclass(frozen=True)
class Alert:
    """An event that is still to be sent to a receiver."""

    event: EventId
    receiver: int
    attempts: int
    due_at: float
    problem: str  # of the last try; empty before that, and while it is being sent


def add(store: Store, kind: str, url: str, takes_all: bool, is_guest: bool = False) -> None:
    sql = """INSERT INTO receiver (kind, url, takes_all, is_guest) VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET kind = excluded.kind, takes_all = excluded.takes_all,
        is_guest = is_guest AND excluded.is_guest"""
    store.make_private()
    with store.erasing():
        store.run(sql, [kind, url, takes_all, is_guest])


def remove(store: Store, url_or_id: str) -> bool:
    with store.erasing(), store.transaction():
        gone = store.column(
            "DELETE FROM receiver WHERE url = ?1 OR CAST(id AS TEXT) = ?1 RETURNING id", [url_or_id]
        )
    store.empty_log()
    return bool(gone)


def listed(store: Store) -> list[StoredReceiver]:
    return store.records(
        StoredReceiver,
        """SELECT receiver.*, count(event) AS unsent, coalesce(max(problem), '') AS problem
        FROM receiver LEFT JOIN alert ON receiver = id GROUP BY id""",
    )


def queue(store: Store, event: int, to_all: bool) -> None:
    sql = "INSERT OR IGNORE INTO alert (event, receiver) SELECT ?, id FROM receiver WHERE ? OR takes_all"
    store.run(sql, [event, to_all])


def first_alert(store: Store, receiver: int) -> Alert | None:
    return store.record(Alert, "SELECT * FROM alert WHERE receiver = ? ORDER BY rowid LIMIT 1", [receiver])


def claim(store: Store, alert: Alert, until: float) -> bool:
    """Take an alert for sending, unless another process has. If this one dies, the alert falls due again."""
    sql = """UPDATE alert SET due_at = ?, attempts = attempts + 1, problem = ''
        WHERE event = ? AND receiver = ? AND attempts = ?"""
    return store.run(sql, [until, alert.event, alert.receiver, alert.attempts]).rowcount > 0


def mark_sent(store: Store, alert: Alert) -> None:
    store.run("DELETE FROM alert WHERE event = ? AND receiver = ?", [alert.event, alert.receiver])


def mark_failed(
    store: Store, alert: Alert, problem: str, retry_at: float, asked_to_wait_until: float
) -> None:
    with store.transaction():
        sql = "UPDATE alert SET problem = ?, due_at = ? WHERE event = ? AND receiver = ?"
        store.run(sql, [problem, retry_at, alert.event, alert.receiver])
        store.update("receiver", alert.receiver, {"asked_to_wait_until": asked_to_wait_until})
