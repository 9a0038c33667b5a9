"""Whether a page needs drawing again, and storing what comes of it."""

from __future__ import annotations

import json
import logging
from dataclasses import asdict, dataclass, replace

from pageshape.core.times import DAY, Clock, from_iso, to_iso
from pageshape.drift.detector import Redrawing, all_detectors
from pageshape.features.visual.drawings import Drawing
from pageshape.records import Summary
from pageshape.screenshots.gathering import Gathered, Sheets
from pageshape.screenshots.saved import SAVED_ORIGIN
from pageshape.store import events, looks, templates
from pageshape.store.connection import Store
from pageshape.store.look_queue import QueuedPage
from pageshape.store.looks import Look, Outcome

log = logging.getLogger("pageshape")
UNCHANGED = "unchanged"
_MAX_AGE = 7 * DAY  # of a screenshot whose page has new content


@dataclass(frozen=True)
class Subject:
    """A page as it was when its turn came."""

    page: QueuedPage  # with its `ticket` in the queue, and `is_asked`
    html: str
    capture: int
    layout: bytes  # shingles


class Results:
    """Each method that writes needs a transaction."""

    def __init__(self, store: Store, clock: Clock, summary: Summary) -> None:
        self._store, self._clock, self._summary = store, clock, summary
        self._detectors = all_detectors(store)

    def is_current(self, subject: Subject, gathered: Gathered) -> bool:
        """Whether the page's drawing still stands: neither its rules nor much of its HTML have changed.

        It also outlasts a stylesheet that goes missing, for a while.
        """
        page, old = subject.page, looks.get(self._store, subject.page.look)
        if old is None:
            return False
        is_recent = from_iso(page.fetched_at) - from_iso(old.checked_at) < _MAX_AGE
        if is_recent and _has_lost(old, gathered) and not page.is_asked:
            log.warning("kept the earlier drawing of %s: %s", page.url, _describe(gathered))
            return True
        if old.styles != gathered.styles or page.is_asked:
            return False
        if old.digest == page.digest:
            return True
        template = templates.get(self._store, page.template or 0)
        has_new_version = template is not None and (template.changed_at or "") > old.shows_at
        is_old = from_iso(page.changed_at) - from_iso(old.shows_at) > _MAX_AGE
        return not (has_new_version or is_old)

    def keep(self, subject: Subject, gathered: Gathered) -> None:
        old = looks.get(self._store, subject.page.look)
        if old and not _has_lost(old, gathered):
            looks.confirm(self._store, old.id, subject.page.fetched_at)
        self._count(old.outcome if old and old.outcome != Outcome.DRAWN else UNCHANGED)

    def store(self, subject: Subject, gathered: Gathered, drawing: Drawing) -> bool:
        """Returns whether a drawn page has new styles. A bad drawing never replaces a good one."""
        store, page = self._store, subject.page
        old, own = looks.latest(store, page.id), looks.get(store, page.look)
        if drawing.problem:
            # Where only the stylesheets are new, it is they that hide the text, from visitors too.
            was_fine = old and old.outcome == Outcome.DRAWN and old.digest == page.digest
            is_true = (
                was_fine and old and old.styles != gathered.styles and drawing.traits and not gathered.missing
            )
            drawing = replace(drawing, problem="") if is_true else Drawing(problem=drawing.problem)
        outcome, problem = _outcome(gathered, drawing)
        self._count(outcome)
        if outcome is not Outcome.DRAWN:
            what = "could not draw" if outcome is Outcome.FAILED else "no styles for"
            log.warning("%s %s: %s", what, page.url, problem, extra={"url": page.url})
            if own and own.outcome == Outcome.DRAWN:
                return False
        values = {
            "page": page.id,
            "capture": subject.capture,
            "digest": page.digest,
            "shows_at": page.fetched_at,
            "checked_at": page.fetched_at,
            "outcome": outcome,
            "problem": problem,
            "styles": gathered.styles,
            "stylesheets": json.dumps(asdict(gathered.sheets)),
            **(drawing.traits if outcome is Outcome.DRAWN else {}),
        }
        new = looks.get(store, looks.add(store, values, drawing.vector, drawing.boxes, drawing.screenshot))
        is_comparable = old is not None and outcome is Outcome.DRAWN and _is_comparable(old, gathered)
        if old and new and is_comparable:
            # The stylesheets may have been checked without the page.
            at = page.fetched_at if page.fetched_at > old.checked_at else to_iso(self._clock())
            self._announce(Redrawing(page, old, new, at, is_rebuilt=own is None))
        if new and outcome is Outcome.DRAWN:
            looks.offer(store, page, new.id)
        looks.prune(store, page.id)
        return old is not None and is_comparable and old.styles != gathered.styles

    def _announce(self, redrawing: Redrawing) -> None:
        before = events.last_id(self._store)
        for detector in self._detectors:
            detector.redrawn(redrawing)
        self._summary.events += events.last_id(self._store) - before

    def _count(self, outcome: str) -> None:
        self._summary.looked[str(outcome)] = self._summary.looked.get(outcome, 0) + 1


def _outcome(gathered: Gathered, drawing: Drawing) -> tuple[Outcome, str]:
    if drawing.problem:
        return (
            Outcome.FAILED,
            f"{drawing.problem}; {_describe(gathered)}" if gathered.missing else drawing.problem,
        )
    if not gathered.missing:
        return Outcome.DRAWN, ""
    is_unstyled = gathered.lacking > (0 if drawing.looks_unstyled else 0.5)
    return Outcome.UNSTYLED if is_unstyled else Outcome.DRAWN, _describe(gathered)


def _describe(gathered: Gathered) -> str:
    missing = list(gathered.missing)
    total, first = len(gathered.stylesheets), missing[0]
    which = "its stylesheet" if total == 1 else f"{len(missing)} of its {total} stylesheets"
    return (
        f"{which} could not be had ({first.removeprefix(SAVED_ORIGIN)[:200]}: {gathered.stylesheets[first]})"
    )


def _sheets(look: Look) -> Sheets:
    return Sheets(**json.loads(look.stylesheets))


def _has_lost(old: Look, gathered: Gathered) -> bool:
    return bool(old.outcome == Outcome.DRAWN and gathered.sheets.lacks_some_of(_sheets(old)))


def _is_comparable(old: Look, gathered: Gathered) -> bool:
    """If either lacks rules that the other had, it is our view of the page that has changed."""
    is_whole = old.outcome == Outcome.DRAWN and not _sheets(old).lacks_some_of(gathered.sheets)
    return bool(is_whole and not _has_lost(old, gathered))
