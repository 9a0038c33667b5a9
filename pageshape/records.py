"""What the Python API returns. Field names are also the keys of the command line's JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Page:
    """A page's latest record. `category` is None unless `state` is "ok"."""

    url: str
    site: str
    state: str
    category: str | None
    confidence: float | None
    unsure: bool | None
    labelled: bool
    title: str
    template: int | None
    fetched_at: str
    status: int | None
    detail: str
    language: str | None
    truncated: bool
    model_version: int | None


@dataclass(frozen=True)
class Classification:
    url: str
    state: str
    category: str | None = None
    confidence: float | None = None
    unsure: bool | None = None
    distance: float | None = None
    structure: float | None = None
    content: float | None = None
    labelled: bool = False
    detail: str = ""
    explanation: str = ""


@dataclass(frozen=True)
class Category:
    """A profile. `pages` are those behind it: `labelled` plus `self_assigned`."""

    category: str
    pages: int
    labelled: int
    self_assigned: int
    stored: int
    tags: dict[str, dict[str, float]]
    description: str = ""
    unsure: int = 0  # of the `stored`


@dataclass(frozen=True)
class Label:
    """One of the user's labels. `title` and `template` are None unless its page is stored."""

    url: str
    category: str
    reach: str  # "similar", "template" or "page"
    taught_at: str
    title: str | None
    template: int | None


@dataclass(frozen=True)
class Move:
    """A site's stored pages that a change to the model takes from one category to another."""

    site: str
    old: str | None
    new: str | None
    pages: int
    example: str  # the URL of one


@dataclass(frozen=True)
class Group:
    """Stored pages that fit no category, and resemble one another."""

    group: int  # names it to `learn`
    pages: int
    sites: list[str]
    words: list[str]  # that tell of it
    examples: list[str]  # URLs, of as many sites and templates as it has


@dataclass(frozen=True)
class Evaluation:
    method: str
    accuracy: float
    macro_f1: float
    confident_accuracy: float  # on the most confident 80% of pages
    calibration_error: float
    pages: int
    folds: int
    categories: dict[str, dict[str, float]]
    confusion: dict[str, dict[str, int]]  # true label, then the category given
    curve: list[dict[str, Any]]


@dataclass
class Summary:
    """The tally of a run, also passed to `progress` while it goes on."""

    pages: int = 0  # real pages, new or changed
    unchanged: int = 0
    categories: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)  # by state
    waiting: int = 0
    events: int = 0
    interrupted: bool = False
    looked: dict[str, int] = field(default_factory=dict)  # pages: drawn, unchanged, unstyled or failed
    # What teaching did to the stored pages, the largest first.
    moves: list[Move] = field(default_factory=list)
    # Mostly a crawl's.
    left_out: dict[str, int] = field(default_factory=dict)  # links that were not followed, by reason
    notes: list[str] = field(default_factory=list)  # why it found fewer pages than it might, in sentences
    stats: dict[str, Any] = field(default_factory=dict)  # Scrapy's, over all workers
    resumed: int = 0  # of an ingest: archives that were passed over, as far as an unfinished run had read
    unread: list[str] = field(default_factory=list)  # the files, archives and seeds that could not be taken
    unsure: int = 0  # of the pages that were new

    @property
    def total(self) -> int:
        return self.pages + self.unchanged + sum(self.skipped.values())


@dataclass(frozen=True)
class Status:
    pages: int
    sites: int
    labels: int
    states: dict[str, int]
    categories: dict[str, int]
    frontier: dict[str, int]
    errors: list[dict[str, Any]]
    crawler: dict[str, Any]
    model_version: int
    outdated: int
    oldest_fetch: str | None
    newest_fetch: str | None
    age_seconds: float | None
    open_events: int
    unsent_alerts: int
    to_reprocess: int = 0  # pages with kept HTML and outdated features
    without_html: int = 0
    looks: dict[str, int] = field(default_factory=dict)  # pages: drawn, unstyled, failed or waiting
    unsure: dict[str, int] = field(default_factory=dict)  # those of `categories` that are only guesses


@dataclass
class Reprocessing:
    """The tally of `reprocess`, also passed to `progress` while it goes on."""

    pages: int = 0
    changed: int = 0  # of those, in state or category
    failed: int = 0  # left as they were
    without_html: int = 0  # which only fetching or ingesting them again can upgrade


@dataclass(frozen=True)
class Deletion:
    """What `delete` removed, or is about to."""

    pages: int
    sites: list[str]  # that those are on
    examples: list[str]  # the first few URLs
    labels: dict[str, int]  # of these URLs, by category. They go too, unless `keep_labels` is set
    seeds: list[str]
    queued: int  # URLs that had not been fetched yet
    before: str | None = None  # the time that `older_than` came to
    freed_bytes: int = 0

    @property
    def has_anything(self) -> bool:
        return bool(self.pages or self.labels or self.seeds or self.queued)


@dataclass(frozen=True)
class Merge:
    """What `merge` took from one database."""

    source: str
    pages: int  # real ones, that were not there before
    labels: int
    shared_sites: list[str]  # that both had. Their pages' histories were joined
    left_out: int  # pages that had been deleted from this database


@dataclass(frozen=True)
class Box:
    """Its place is in CSS pixels. `colour` is that of its text, or of a block's or a table's background."""

    kind: str  # text, link, heading, image, graphic, field, table or block
    x: int
    y: int
    width: int
    height: int
    colour: str


@dataclass(frozen=True)
class Screenshot:
    """A drawing. `url` is the page that it is of: another of the template, if it is `inherited`."""

    id: int
    url: str
    inherited: bool
    unstyled: bool
    shows_at: str  # the fetch that was drawn
    webp: bytes = field(repr=False)
    boxes: list[Box] = field(repr=False)


