"""What the web interface shows beyond the public API."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pageshape import records
from pageshape.errors import NotFoundError
from pageshape.features.page import PageFeatures, unpack_skeleton
from pageshape.features.skeleton import Skeleton
from pageshape.features.visual.traits import LOOK_TRAITS
from pageshape.operations.stored_items import stored_item
from pageshape.readers.reading import Purpose
from pageshape.similarity import by_look, nearest
from pageshape.store import captures, looks, models, pages, sites
from pageshape.store.pages import StoredPage
from pageshape.teaching import classifying
from pageshape.web.connections import WebDatabase

_TAGS_SHOWN = 12


@dataclass(frozen=True)
class PageView:
    page: records.Page
    explanation: list[str]
    traits: dict[str, float]
    tags: list[dict[str, Any]]  # the page's frequency, and its category's mean and deviation
    history: list[dict[str, Any]]
    look: dict[str, Any] | None = None  # the look columns of `pages`, and `screenshot`, `of` and `shows_at`
    reason: str = ""  # the explanation in a sentence or two


def stored_url(db: WebDatabase, url: str) -> str:
    """The web interface passes only this on as a TARGET, so it can never fetch or open anything."""
    row = pages.final(db.store, url)
    if row is None or row.state != "ok" or not skeletons(db, [row.url]):
        raise NotFoundError(f"{url} is not a stored page")
    return str(row.url)


def skeletons(db: WebDatabase, urls: Iterable[str]) -> dict[str, Skeleton]:
    ids = [row.id for url in urls if (row := pages.find(db.store, url))]
    found = {}
    for one in pages.features(db.store, ids):
        try:
            found[one.url] = PageFeatures.from_bytes(one.url, one.data).skeleton
        except ValueError:
            continue
    return found


def before_and_after(db: WebDatabase, event: records.Event) -> list[Skeleton]:
    """A redesign's first example page as it was and as it became; empty if either is pruned."""
    example = event.details["examples"][0]
    before, after = (captures.skeleton(db.store, example[f"capture_{side}"]) for side in ("before", "after"))
    now = unpack_skeleton(after) if after else skeletons(db, [example["url"]]).get(example["url"])
    return [unpack_skeleton(before), now] if before and now is not None else []


def page_view(db: WebDatabase, url: str) -> PageView:
    row = pages.find(db.store, url) or pages.final(db.store, url)
    if row is None:
        raise NotFoundError(f"{url} is not a stored page")
    kept = ("fetched_at", "status", "state", "category", "confidence", "changed")
    history = [
        {name: getattr(capture, name) for name in kept} for capture in captures.of_page(db.store, row.id)
    ]
    traits = {name: value for name, value in pages.traits(db.store, [row.id])[row.id].items() if value}
    if row.category not in models.names(db.store):
        return PageView(pages.to_record(row), [], traits, [], history[::-1], _look(db, row))
    counts, profile = pages.tag_counts(db.store, row.id), db.categories(row.category)[0].tags
    none = {"mean": 0.0, "deviation": 0.0, "weight": 0.0}
    tags: list[dict[str, Any]] = [
        {"tag": tag, "page": 100 * counts.get(tag, 0) / traits["elements"], **profile.get(tag, none)}
        for tag in sorted({*counts, *profile})
    ]
    tags.sort(key=lambda one: -max(one["page"], one["mean"]))
    item, model = stored_item(db.store, stored_url(db, row.url), Purpose.COMPARE), db.model_store.sync()
    assert item
    explanation = next(classifying.classify(model, db.store, [item], "default", True)).explanation.split("\n")
    reason = classifying.reason(db.model_store.assigner(), row, item)
    return PageView(
        pages.to_record(row), explanation, traits, tags[:_TAGS_SHOWN], history[::-1], _look(db, row), reason
    )


def _look(db: WebDatabase, page: StoredPage) -> dict[str, Any] | None:
    if (look := looks.shown_for(db.store, page)) is None:
        return None
    (row,) = pages.view_rows(db.store, [page.url])
    address = None if look.outcome == looks.Outcome.FAILED else f"/screenshots/{look.id}.webp"
    return {name: row[name] for name in ("look", "look_detail", *LOOK_TRAITS)} | {
        "screenshot": address,
        "of": look.url,
        "shows_at": look.shows_at,
    }


def like_picture(db: WebDatabase, picture: bytes, limit: int) -> list[records.Hit]:
    return by_look.similar(
        db.store, by_look.of_picture(io.BytesIO(picture), "the upload"), nearest.Narrowing(), limit
    )


def category_names(db: WebDatabase) -> dict[str, str]:
    """With their descriptions."""
    descriptions = models.descriptions(db.store)
    return {name: descriptions.get(name, "") for name in models.names(db.store)}


def site_fronts(db: WebDatabase, names: Iterable[str], category: str = "") -> dict[str, str]:
    """The URL of the page that stands for each site, or for its pages of one category."""
    if category:
        return {name: row.url for name in names if (row := sites.surest_of(db.store, name, [category]))}
    return {site: row.url for site, row in sites.fronts(db.store, list(names)).items()}


def typical(db: WebDatabase, category: str, limit: int) -> list[records.Hit]:
    """Each template's first page comes before any template's second."""
    rows, seen = (
        pages.most_typical(db.store, category, 1 if limit == 1 else 20 * limit),
        Counter[int | None](),
    )
    turns = {}
    for row in rows:
        turns[row.id] = seen[row.template] = seen[row.template] + 1
    return [
        records.Hit(row.url, row.site, row.title, row.category, row.confidence or 0)
        for row in sorted(rows, key=lambda row: turns[row.id])[:limit]
    ]


def one_of_each(db: WebDatabase, each: int) -> list[records.Hit]:
    """The most typical stored pages of every category."""
    return [hit for name in models.names(db.store) for hit in typical(db, name, each)]
