"""What a module in `detectors` declares as its `DETECTOR`, and what that is told."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from pageshape.core.items import PageItem, PageState
from pageshape.core.registry import declared_in
from pageshape.features.arrays import Floats
from pageshape.records import Event
from pageshape.store.captures import Capture
from pageshape.store.connection import Store
from pageshape.store.looks import Look
from pageshape.store.pages import StoredPage
from pageshape.store.rows import PageId
from pageshape.store.selection import Selection


@dataclass(frozen=True)
class Sample:
    """How a fetch added to the sample of pages that drift across sites is measured on."""

    category: str
    unsure: bool
    is_new_site: bool  # in this period
    is_new_category: bool  # for its site in this period


@dataclass(frozen=True)
class MarkupChange:
    """How a page differs from its last real version."""

    template: int
    # Stable names, as selectors, each with the share of the template's pages that had it.
    gone: dict[str, float]
    came: dict[str, float]
    withdrawn: set[str]  # selectors that it used to offer for its parts
    tags: Floats  # the change in the roots of its tags' shares


@dataclass(frozen=True)
class Fetch:
    """A fetch that has just been stored."""

    page: PageId
    item: PageItem
    moment: float  # of the capture
    previous: StoredPage | None  # the page as it was stored before
    is_latest: bool  # if not, it only joined the history
    markup: MarkupChange | None
    sample: Sample | None = None

    @property
    def site(self) -> str:
        return self.item.site

    @property
    def is_revisit(self) -> bool:
        return self.previous is not None

    @property
    def revisited_template(self) -> int | None:
        """The page's template, if this is a newer sight of a real page that was in one."""
        if self.markup:
            return self.markup.template
        is_real = self.item.state in (PageState.OK, PageState.NOT_MODIFIED)
        return self.previous.template if self.previous and self.is_latest and is_real else None


@dataclass(frozen=True)
class History:
    """A page that has been seen again, and its fetches, oldest first."""

    page: StoredPage
    fetches: list[Capture]
    is_whole: bool  # if not, the oldest are missing and only the newest is news


@dataclass(frozen=True)
class Redrawing:
    """A page that has been drawn again. Both drawings are rows of `look`, and had their stylesheets."""

    page: StoredPage
    before: Look
    after: Look
    at: str  # when the page was seen to look so
    is_rebuilt: bool  # its HTML is quite another


class Detector:
    """Watches the stream of stored pages, and adds events through `store.events`.

    Override the methods that you need. Each is called inside the transaction that stores the pages.
    Whatever must outlive a run belongs in the database, in `store.states.States`.
    """

    def __init__(self, store: Store) -> None:
        self.store = store

    def before_update(self, site: str, moment: float) -> None:
        """A fetch of this site is about to be stored."""

    def update(self, fetch: Fetch) -> None:
        """Called for every fetch, so it must be quick."""

    def review(self, history: History) -> None:
        """Called for each revisit; for fetches that came out of order, once the stream pauses."""

    def redrawn(self, redrawing: Redrawing) -> None:
        """Called when a page's new drawing has been stored."""

    def flush(self) -> None:
        """The stream has paused: run the checks that were being saved up."""

    def catch_up(self, sites: Collection[str]) -> None:
        """Pages of these sites were stored without a `flush`: by a merge, or by a run that was killed."""

    def accept(self, event: Event) -> None:
        """The user takes this event, which may be another detector's, as the new normal."""

    def undo(self, event: Event) -> None:
        """The user takes that back."""

    def forget(self, deleted: Selection) -> None:
        """These pages are about to be deleted. An event or state that still names one afterwards goes whole."""


@cache
def _classes() -> list[type[Detector]]:
    return declared_in("pageshape.drift.detectors", "DETECTOR")


def all_detectors(store: Store) -> list[Detector]:
    return [detector(store) for detector in _classes()]
