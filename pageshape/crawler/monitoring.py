"""Watching over a running crawl: its heartbeat for `status`, its close conditions, and `--metrics`."""

from __future__ import annotations

import logging
import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from pageshape.core.items import PageState
from pageshape.core.metrics import health_answer, metric, of_status
from pageshape.core.times import Clock, parse_duration, to_iso
from pageshape.crawler.settings import CrawlSettings
from pageshape.errors import PageshapeError
from pageshape.features import version
from pageshape.records import Summary
from pageshape.store import opening, status
from pageshape.store.connection import Store

_EVERY = 5.0  # seconds
_SMALL = 1000  # pages; until then every batch is reported
_RECENT = 60.0  # seconds over which the rate is taken
log = logging.getLogger("pageshape")


class Heartbeat:
    def __init__(self, store: Store, watch: bool, started: float) -> None:
        self._store, self._watch, self._started = store, watch, started
        self._at, self._total = 0.0, 0
        self._count_after = 0.0
        self._marks: deque[tuple[float, int]] = deque()  # times and totals, from the first page on

    def beat(self, summary: Summary, now: float, last: bool, waiting: Callable[[], int]) -> bool:
        """Record that the crawl is alive, if it is time to; and say whether it was."""
        if not (last or now - self._at > _EVERY or self._total < summary.total < _SMALL):
            return False
        if last or time.monotonic() > self._count_after:
            before = time.monotonic()
            summary.waiting = waiting()
            # Counting a huge frontier is slow, so it gets at most a fiftieth of the time.
            self._count_after = before + 50 * (time.monotonic() - before)
        state = {
            "running": not last,
            "stopped": summary.interrupted,
            "pid": os.getpid(),
            "watch": self._watch,
            "started_at": to_iso(self._started),
            "heartbeat_at": to_iso(now),
            "fetched": summary.total,
            "left_out": len(summary.unread),
            "pages_per_second": round(self._rate(now, summary.total), 2),
        }
        with self._store.transaction():
            self._store.set_setting("crawler", state)
        self._at, self._total = now, summary.total
        return True

    def _rate(self, now: float, total: int) -> float:
        if total:
            self._marks.append((now, total))
        while len(self._marks) > 2 and self._marks[1][0] < now - _RECENT:
            self._marks.popleft()
        since, base = self._marks[0] if self._marks else (now, 0)
        return (total - base) / (now - since) if now > since else 0.0


class CloseConditions:
    def __init__(self, settings: CrawlSettings, now: float) -> None:
        self._settings, self._started = settings, now
        self._items, self._item_at, self._total_then = 0, now, 0

    def reached(self, summary: Summary, now: float) -> str | None:
        """The setting that ends the run, if one does."""
        if (items := summary.pages + summary.unchanged) > self._items:
            self._items, self._item_at, self._total_then = items, now, summary.total
        measured = {
            "CLOSESPIDER_TIMEOUT": now - self._started,
            "CLOSESPIDER_ERRORCOUNT": summary.skipped.get(PageState.ERROR, 0),
            "CLOSESPIDER_TIMEOUT_NO_ITEM": now - self._item_at,
            "CLOSESPIDER_PAGECOUNT_NO_ITEM": summary.total - self._total_then,
        }
        return next(
            (name for name, value in measured.items() if 0 < self._settings.scrapy_number(name) <= value),
            None,
        )


class MetricsServer(ThreadingHTTPServer):
    """Each request reads the database through a connection of its own, so the crawl never waits."""

    def __init__(self, address: str, path: Path, summary: Summary, clock: Clock) -> None:
        host, _, port = address.rpartition(":")
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._path, self._summary, self._clock = path, summary, clock
        try:
            super().__init__((host.strip("[]") or "127.0.0.1", int(port)), _Handler)
        except OSError as error:
            raise PageshapeError(f"cannot serve metrics on {address} ({error.strerror})") from None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        log.info("Serving metrics at http://%s:%d/metrics", host or "127.0.0.1", self.server_port)

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A monitor that hangs up is not the crawl's problem."""

    def answer(self, target: str) -> tuple[int, str]:
        parts = urlsplit(target)
        if parts.path not in ("/metrics", "/healthz"):
            return 404, "Try /metrics or /healthz.\n"
        try:
            max_age = next(map(parse_duration, parse_qs(parts.query).get("max_age", ())), None)
            with closing(opening.open_store(self._path)) as store:
                if parts.path == "/metrics":
                    return 200, _counters(self._summary) + of_status(
                        status.read(store, self._clock(), version.VERSION)
                    )
                problems = status.problems(store, self._clock(), max_age)
        except ValueError as error:
            return 400, f"{error}\n"
        except PageshapeError as error:
            problems = [str(error)]
        return health_answer(problems)


class _Handler(BaseHTTPRequestHandler):
    server: MetricsServer
    timeout = 10

    def do_GET(self) -> None:
        code, text = self.server.answer(self.path)
        self.send_response(code)
        self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(text.encode())

    do_HEAD = do_GET  # noqa: N815 - the standard library's name

    def log_message(self, format: str, *args: Any) -> None:
        """Monitors ask too often for that."""


def _counters(summary: Summary) -> str:
    stats = dict(summary.stats)
    statuses = _under(stats, "downloader/response_status_count/")
    failed = sum(count for code, count in statuses.items() if code >= "400")
    failures = sum(_under(stats, "pageshape/failure_count/").values())
    results = {"changed": summary.pages, "unchanged": summary.unchanged, **dict(summary.skipped)}
    return "".join(
        [
            metric("fetches_total", "Requests sent.", stats.get("downloader/request_count", 0)),
            metric(
                "fetch_errors_total",
                "Requests with no answer, or a status of 400 or more.",
                failed + failures,
            ),
            metric("fetched_bytes_total", "Bytes received.", stats.get("downloader/response_bytes", 0)),
            metric("responses_total", "Responses by HTTP status.", statuses, "status"),
            metric("visits_total", "Visits to pages by their result.", results, "result"),
            metric("events_total", "Drift events raised.", summary.events),
        ]
    )


def _under(stats: Mapping[str, Any], prefix: str) -> dict[str, float]:
    return {name.removeprefix(prefix): count for name, count in stats.items() if name.startswith(prefix)}
