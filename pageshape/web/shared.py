"""What all requests to one server share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from fastapi import Request

from pageshape.web.catching_up import CatchingUp
from pageshape.web.connections import Pool
from pageshape.web.crawling import Crawls
from pageshape.web.messages import Messages
from pageshape.web.suggestions import Suggestions
from pageshape.web.teacher import Teacher
from pageshape.web.upload_queue import UploadQueue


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
        self.messages = Messages()
        self.uploads = UploadQueue(self.path)

    def close(self) -> None:
        for part in (
            self.crawls,
            self.uploads,
            self.catching_up,
            self.teacher,
            self.reading,
            self.with_model,
        ):
            part.close()


def shared(request: Request) -> Shared:
    found: Shared = request.app.state.shared
    return found
