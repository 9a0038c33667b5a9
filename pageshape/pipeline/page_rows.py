"""Turning an extracted item into its page's rows: traits, features, template, text and category."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple

from pageshape import urls
from pageshape.features import version
from pageshape.items import PageItem
from pageshape.pipeline.model_store import ModelStore
from pageshape.store import models, observations, pages, templates
from pageshape.store.connection import Row
from pageshape.store.pages import Assignment
from pageshape.templates.signatures import nearest_template, template_key


class PageRows:
    """For one transaction, at the end of which `flush` is called."""

    def __init__(self, model_store: ModelStore) -> None:
        self._model_store, self._store = model_store, model_store.store
        self._texts: dict[int, Sequence[str]] = {}

    def classify(self, item: PageItem) -> Assignment:
        if item.example is None:
            return Assignment()
        label = models.label_of(self._store, item.url)
        return self._model_store.assign(item.example, label["category"] if label else None)

    def save(self, item: PageItem, at: str, assignment: Assignment) -> int:
        """A new page, or one that has changed. It has no HTML until that is set."""
        values = {
            "canonical": urls.other_spelling(item.url) if item.copy_id else None,
            "site": item.site,
            "is_entry": urls.is_web(item.url) and urls.is_entry(item.url),
            "status": item.status,
            **self._extracted(item, item.site, None),
        }
        page = pages.save(self._store, item.url, at, values, assignment)
        self._save_features(page, item)
        return page

    def has_features_of(self, row: Row, item: PageItem) -> bool:
        if row["state"] != item.state or row["features_version"] != version.VERSION:
            return False
        return not item.packed_features or item.packed_features == pages.packed_features(
            self._store, row["id"]
        )

    def refresh(self, row: Row, item: PageItem) -> bool:
        """The same content, read again. That is no change of the page, so no history or drift comes of it.

        Returns whether its state or category is now another.
        """
        is_assigned = self.has_features_of(row, item) and row["model_version"] == self._model_store.version
        values = self._extracted(item, row["site"], row["template"])
        if row["state"] == item.state:  # the crawl may have known more, as of a script's error
            values["detail"] = row["detail"]
        pages.update_extracted(self._store, row["id"], values)
        self._save_features(row["id"], item)
        if is_assigned and row["category"]:
            return False
        assignment = self.classify(item)
        pages.assign(self._store, row["id"], assignment)
        observations.relabel(self._store, row, assignment)
        return (row["state"], row["category"]) != (item.state, assignment.category)

    def flush(self) -> None:
        pages.save_texts(self._store, self._texts)
        self._texts = {}

    def _extracted(self, item: PageItem, site: str, template: int | None) -> dict[str, object]:
        return {
            "state": item.state,
            "detail": item.detail,
            "redirect": item.redirect or None,
            "canonical_url": item.canonical_url or None,
            "title": item.title,
            "truncated": item.truncated,
            "digest": item.digest,
            "wording": item.wording,
            "features_version": version.VERSION,
            "language": item.language or None,
            "template": self._template(site, item.template, template) if item.template else None,
            **item.traits,
        }

    def _save_features(self, page: int, item: PageItem) -> None:
        if item.text is not None:
            pages.save_shape(
                self._store, page, item.packed_features, item.tag_counts, item.layout, item.layout_signature
            )
            self._texts[page] = (item.title, *astuple(item.text))

    def _template(self, site: str, signature: bytes, present: int | None) -> int:
        """A page stays in its `present` template while it fits, even if a later one fits better."""
        key = template_key(signature)
        known = templates.signatures(self._store, site, key)
        if present in known and nearest_template(signature, [known[present]]) is not None:
            return present
        place = nearest_template(signature, list(known.values()))
        return templates.add(self._store, site, key, signature) if place is None else list(known)[place]
