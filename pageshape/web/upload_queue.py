"""Uploads that wait beside the database until they have been read, also across a restart of the server."""

from __future__ import annotations

import logging
import shutil
import threading
from pathlib import Path

from pageshape.browsing.crawl import uploads_of
from pageshape.web.jobs import Job

log = logging.getLogger("pageshape")

_PARTIAL = "part"  # the folder of the one that is being received
_LOOK = ".look"  # a file that says that its pages are to be drawn


class UploadQueue:
    """Each upload has a folder of its own. `job` is the latest that this server has started to read one."""

    def __init__(self, database: Path) -> None:
        self.job: Job | None = None
        self.is_receiving = False
        self._database, self._folder = database, uploads_of(database)
        self._tried: set[Path] = set()  # since this server started
        self._lock, self._is_closing, self._is_cancelled = threading.RLock(), False, False

    @property
    def is_busy(self) -> bool:
        return self.is_receiving or bool(self.job and self.job.is_running)

    def new_file(self, name: str) -> Path:
        """Return the path to receive an upload at."""
        self.discard_partial()
        self._folder.mkdir(0o700, exist_ok=True)  # an archive may hold cookies
        (self._folder / _PARTIAL).mkdir()
        return self._folder / _PARTIAL / name

    def discard_partial(self) -> None:
        self._remove(self._folder / _PARTIAL)

    def add(self, file: Path, digest: str, look: bool) -> None:
        """Read a file that has arrived whole. A page with no URL is stored under its path, so that has a digest."""
        if look:
            (file.parent / _LOOK).touch()
        shutil.rmtree(self._folder / digest, ignore_errors=True)
        self._start(file.parent.rename(self._folder / digest))

    def resume(self) -> None:
        """Start on the oldest upload that an earlier server left unread."""
        with self._lock:
            waiting = [
                one for one in self._folder.glob("*/") if one.name != _PARTIAL and one not in self._tried
            ]
            for folder in sorted(waiting, key=lambda one: one.stat().st_mtime):
                if not self._is_closing and (file := _file_in(folder)):
                    log.info("Going on with the upload %s", file.name)
                    self._start(folder)
                    return

    def cancel(self) -> None:
        """Stop reading, and drop the rest of that upload."""
        if self.job and self.job.is_running:
            self._is_cancelled = True
            self.job.stop()

    def forget_ended(self) -> None:
        """What it reported may name pages that have been deleted."""
        self.job = self.job if self.job and self.job.is_running else None

    def close(self) -> None:
        with self._lock:
            self._is_closing = True
        if self.job and self.job.is_running:
            self.job.stop()
            self.job.wait()

    def _start(self, folder: Path) -> None:
        with self._lock:
            self._tried.add(folder)
            self._is_cancelled, options = False, {"look": (folder / _LOOK).exists()}
            self.job = Job(self._database, "ingest", [str(_file_in(folder))], options, self._on_end)

    def _on_end(self, job: Job) -> None:
        file = Path(job.targets[0])
        for warning in job.warnings:
            log.warning("the upload %s: %s", file.name, warning)
        if self._is_cancelled or (job.summary and not job.summary.interrupted):
            self._remove(file.parent)
        else:
            why = job.error or "it was stopped"
            log.warning(
                "the upload %s is not read to its end (%s); the next `serve` goes on with %s",
                file.name,
                why,
                file,
            )
        self.resume()

    def _remove(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        if self._folder.is_dir() and not any(self._folder.iterdir()):
            self._folder.rmdir()


def _file_in(folder: Path) -> Path | None:
    return next((one for one in folder.iterdir() if one.name != _LOOK), None)
