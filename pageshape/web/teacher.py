"""The server's labels: given one at a time, each as a step that can be undone."""

from __future__ import annotations

import secrets
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from pageshape.browsing.labels import Aim, Saved, label_name
from pageshape.database import Database
from pageshape.errors import NotFoundError
from pageshape.records import Summary
from pageshape.web.catching_up import CatchingUp

_STEPS_KEPT = 500
_SMALL = 200  # pages; up to here a label is answered only once all are up to date
_MOVING_SECONDS, _MOVED_AT_ONCE = 0.02, 10  # of a request; the rest follow in the background


@dataclass
class Step:
    url: str
    page: int | None  # if it is stored
    before: Saved | None  # the label that the page had
    after: tuple[str, str] | None  # the category and reach that it got
    summary: Summary = field(default_factory=Summary)
    id: str = field(default_factory=lambda: secrets.token_hex(4))


class Teacher:
    def __init__(self, path: Path, catching_up: CatchingUp) -> None:
        self._db = Database(path, reclassify_limit=0)
        self._catching_up = catching_up
        self._lock = threading.Lock()
        self._steps: dict[str, Step] = {}  # the oldest first

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def warm_up(self) -> None:
        with self._lock:
            self._db.browse.labels.load_model()

    def step(self, key: str) -> Step | None:
        return self._steps.get(key)

    def label(self, url: str, category: str, reach: str = "similar") -> Step:
        with self._lock:
            url = self._db.browse.pages.stored_url(url)
            before, aim = self._label_of(url), self._db.browse.labels.aim(url)
            name, page = label_name(category), self._db.browse.labels.page_of(url)
            if before and page and (_choice(before), before.label.digest) == ((name, reach), page.digest):
                return self._add(url, before, Summary(pages=1, categories={name: 1}))
            summary = self._db.learn(category, url, reach=reach)
            self._follow(aim, summary)
            return self._add(url, before, summary)

    def name_group(self, group: int, category: str) -> Summary:
        """Label a group's pages. This is no step: its labels are taken back one by one."""
        with self._lock:
            summary = self._db.learn(category, group=group)
            self._follow(Aim(None), summary)
            return summary

    def forget(self, url: str) -> Step:
        """Take a label back. The page need not be stored. Without a label, the step has no `before`."""
        with self._lock:
            if (before := self._label_of(url)) is None:
                url = self._db.browse.pages.stored_url(url)
                before = self._label_of(url)
            if before is None:
                return Step(url, None, None, None)
            self._replace(url := before.label.url, None)
            return self._add(url, before, Summary())

    def undo(self, key: str) -> str:
        """Take one step out of its page's history, and say what came of that. Later labels of others stand."""
        with self._lock:
            if (step := self._steps.get(key)) is None:
                raise NotFoundError(
                    "that can no longer be undone here; change the label on the Labels screen"
                )
            own = [one for one in self._steps.values() if one.url == step.url]
            later, now = own[own.index(step) + 1 :], _choice(self._label_of(step.url))
            if later and _choice(later[0].before) == step.after:
                later[0].before = step.before
            elif not later and now == step.after != _choice(step.before):
                self._replace(step.url, step.before)
            del self._steps[key]
            if later or now != step.after:
                since = f"labelled it {now[0]}" if now else "taken its label back"
                return f"Someone has {since} since, and that stands."
            return (
                f"Undone: it is labelled {step.before.label.category} again."
                if step.before
                else "Undone: it has no label."
            )

    def forget_steps(self) -> None:
        """Forget what can be undone. Steps hold copies of pages, which must not outlive a deletion."""
        with self._lock:
            self._steps.clear()

    def _label_of(self, url: str) -> Saved | None:
        return self._db.browse.labels.saved(url)

    def _replace(self, url: str, earlier: Saved | None) -> None:
        aim = self._db.browse.labels.aim(url)
        try:
            self._db.browse.labels.put_back(url, earlier)
        except BaseException:
            self._db.close()  # the model in memory may be ahead of the database
            raise
        self._follow(aim, Summary())

    def _follow(self, aim: Aim, summary: Summary) -> None:
        browse = self._db.browse
        is_small = browse.pages.last_id() <= _SMALL
        reclassifier = browse.labels.reclassifier(_SMALL if is_small else _MOVED_AT_ONCE)
        if is_small:
            reclassifier.run()
        else:
            deadline = time.monotonic() + _MOVING_SECONDS
            # Beside a crawl, each further transaction would wait for another of its batches.
            for _ in () if browse.crawl.is_running() else aim.steps(reclassifier):
                if time.monotonic() > deadline:
                    break
            self._catching_up.start(aim)
        summary.moves += reclassifier.moves.counted()

    def _add(self, url: str, before: Saved | None, summary: Summary) -> Step:
        page = self._db.browse.labels.page_of(url)
        step = Step(url, page.id if page else None, before, _choice(self._label_of(url)), summary)
        self._steps[step.id] = step
        if len(self._steps) > _STEPS_KEPT:
            del self._steps[next(iter(self._steps))]
        return step


def _choice(saved: Saved | None) -> tuple[str, str] | None:
    return (saved.label.category, saved.label.reach) if saved else None
