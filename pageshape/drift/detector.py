"""What a module in `detectors` declares as its `DETECTOR`, and what that is told."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from parsel import Selector

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.registry import declared_in
from pageshape.core.times import to_iso
from pageshape.records import Event
from pageshape.store import compression, pages
from pageshape.store.backlog import Entry
from pageshape.store.captures import Capture
from pageshape.store.connection import Store
from pageshape.store.looks import Look
from pageshape.store.pages import StoredPage
from pageshape.store.rows import HtmlId, PageId, TemplateId
from pageshape.store.selection import Selection
from pageshape.templates import matching
from pageshape.templates.membership import MarkupChange


@dataclass(frozen=True)
class Sample:
    """How a fetch added to the sample of pages that drift across sites is measured on."""

    id: int  # of its observation
    category: str
    fits_no_kind: bool
    is_new_site: bool  # in this period
    is_new_category: bool  # for its site in this period


@dataclass(frozen=True)
class Unkept:
    """The HTML of a fetch, when that is not being stored."""

    html: bytes  # compressed
    content_type: str


@dataclass(frozen=True)
class Previous:
    """A page as it was stored before a fetch."""

    fetched_at: str
    template: TemplateId | None
    html: HtmlId | None


@dataclass(frozen=True)
class Fetch:
    """A fetch that has been stored. No later one of the same page has."""

    page: PageId
    url: str
    site: str
    state: PageState
    moment: float  # of the capture
    previous: Previous | None
    is_latest: bool  # if not, it only joined the history
    markup: MarkupChange | None
    unkept: Unkept | None
    sample: Sample | None = None

    @classmethod
    def of(cls, entry: Entry, markup: MarkupChange | None, unkept: Unkept | None) -> Fetch:
        previous = (
            Previous(entry.previous_at, entry.previous_template, entry.previous_html)
            if entry.previous_at
            else None
        )
        state, moment = PageState(entry.state), entry.moment or 0.0
        return cls(
            entry.page, entry.url, entry.site, state, moment, previous, entry.is_latest, markup, unkept
        )

    @property
    def host(self) -> str:
        return urls.host_of(self.url, self.site)

    @property
    def at(self) -> str:
        return to_iso(self.moment)

    @property
    def is_revisit(self) -> bool:
        return self.previous is not None

    @property
    def is_real(self) -> bool:
        """Whether it is the newest sight of its page, and no failure."""
        return self.is_latest and self.state in (PageState.OK, PageState.NOT_MODIFIED)

    @property
    def revisited_template(self) -> int | None:
        """The page's template, if this is a newer sight of a real page that was in one."""
        if self.markup:
            return self.markup.template
        return self.previous.template if self.previous and self.is_real else None

    def document(self, store: Store) -> Selector | None:
        """Parse the page, with any streamed content in its place. None if its HTML is not at hand."""
        if self.unkept:
            return matching.parse(compression.decompress(self.unkept.html), self.unkept.content_type)
        return matching.kept(store, pages.html_id(store, self.page))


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

    Override the methods that you need. `update`, `review` and those that follow a user's action are called inside
    a transaction, so they must be quick. The others may compute at length, and write through
    `store.optimistically`. Whatever must outlive a run belongs in the database, in `store.states.States`.
    """

    def __init__(self, store: Store) -> None:
        self.store = store

    def before_update(self, site: str, moment: float) -> None:
        """A fetch of this site is about to be given. If it is a saved copy of a later day, it is not stored yet."""

    def read(self, fetches: Sequence[Fetch]) -> None:
        """These are about to be given to `update`. Do here what takes time and writes nothing."""

    def update(self, fetch: Fetch) -> None:
        """Called for every fetch."""

    def update_all(self, fetches: Sequence[Fetch]) -> None:
        """Called for each few fetches of different pages. Override it to read and save a state only once."""
        for fetch in fetches:
            self.update(fetch)

    def check(self) -> None:
        """Called after each transaction of updates, to run the checks that those have made due."""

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
