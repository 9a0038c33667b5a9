"""Drawing the pages that a search needs, for one search at a time."""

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

    def of(self, words: str) -> Job | None:
        """Return the latest job, if it is for this search."""
        return self._job if self._job and self._job.options["search"] == words else None

    def start(self, words: str) -> None:
        if not words.strip():
            raise UsageError("name the search whose pages are to be drawn")
        with self._lock:
            if not (self._job and self._job.is_running):
                options = {"search": words, "config": self._config and str(self._config)}
                self._job = Job(self._path, "look", [], options)
            elif not self.of(words):
                raise PageshapeError("pages are being drawn for another search; try again when that is done")

    def close(self) -> None:
        if self._job and self._job.is_running:
            self._job.stop()
            self._job.wait()
