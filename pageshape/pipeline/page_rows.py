"""Turning an extracted item into its page's rows: traits, features, template, text and category."""

from __future__ import annotations

from collections.abc import Sequence

from pageshape.core import urls
from pageshape.core.items import PageItem
from pageshape.drift.detector import MarkupChange
from pageshape.features import version
from pageshape.pipeline import copies
from pageshape.store import labels, members, observations, pages, verdicts
from pageshape.store.pages import Assignment, StoredPage
from pageshape.teaching.model_store import ModelStore
from pageshape.templates.signatures import Signature
from pageshape.templates.site_templates import SiteTemplates


class PageRows:
    """For one transaction, at the end of which `flush` is called."""

    def __init__(self, model_store: ModelStore, pools: bool = True) -> None:
        self._model_store, self._store = model_store, model_store.store
        self._assigner, self._pools = model_store.assigner(), pools
        self._texts: dict[int, Sequence[str]] = {}
        self.templates = SiteTemplates(self._store)

    def classify(self, item: PageItem, template: int | None, pools: bool | None = None) -> Assignment:
        pools, model = self._pools if pools is None else pools, self._model_store.model
        if item.example is None:
            return Assignment(pools=pools)
        if not model.categories:
            return Assignment(model_version=self._model_store.version, pools=pools)
        label, verdict = labels.category_of(self._store, item.url), self._assigner.verdict(template)
        scores = item.scores if item.scored_by == self._model_store.version else None
        prediction = model.assess_one(scores or item.example)
        return self._assigner.assign(item.url, prediction, label, verdict, pools)

    def save(
        self, old: StoredPage | None, item: PageItem, at: str
    ) -> tuple[int, Assignment, MarkupChange | None]:
        """A new page, or one that has changed. It has no HTML until that is set."""
        template = self.templates.choose(item.site, old, item)
        assignment = self.classify(item, template)
        if old or assignment.labelled:
            verdicts.touch(self._store, template, is_urgent=assignment.labelled)
        values = {
            "canonical": urls.other_spelling(item.url) if item.copy_id else None,
            "site": item.site,
            "is_entry": urls.is_web(item.url) and urls.is_entry(item.url),
            "status": item.status,
            **self._extracted(item, template),
        }
        page = pages.save(self._store, item.url, at, values, assignment)
        self._save_features(page, item)
        if template is None:
            return page, assignment, None
        last_seen = old.fetched_at if old and old.features_version == version.VERSION else None
        return page, assignment, self.templates.join(item.site, page, template, item, last_seen)

    def has_other_names(self, row: StoredPage, item: PageItem) -> bool:
        """Whether a stable class or id has come or gone. That changes a page for a scraper, if not for a reader."""
        member = members.get(self._store, row.id) if item.template else None
        if member is None or row.features_version != version.VERSION or member.signature == item.template:
            return False
        return (
            Signature.from_bytes(member.signature).selectors != Signature.from_bytes(item.template).selectors
        )

    def has_features_of(self, row: StoredPage, item: PageItem) -> bool:
        if row.state != item.state or row.features_version != version.VERSION:
            return False
        return not item.packed_features or item.packed_features == pages.packed_features(self._store, row.id)

    def refresh(self, row: StoredPage, item: PageItem) -> bool:
        """The same content, read again. That is no change of the page, so no history or drift comes of it.

        Returns whether its state or category is now another.
        """
        is_assigned = self.has_features_of(row, item) and row.model_version == self._model_store.version
        values = self._extracted(item, template := self.templates.choose(row.site, row, item))
        if row.state == item.state:  # the crawl may have known more, as of a script's error
            values["detail"] = row.detail
        pages.update_extracted(self._store, row.id, values)
        self._save_features(row.id, item)
        if template:
            self.templates.join(row.site, row.id, template, item, None)
        if is_assigned and row.category:
            return False
        assignment = self.classify(item, template, bool(row.pools))
        verdicts.touch(self._store, template)
        pages.assign(self._store, row.id, assignment)
        observations.relabel(self._store, row, assignment)
        return (row.state, row.category) != (item.state, assignment.category)

    def flush(self) -> None:
        pages.save_texts(self._store, self._texts)
        copies.group(self._store, self._texts)
        self._texts = {}
        self.templates.flush()

    def _extracted(self, item: PageItem, template: int | None) -> dict[str, object]:
        return {
            "state": item.state,
            "detail": item.detail,
            "redirect": item.redirect or None,
            "canonical_url": item.canonical_url or None,
            "title": item.title,
            "truncated": item.truncated,
            "digest": item.digest,
            "steady_digest": item.steady_digest or None,
            "wording": item.wording,
            "features_version": version.VERSION,
            "language": item.language or None,
            "template": template,
            **item.traits,
        }

    def _save_features(self, page: int, item: PageItem) -> None:
        if item.text is not None:
            pages.save_shape(
                self._store, page, item.packed_features, item.tag_counts, item.layout, item.simhash
            )
            self._texts[page] = (item.title, item.text.headings, item.text.emphasis, item.text.body)
