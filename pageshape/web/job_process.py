"""One crawl, ingest or look for the server, as a process: `python -m pageshape.web.job_process`.

It reads its orders as a line of JSON, reports in lines of JSON, and stops when its input is closed. So it also
stops if the server is killed.
"""

from __future__ import annotations

import json
import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import asdict

from pageshape.database import Database
from pageshape.errors import PageshapeError
from pageshape.records import Summary


def _report(**news: object) -> None:
    with suppress(BrokenPipeError):
        print(json.dumps(news), flush=True)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _report(warning=record.getMessage())


def _stop_with_input() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def _progress(summary: Summary) -> None:
    _report(done=summary.total or sum(summary.looked.values()))


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    logging.getLogger("pageshape").addHandler(_Warnings(logging.WARNING))
    threading.Thread(target=_stop_with_input, daemon=True).start()
    try:
        with Database(orders["db"]) as db:
            work = getattr(db, orders["kind"])
            summary = work(*orders["targets"], progress=_progress, **orders["options"])
    except PageshapeError as error:
        _report(error=str(error))
    else:
        _report(summary=asdict(summary) | {"stats": {}, "moves": []})


if __name__ == "__main__":
    main()
