"""Starting, joining and stopping the database's crawl."""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from pageshape.browsing.crawl import make_settings
from pageshape.core import urls
from pageshape.errors import PageshapeError, UsageError
from pageshape.web.connections import Pool
from pageshape.web.jobs import Job

MAX_SEEDS = 1000  # in one request
_START_SECONDS = 30.0
_POLL_SECONDS = 0.5
_OF_SEEDS = {"seeds", "scope", "depth"}  # these apply to a running crawl too


class CrawlOrder(BaseModel):
    """As the settings of `crawl`. With no seeds, all the stored ones are resumed."""

    model_config = ConfigDict(extra="forbid")

    seeds: list[Annotated[str, Field(max_length=100_000)]] = Field([], max_length=MAX_SEEDS)
    scope: Literal["host", "site", "web"] | None = None
    depth: int | None = None
    max_pages: int | None = None
    delay: float | str | None = None
    watch: bool | None = None
    look: bool | None = None
    refresh: bool | None = None


@dataclass(frozen=True)
class CrawlStart:
    joined: bool  # a crawl was running, and has got the seeds
    seeds: list[str]  # as they are stored
    notes: list[str] = field(default_factory=list)


class Crawls:
    """`crawl` is the latest that this server has started. It ends with the server."""

    def __init__(self, path: Path, trusts_seeds: bool, config: Path | None) -> None:
        self.crawl: Job | None = None
        self._path, self._trusts_seeds, self._config = path, trusts_seeds, config
        self._connection = Pool(path, idle=0)
        self._lock, self._closing = threading.RLock(), threading.Event()

    def start(self, order: CrawlOrder, with_stored: bool = False) -> CrawlStart:
        """Returns once the crawl is under way. It takes the stored seeds if there are no others, or `with_stored`."""
        seeds, options = self._checked(order.seeds), order.model_dump(exclude_none=True, exclude={"seeds"})
        make_settings(options)
        with self._lock, self._connection() as db:
            if db.browse.crawl.is_running():
                if not db.browse.crawl.is_stopping():
                    return self._join(seeds, order)
                raise PageshapeError("the crawl is still stopping; try again in a moment")
            if not seeds and not db.seeds():
                raise UsageError("give the address of a site to crawl, such as example.com")
            if seeds and with_stored:
                db.browse.crawl.add_guest_seeds(seeds, order.scope or "site", order.depth, self._trusts_seeds)
                seeds = []
            if not seeds:
                options.pop("scope", None)  # each stored seed has its own
            fixed = {"config": self._config and str(self._config), "trust_seeds": self._trusts_seeds}
            self.crawl = job = Job(self._path, "crawl", [], options | fixed | {"guest_seeds": seeds})
            job.has_reported.wait(_START_SECONDS)
            if job.error and db.browse.crawl.is_running():  # another was quicker
                self.crawl = None
                return self._join(seeds, order)
            if job.error:
                raise PageshapeError(job.error)
            return CrawlStart(False, seeds)

    def stop(self) -> bool:
        """Ask the crawl to stop, whichever process runs it. Returns False if none does."""
        with self._lock, self._connection() as db:
            if is_running := db.browse.crawl.is_running():
                db.browse.crawl.ask_to_stop()
            return is_running

    def forget_ended(self) -> None:
        """Forget a crawl that has ended, because its report may name deleted pages."""
        self.crawl = self.crawl if self.crawl and self.crawl.is_running else None

    def close(self) -> None:
        self._closing.set()
        with self._lock:
            job = self.crawl
        if job and job.is_running:
            job.stop()
            job.wait()

    def _checked(self, texts: Sequence[str]) -> list[str]:
        found = []
        for text in texts:
            if (url := urls.from_user(text)) is None:
                raise UsageError(
                    f"{text[:200]!r} is not a web address, such as example.com or https://example.com/a"
                )
            if re.match(r"[^/]*//[^/?#]*@", text):
                raise UsageError("a seed with a user name and password can be given only on the command line")
            host = urls.hostname(url)
            if not self._trusts_seeds and not all(map(urls.is_public, urls.addresses_of(host))):
                raise UsageError(
                    f"{host} is a private address. This server can be reached from other machines, so it crawls"
                    " those only if it is started with --allow-private"
                )
            found.append(url)
        return list(dict.fromkeys(found))

    def _join(self, seeds: list[str], order: CrawlOrder) -> CrawlStart:
        with self._connection() as db:
            db.browse.crawl.add_guest_seeds(seeds, order.scope or "site", order.depth, self._trusts_seeds)
        if seeds:
            threading.Thread(target=self._see_through, args=[seeds, order], daemon=True).start()
        has_others = bool(order.model_dump(exclude_none=True, exclude=_OF_SEEDS))
        note = "The running crawl keeps its own budget, pace, watching and looking. To change them, stop it and resume."
        return CrawlStart(True, seeds, [note] if has_others else [])

    def _see_through(self, seeds: list[str], order: CrawlOrder) -> None:
        """Start another crawl for the seeds, if the one that they joined ends without them."""
        while not self._closing.wait(_POLL_SECONDS):
            with suppress(PageshapeError), self._lock, self._connection() as db:
                missed = db.browse.crawl.unvisited(seeds)
                if missed and db.browse.crawl.is_running():
                    continue
                was_stopped = db.browse.crawl.was_stopped()
                if missed and not was_stopped and not self._closing.is_set():
                    self.start(order.model_copy(update={"seeds": missed}))
            return