@dataclass(frozen=True)
class Hit:
    url: str
    site: str
    title: str
    category: str | None
    score: float
    why: str = ""
    near: bool = False  # it is no match, or not really alike, and only comes close
    unsure: bool = False  # of its category


@dataclass(frozen=True)
class SiteHit:
    site: str
    score: float
    pages: int
    why: str = ""
    near: bool = False


@dataclass(frozen=True)
class Reading:
    """One clause of a query as it was understood, and the query without it."""

    text: str
    without: str


@dataclass(frozen=True)
class Results:
    pages: list[Hit]
    sites: list[SiteHit]
    reading: list[Reading]
    notes: list[str]
    sql: str
    total: int = 0  # of the pages or sites that match, whatever the limit
    is_estimate: bool = False  # the total and the facets are from a sample
    # The matches by `category` and `site`; and under `unsure`, those of `category` that are only guesses.
    facets: dict[str, dict[str, int]] = field(default_factory=dict)
    undrawn: int = 0  # pages that are no match now, and may be one when they are drawn


@dataclass(frozen=True)
class Distance:
    measure: str
    distance: float | None  # None when the pages are past the measure's size limit
    note: str = ""


@dataclass(frozen=True)
class Part:
    selector: str  # CSS
    coverage: float  # the share of the pages on which it finds something
    pages: int  # that this was measured on
    sample: str
    given: bool = False  # by the user


@dataclass(frozen=True)
class Template:
    """One design of a site. docs/templates.md explains the fields."""

    template: int
    site: str
    pages: int
    category: str | None
    pattern: str
    example: str
    name: str = ""
    regex: str = ""
    regex_f1: float = 0.0
    overlaps: list[int] = field(default_factory=list)  # the templates whose URLs have the same shape
    examples: list[str] = field(default_factory=list)
    parts: dict[str, Part] = field(default_factory=dict)
    version: int = 1
    changed_at: str | None = None  # when that version began
    former_ids: list[int] = field(default_factory=list)
    note: str = ""  # if URLs cannot tell it from others
    unsure: bool = False  # fewer than half of its pages are surely of its `category`
    mixed: bool = False  # no category has half of its pages, guesses included


@dataclass(frozen=True)
class WatchedSelector:
    id: int
    selector: str
    site: str
    template: int | None  # None if it is watched on the whole site
    coverage: float | None
    pages: int  # that it has been run on
    event: int | None  # that says it has fallen, while it has
    muted: bool = False  # then it is not watched, and no event is raised for it
    name: str | None = None  # of the part that it corrects, or of your own field
    on_change: bool = False  # a new value raises an event
    samples: list[str] = field(default_factory=list)  # of its values


@dataclass(frozen=True)
class SiteProfile:
    site: str
    pages: int
    entry: str | None
    categories: dict[str, int]
    traits: dict[str, float]
    templates: list[Template]
    similar: list[SiteHit]
    unsure: dict[str, int] = field(default_factory=dict)  # those of `categories` that are only guesses


@dataclass(frozen=True)
class BrokenLink:
    url: str
    problem: str
    text: str  # of a link to it
    pages: list[str]  # that hold one
    in_sitemap: bool  # or in a feed


@dataclass(frozen=True)
class Outlier:
    """A page that strays from the other pages of its `template`."""

    url: str
    template: int
    why: str
    deviations: float  # from their mean, in what it differs most


@dataclass(frozen=True)
class Audit:
    """What is amiss on a site, as far as its stored pages show."""

    site: str
    start: str | None  # the page from which depth is counted
    depths: dict[int, list[str]]  # URLs, by the fewest clicks that lead to them
    only_in_sitemap: list[str]  # no links lead to them from the start, but a sitemap or feed does
    unlinked: list[str]  # nor to these, and no sitemap or feed is known to
    broken_links: list[BrokenLink]
    unchecked_links: list[str]  # targets on the site that were never fetched, or were refused
    outliers: list[Outlier]


@dataclass(frozen=True)
class Difference:
    """One thing that differs on one page. docs/auditing.md explains each `change`."""

    change: str
    path: str
    template: str  # its name
    what: str = ""  # the part or selector
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Diff:
    first: str
    second: str
    compared: int  # pages that both have
    differences: list[Difference]
    notes: list[str]  # what could not be compared, in sentences


@dataclass(frozen=True)
class Event:
    id: int
    kind: str
    category: str | None
    site: str | None
    began_at: str
    detected_at: str
    summary: str
    accepted: bool
    details: dict[str, Any]
    seen: bool = False
    ended_at: str | None = None  # when the change went away again
    host: str | None = None
    severity: str = "high"  # a visitor or a scraper is affected; else it is "low"


@dataclass(frozen=True)
class Trend:
    """How far a category is from its reference: a `level` of 1 raises an event."""

    category: str
    state: str
    sites: int
    level: float | None
    levels: list[float]
    basis: str = "sites"  # or "templates", if it rests on pages that have been seen again
    note: str = ""  # what it is waiting for, if anything


@dataclass(frozen=True)
class Change:
    """One category in two periods."""

    category: str
    sites_before: int
    sites_after: int
    share_before: float
    share_after: float
    tfda: float | None
    tags: str
    unsure_before: float = 0.0  # the part of `share_before` that is only guesses
    unsure_after: float = 0.0


@dataclass(frozen=True)
class NeighbourScore:
    source: str
    relevant: float  # the mean number among a page's nearest neighbours
    p_value: float  # against content alone


@dataclass(frozen=True)
class Seed:
    url: str
    site: str
    scope: str
    depth: int | None


@dataclass(frozen=True)
class Receiver:
    id: int
    kind: str
    address: str  # without its secrets
    unsent: int
    problem: str
    takes_all: bool = False  # and not only the events of high severity
