"""Classifying stored pages from their stored features, alone or within their site."""

from __future__ import annotations

import logging
from collections.abc import Iterable

from pageshape.classifier import sites
from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.pooling import Evidence
from pageshape.classifier.prediction import Prediction
from pageshape.classifier.sites import SitePage, SiteReader
from pageshape.classifier.vectors import Example, to_example
from pageshape.core.items import SiteLinks
from pageshape.features.page import PageFeatures
from pageshape.store import links, pages, site_samples
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.teaching.assigning import evidence_of

log = logging.getLogger("pageshape")


def predict(model: PageClassifier, store: Store, row: StoredPage) -> Prediction | None:
    """Classify a stored page as it was last read. None if the model is empty, or its features are lost."""
    features = _features(store, row)
    return as_read(model, to_example(features), row.site_scores) if features and model.categories else None


def evidence_for(model: PageClassifier, store: Store, row: StoredPage) -> Evidence:
    """Return the probabilities of a stored page's nearest categories; none if it cannot be classified."""
    prediction = predict(model, store, row)
    return evidence_of(prediction) if prediction else {}


def as_read(model: PageClassifier, example: Example, site_scores: bytes | None) -> Prediction:
    """Classify a page with the scores that it got within its site, if those are this model's."""
    return model.assess_one(model.score_one(example, sites.unpack(model, site_scores)))


def is_as_read(model: PageClassifier, row: StoredPage, prediction: Prediction) -> bool:
    """Return False if the model has other margins than the page was read with, alone or within its site."""
    return (
        sites.unpack(model, row.site_scores) is not None if row.site_scores else prediction.shape == row.shape
    )


class StoredSite:
    """Reads pages within one site, as its sample is now."""

    def __init__(self, model: PageClassifier, store: Store, site: str) -> None:
        self._model, self._store = model, store
        self._sample = self._loaded(site_samples.sample(store, site, sites.SAMPLE))
        is_known = len(self._sample) >= sites.LEAST_PAGES and sites.can_read(model)
        self._reader = SiteReader(model, list(self._sample.values())) if is_known else None

    def read(self, row: StoredPage) -> tuple[Prediction | None, bytes | None]:
        """Return the page's prediction, and the packed scores that it rests on."""
        page = self._sample.get(row.id) or self._loaded([row]).get(row.id)
        if page is None or not self._model.categories:
            return None, None
        packed = sites.pack(self._model, self._reader.scores(page)) if self._reader else None
        return as_read(self._model, page.example, packed), packed

    def _loaded(self, rows: Iterable[StoredPage]) -> dict[int, SitePage]:
        found = {row.id: features for row in rows if (features := _features(self._store, row))}
        linked = links.of_pages(self._store, found)
        return {
            page: SitePage(one.url, one.language, to_example(one), linked.get(page, SiteLinks()))
            for page, one in found.items()
        }


def _features(store: Store, row: StoredPage) -> PageFeatures | None:
    try:
        return PageFeatures.from_bytes(row.url, pages.packed_features(store, row.id))
    except ValueError:
        if pages.find(store, row.url):  # or it has just been deleted
            log.warning(
                "%s: its stored features are damaged; run `reprocess --all`, or fetch it again", row.url
            )
        return None
