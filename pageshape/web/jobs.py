"""The server's end of a `job_process`."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pageshape.records import Summary

_WARNINGS_KEPT = 10
_STOP_SECONDS = 60.0  # then it is killed, which loses nothing either


class Job:
    """
    Parameters
    ----------
    kind, targets, options
        "crawl", "ingest" or "look", and the arguments of that method of `Database`.
    on_end
        Called, in another thread, before the job counts as ended.
    """

    def __init__(
        self,
        path: Path,
        kind: str,
        targets: Sequence[str],
        options: Mapping[str, object],
        on_end: Callable[[Job], object] = lambda job: None,
    ) -> None:
        self.kind, self.targets, self.options = kind, targets, options
        self.done, self.error, self.is_stopping = 0, "", False
        self.summary: Summary | None = None
        self.warnings: deque[str] = deque(maxlen=_WARNINGS_KEPT)
        self.warning_count = 0
        self.has_reported, self._ended = threading.Event(), threading.Event()
        # In a session of its own, a Ctrl-C reaches it once, by way of the server.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pageshape.web.job_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.pid = self._process.pid
        assert self._process.stdin
        orders = {"db": str(path), "kind": kind, "targets": targets, "options": options}
        print(json.dumps(orders), file=self._process.stdin, flush=True)
        threading.Thread(target=self._listen, args=[on_end], daemon=True).start()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    def stop(self) -> None:
        """After the batch in hand."""
        assert self._process.stdin
        self.is_stopping = True
        self._process.stdin.close()

    def wait(self) -> None:
        """For one that has been told to stop."""
        if not self._ended.wait(_STOP_SECONDS):
            self._process.kill()

    def _listen(self, on_end: Callable[[Job], object]) -> None:
        assert self._process.stdout
        with self._process:
            for line in self._process.stdout:
                with suppress(ValueError):  # a line that some library printed
                    self._take(json.loads(line))
            status = self._process.wait()
        if not (self.summary or self.error or self.is_stopping):
            self.error = f"its process ended unexpectedly (status {status}); what it had stored is kept"
        on_end(self)
        self._ended.set()
        self.has_reported.set()

    def _take(self, news: object) -> None:
        match news:
            case {"done": done}:
                self.done = done
                self.has_reported.set()
            case {"warning": text}:
                self.warnings.append(text)
                self.warning_count += 1
            case {"summary": summary}:
                self.summary = Summary(**summary)
            case {"error": text}:
                self.error = text
