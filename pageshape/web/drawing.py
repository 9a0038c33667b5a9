"""Drawing pages at a visitor's request, one request at a time."""

from __future__ import annotations

import threading
from pathlib import Path

from pageshape.errors import PageshapeError, UsageError
from pageshape.web.jobs import Job


class Drawing:
    """`config` has the settings of the server's crawls, which apply to fetching stylesheets too."""

    def __init__(self, path: Path, config: Path | None) -> None:
        self._path, self._config = path, config
        self._job: Job | None = None
        self._lock = threading.Lock()

    def of(self, wanted: str) -> Job | None:
        """Return the latest job, if it is for this search or page."""
        return (
            self._job if self._job and wanted in (self._job.options["search"], *self._job.targets) else None
        )

    def start(self, words: str = "", url: str = "") -> None:
        """Draw what a search needs, or one stored page."""
        if not (words.strip() or url):
            raise UsageError("name a page to draw, or a search")
        with self._lock:
            if not (self._job and self._job.is_running):
                options = {"search": words, "config": self._config and str(self._config)}
                self._job = Job(self._path, "look", [url] if url else [], options)
            elif not self.of(words or url):
                raise PageshapeError("other pages are being drawn; try again when that is done")

    def close(self) -> None:
        if self._job and self._job.is_running:
            self._job.stop()
            self._job.wait()
