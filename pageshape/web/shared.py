"""What all requests to one server share."""

from __future__ import annotations

import secrets
import threading
from dataclasses import dataclass
from pathlib import Path

from fastapi import Request

from pageshape.web.catching_up import CatchingUp
from pageshape.web.connections import Pool
from pageshape.web.crawling import Crawls
from pageshape.web.drawing import Drawing
from pageshape.web.teacher import Teacher
from pageshape.web.teaching_views import Suggestions
from pageshape.web.upload_queue import UploadQueue

_KEPT = 200


class Messages:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._lock = threading.Lock()

    def add(self, text: str) -> str:
        with self._lock:
            self._texts[key := secrets.token_hex(4)] = text
            if len(self._texts) > _KEPT:
                del self._texts[next(iter(self._texts))]
        return key

    def get(self, key: str) -> str:
        return self._texts.get(key, "")


@dataclass(frozen=True)
class Options:
    read_only: bool = False
    trusts_seeds: bool = True  # to have private addresses
    config: Path | None = None  # settings for the crawls that it starts


class Shared:
    tried_in_dry_run = 2000  # stored pages

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path.resolve(), options
        self.reading = Pool(path, idle=4)
        # For requests that load the model, which is too large for every connection to keep.
        self.with_model = Pool(path, idle=2, reclassify_limit=self.tried_in_dry_run)
        self.catching_up = CatchingUp(path)
        self.teacher = Teacher(path, self.catching_up)
        self.suggestions = Suggestions()
        self.crawls = Crawls(self.path, options.trusts_seeds, options.config)
        self.drawing = Drawing(self.path, options.config)
        self.messages = Messages()
        self.uploads = UploadQueue(self.path)

    def close(self) -> None:
        for part in (
            self.crawls,
            self.uploads,
            self.drawing,
            self.catching_up,
            self.teacher,
            self.reading,
            self.with_model,
        ):
            part.close()


def shared(request: Request) -> Shared:
    found: Shared = request.app.state.shared
    return found
