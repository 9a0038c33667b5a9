"""Stored pages: finding them, listing them, and all that is known of one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pageshape import records
from pageshape.browsing import reading
from pageshape.browsing.pictures import stored_skeleton
from pageshape.core.items import PageState
from pageshape.errors import NotFoundError
from pageshape.features.visual.traits import LOOK_TRAITS
from pageshape.operations.stored_items import stored_item
from pageshape.readers.reading import Purpose
from pageshape.store import captures, listings, looks, models, pages, templates
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.store.templates import StoredTemplate
from pageshape.teaching import classifying
from pageshape.teaching.model_store import ModelStore

_TAGS_SHOWN = 12
_OF_A_FETCH = ("fetched_at", "status", "state", "category", "confidence", "changed")


@dataclass(frozen=True)
class PageView:
    page: records.Page
    explanation: list[str]
    traits: dict[str, float]
    tags: list[dict[str, Any]]  # the page's frequency, and its category's mean and deviation
    history: list[dict[str, Any]]
    look: dict[str, Any] | None = None  # the look columns of `pages`, and `screenshot`, `of` and `shows_at`
    reason: str = ""  # the explanation in a sentence or two


class Pages:
    def __init__(self, store: Store, open_models: Callable[[], ModelStore]) -> None:
        self._store, self._models = store, open_models

    def find(self, url: str) -> StoredPage | None:
        return pages.find(self._store, url)

    def by_ids(self, ids: Iterable[int]) -> dict[int, StoredPage]:
        return pages.by_ids(self._store, ids)

    def stored_url(self, url: str) -> str:
        """Return the URL of the real page that this one leads to. As a target, that never fetches or opens anything."""
        row = pages.final(self._store, url)
        if row is None or row.state != PageState.OK or stored_skeleton(self._store, row.url) is None:
            raise NotFoundError(f"{url} is not a stored page")
        return row.url

    def last_id(self) -> int:
        """Return a quick upper bound on the number of pages."""
        return pages.last_id(self._store)

    def has_real(self) -> bool:
        return bool(pages.first(self._store, 1))

    def newest(self, limit: int) -> list[StoredPage]:
        return listings.newest_pages(self._store, limit)

    def template(self, number: int | None) -> StoredTemplate | None:
        return templates.get(self._store, number or 0)

    def of_template(self, template: int, limit: int, offset: int) -> tuple[list[StoredPage], int]:
        """Return some of a template's pages, and how many it has."""
        rows = listings.pages_of_template(self._store, template, limit, offset)
        return rows, templates.count_pages(self._store, template, -1)

    def text(self, page: StoredPage) -> reading.Reading:
        return reading.read(self._store, page)

    def view(self, url: str) -> PageView:
        store = self._store
        if (row := pages.find(store, url) or pages.final(store, url)) is None:
            raise NotFoundError(f"{url} is not a stored page")
        history = [
            {name: getattr(one, name) for name in _OF_A_FETCH}
            for one in captures.of_page(store, row.id)[::-1]
        ]
        traits = {name: value for name, value in pages.traits(store, [row.id])[row.id].items() if value}
        if row.category not in models.names(store):
            return PageView(pages.to_record(row), [], traits, [], history, self._look(row))
        item, model_store = stored_item(store, self.stored_url(row.url), Purpose.COMPARE), self._models()
        assert item
        lines = next(
            classifying.classify(model_store.sync(), store, [item], "default", True)
        ).explanation.split("\n")
        reason = classifying.reason(model_store.assigner(), row, item)
        tags = self._tags(row, traits["elements"])
        return PageView(pages.to_record(row), lines, traits, tags, history, self._look(row), reason)

    def _tags(self, page: StoredPage, elements: float) -> list[dict[str, Any]]:
        counts = pages.tag_counts(self._store, page.id)
        profile = next(one.tags for one in models.categories(self._store) if one.category == page.category)
        none = {"mean": 0.0, "deviation": 0.0, "weight": 0.0}
        tags: list[dict[str, Any]] = [
            {"tag": tag, "page": 100 * counts.get(tag, 0) / elements, **profile.get(tag, none)}
            for tag in sorted({*counts, *profile})
        ]
        return sorted(tags, key=lambda one: -max(one["page"], one["mean"]))[:_TAGS_SHOWN]

    def _look(self, page: StoredPage) -> dict[str, Any] | None:
        if (look := looks.shown_for(self._store, page)) is None:
            return None
        (row,) = pages.view_rows(self._store, [page.url])
        address = None if look.outcome == looks.Outcome.FAILED else f"/screenshots/{look.id}.webp"
        drawing = {"screenshot": address, "of": look.url, "shows_at": look.shows_at}
        return {name: row[name] for name in ("look", "look_detail", *LOOK_TRAITS)} | drawing
