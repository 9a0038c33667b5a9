"""What the coordinator asks of a fetcher, and what comes back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pageshape.pipeline.extraction import Capture

ROBOTS, SITEMAP, PAGE = "robots", "sitemap", "page"


@dataclass(frozen=True)
class FetchRequest:
    """One request. Redirects and retries come back to the coordinator, which vets them again."""

    url: str
    kind: str = PAGE
    host: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)
    trusted: bool = False  # the user named this host, so it may have a private address
    is_seed: bool = False
    keep_html: bool = False
    robots: str = ""  # for the browser's own requests
    delay: float = 0.0
    spelling: str = ""  # what to ask for, if the server insists on a form that `url` leaves out

    @property
    def key(self) -> tuple[str, str, int]:
        return self.kind, self.url, self.host


@dataclass(frozen=True)
class Exchange:
    """A response as it is written to a WARC file."""

    headers: list[tuple[str, str]]
    body: bytes


@dataclass(frozen=True)
class FetchResult:
    job: FetchRequest
    at: float
    status: int | None = None
    problem: str = ""  # why there was no response
    transient: bool = False  # worth another try
    untried: bool = False  # handed back without a request
    retry_after: float | None = None
    location: str = ""
    insisted: tuple[str, str] | None = None  # the same page again, by this URL, with these cookies
    etag: str | None = None
    modified: str | None = None
    capture: Capture | None = None
    text: str = ""  # of robots.txt
    listed: tuple[tuple[str, str], ...] | None = None  # by a sitemap: URL and kind
    exchange: Exchange | None = None


class Fetcher(Protocol):
    """Runs jobs somewhere else. The jobs of one `submit` are for one host."""

    batch: int  # the most jobs that one `submit` should carry

    def submit(self, jobs: Sequence[FetchRequest]) -> None: ...

    def collect(self, timeout: float) -> list[FetchResult]: ...

    def close(self) -> None: ...
