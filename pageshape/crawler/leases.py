"""A frontier entry that is being fetched, with the redirects that it has met so far."""

from __future__ import annotations

from dataclasses import dataclass, field

from pageshape.crawler.fetches import FetchResult, Hop
from pageshape.crawler.politeness import Host
from pageshape.store.connection import Row


@dataclass(eq=False)
class Lease:
    """The entry stays due until the whole chain is committed, so a kill loses no part of it."""

    number: int
    host: Host
    entry: Row
    hop: Hop  # what is asked for next, or now
    steps: list[FetchResult] = field(default_factory=list)
    probe: list[FetchResult] | None = None  # the same page without its session id, once that is asked for
    taken: list[tuple[Host, str]] = field(default_factory=list)  # where it is in `Host.leased`
    is_charged: bool = False  # to the page budget
    is_cancelled: bool = False  # its URL has been deleted meanwhile

    @property
    def is_seed(self) -> bool:
        """It is one, or one has redirected to it."""
        return bool(self.entry["depth"] == 0)

    def take(self, host: Host, url: str) -> None:
        if host.leased.setdefault(url, self) is self:
            self.taken.append((host, url))

    def give_back(self) -> None:
        for host, url in self.taken:
            host.leased.pop(url, None)
            host.exhausted = host.is_deleted
