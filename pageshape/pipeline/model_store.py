"""The database's model: loaded when it changes, rebuilt when it is damaged, adapted as pages pass."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy as np

from pageshape.classifier import serialization
from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.profiles import Moments
from pageshape.classifier.vectors import Example, to_example
from pageshape.features.page import PageFeatures
from pageshape.features.tags import TAGS
from pageshape.pipeline.extraction import from_html
from pageshape.store import models
from pageshape.store.connection import Store, exists
from pageshape.store.pages import Assignment
from pageshape.times import DAY, Clock, to_iso

log = logging.getLogger("pageshape")

ADAPT_ABOVE = 0.8  # confidence
PAGES_PER_SITE = 15  # that may move one category's profile in a period
PERIOD = 30 * DAY
FEW_LABELS = 200  # up to here each label is repeated until the model agrees with it
_RANKED_ABOVE = 0.015  # closeness; farther categories are not kept for search

Labelled = tuple[Example, Hashable]


class ModelStore:
    def __init__(self, store: Store, clock: Clock) -> None:
        self.store = store
        self.clock = clock
        self.version = 0
        self.model = PageClassifier()
        self._moved: set[str] = set()

    def sync(self) -> PageClassifier:
        """Catch up with other processes. Call it at the start of each transaction."""
        if (version := models.version(self.store)) != self.version:
            self.version = version
            data = models.load(self.store, "current") or models.load(self.store, "base")
            try:
                self.model = serialization.load(data or b"")
            except serialization.DamagedModelError as error:
                log.warning("%s: %s; rebuilding it from the labels", self.store.path, error)
                with self.store.transaction():
                    self.publish(self.build(self.labelled(fresh=True).values()))
        self.model.alpha = self.store.setting("alpha")
        self._load_adapted()
        return self.model

    def _load_adapted(self) -> None:
        size = Moments().to_row().nbytes
        rows = {name: row for name, row in models.adapted(self.store).items() if len(row) == size}
        self.model.set_adapted({k: Moments.from_row(np.frombuffer(v, "<f8")) for k, v in rows.items()})

    def base(self) -> PageClassifier:
        """The model before any label of the user's."""
        try:
            return serialization.load(models.load(self.store, "base") or b"")
        except serialization.DamagedModelError:
            empty = self.store.setting("started_empty", False)
            data = serialization.dump(PageClassifier()) if empty else serialization.starter_bytes()
            models.save(self.store, "base", data)
            return serialization.load(data)

    def labelled(self, fresh: bool = False) -> dict[str, Labelled]:
        """The user's labels by URL. With `fresh`, features are extracted again from the HTML."""
        found: dict[str, Labelled] = {}
        for row in models.labels(self.store):
            url, html = row["url"], row["html"]
            for from_stored in (False, True) if fresh else (True, False):
                try:
                    page = (
                        PageFeatures.from_bytes(url, row["features"])
                        if from_stored
                        else html and from_html(url, html)
                    )
                except (ValueError, zlib.error):
                    continue
                if page:
                    found[url] = (to_example(page), row["category"])
                    break
            else:
                log.warning("%s: the saved copy is damaged; teach this page again", url)
        return found

    def build(self, labelled: Iterable[Labelled], base: PageClassifier | None = None) -> PageClassifier:
        model, pages = base or self.base(), list(labelled)
        model.learn_all(pages)
        if len(pages) <= FEW_LABELS:
            for page in pages:
                model.fit_until_correct(*page)
        return model

    def publish(self, model: PageClassifier) -> None:
        """Make this the model that every process uses. Needs a transaction."""
        data = serialization.dump(model) if models.count_labels(self.store) else None
        models.save(self.store, "current", data)
        self.model, self.version = model, models.next_version(self.store)
        for gone in set(models.names(self.store)).difference(model.categories):
            models.rename(self.store, gone, None)
        model.alpha = self.store.setting("alpha")
        self._load_adapted()
        self._moved = set(map(str, model.categories))
        self.save_profiles(self.clock())

    def assign(self, example: Example, label: str | None) -> Assignment:
        """The user's label, if the page has one, overrides the model."""
        if not self.model.categories:
            return Assignment(model_version=self.version)
        prediction = self.model.assess_one(example)
        names = prediction.categories
        chosen = names.index(label) if label in names else prediction.nearest
        certain = np.eye(len(names))[chosen]
        shares = certain if label in names else prediction.probabilities
        closeness = certain if label in names else prediction.closeness
        ranked = {chosen, *np.flatnonzero(closeness > _RANKED_ABOVE).tolist()}
        return Assignment(
            category=names[chosen],
            confidence=round(float(shares[chosen]), 4),
            unsure=prediction.unsure and label not in names,
            labelled=label in names,
            model_version=self.version,
            scores=tuple((names[k], round(float(closeness[k]), 5)) for k in ranked),
            **prediction.parts(chosen),
        )

    def adapt(self, example: Example, assignment: Assignment, site: str, at: float, digest: int) -> None:
        """Let a confident page move its category's profile, within its site's allowance."""
        category = assignment.category
        if category is None or assignment.unsure or assignment.labelled:
            return
        if (assignment.confidence or 0) >= ADAPT_ABOVE and models.claim_influence(
            self.store, site, category, int(at // PERIOD), digest, PAGES_PER_SITE
        ):
            self.model.adapt_one(example, category)
            self._moved.add(category)

    def set_adapted(self, category: str, moments: Moments) -> None:
        self.model.set_adapted({**self.model.state.adapted, category: moments})
        self._moved.add(category)
        self.save_profiles(self.clock())

    def save_profiles(self, at: float) -> None:
        for name in self._moved:
            profile, adapted = self.model.profile(name), self.model.state.adapted.get(name, Moments())
            table = np.array([profile.mean, profile.deviation, profile.tfda_weights]).T
            tags = {TAGS[tag]: table[tag].tolist() for tag in np.flatnonzero(profile.mean)}
            counts = (self.model.state.labelled[name].count, adapted.count)
            moments = adapted.to_row().astype("<f8").tobytes()
            models.save_category(self.store, name, counts, moments, tags, to_iso(at)[:10])
        self._moved.clear()


def install(store: Store, clock: Clock, empty: bool) -> None:
    """Put the first model in a new database."""
    data = serialization.dump(PageClassifier()) if empty else serialization.starter_bytes()
    store.set_setting("started_empty", empty)
    store.set_setting("model_version", 0)
    models.save(store, "base", data)
    ModelStore(store, clock).publish(serialization.load(data))


def open_or_create(path: Path, clock: Clock, empty: bool = False) -> Store:
    return Store.open(path) if exists(path) else Store.create(path, lambda new: install(new, clock, empty))
