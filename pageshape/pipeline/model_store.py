"""The database's model: loaded when it changes, and rebuilt when it is outdated or damaged."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pageshape.classifier import serialization
from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.profiles import Moments
from pageshape.classifier.vectors import Example
from pageshape.pipeline import base_model, label_pages
from pageshape.pipeline.label_pages import Label
from pageshape.store import models, observations, opening
from pageshape.store.connection import Store
from pageshape.store.pages import Assignment
from pageshape.times import Clock, to_iso

log = logging.getLogger("pageshape")

FEW_LABELS = 200  # up to here each label is repeated until the model agrees with it
_RANKED_ABOVE = 0.015  # closeness; farther categories are not kept for search


@dataclass(frozen=True)
class Draft:
    """A model that is not in use yet, and the labels that it has learned since it was loaded."""

    model: PageClassifier
    labels: Mapping[str, Label]


def build(base: PageClassifier, labels: Mapping[str, Label]) -> Draft:
    """Teach `base` these labels, in place."""
    pairs = [(label.example, label.category) for label in labels.values()]
    base.learn_all(pairs)
    if len(pairs) <= FEW_LABELS:
        for example, category in pairs:
            base.fit_until_correct(example, category)
    return Draft(base, labels)


class ModelStore:
    """The model is the base model plus the user's labels. What is saved of it is only a cache."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self.store = store
        self.clock = clock
        self.model = PageClassifier()
        self.version: int | None = None  # of `model`; None if it has to be loaded
        self._moved: set[str] = set()  # categories whose profiles are to be saved
        self._ended: set[str] = set()

    def sync(self) -> PageClassifier:
        """Catch up with other processes.

        Call it before a transaction, where it may take long, and again inside, where it then will not.
        """
        if models.version(self.store) != self.version:
            self._load()
        self._load_live_settings()
        return self.model

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One in which `model` is the database's. Loading it is done before the lock is taken."""
        self.sync()
        with self.store.transaction():
            self.sync()
            yield

    def publish(
        self,
        draft: Callable[[], Draft],
        before: Callable[[], None] = lambda: None,
        after: Callable[[], None] = lambda: None,
    ) -> None:
        """Make a new model the one that every process uses.

        Parameters
        ----------
        draft
            Builds it. This is the long part, so it runs outside the write lock, and again if
            another process has changed the model meanwhile.
        before, after
            Make the changes that go with it, in the same transaction.
        """
        while True:
            version = models.version(self.store)
            built = draft()
            data = serialization.dump(built.model) if built.labels else None
            with self.store.transaction():
                if models.version(self.store) != version:
                    continue
                for url, label in built.labels.items():
                    if label.new_features:
                        models.update_label(self.store, url, label.new_features)
                before()
                self._install(built.model, data)
                after()
                return

    def drop_ended_categories(self) -> None:
        """Delete the synonyms and history of the categories that the last `publish` ended.

        Only a user's change calls this: a category that one starter lacks may be back in the next.
        """
        for name in self._ended:
            models.rename(self.store, name, None)
            observations.rename_category(self.store, name, None)

    def assign(self, example: Example, label: str | None) -> Assignment:
        """The user's label, if the page has one, overrides the model."""
        if not self.model.categories:
            return Assignment(model_version=self.version)
        prediction = self.model.assess_one(example)
        names, is_labelled = prediction.categories, label in prediction.categories
        chosen = names.index(label) if is_labelled else prediction.nearest
        closeness = np.eye(len(names))[chosen] if is_labelled else prediction.closeness
        ranked = {chosen, *np.flatnonzero(closeness > _RANKED_ABOVE).tolist()}
        return Assignment(
            category=names[chosen],
            confidence=1.0 if is_labelled else round(prediction.confidence, 4),
            unsure=prediction.unsure and not is_labelled,
            labelled=is_labelled,
            model_version=self.version,
            scores=tuple((names[k], round(float(closeness[k]), 5)) for k in ranked),
            **prediction.parts(chosen),
        )

    def adapt_one(self, example: Example, category: str) -> None:
        self.model.adapt_one(example, category)
        self._moved.add(category)

    def adapted(self) -> dict[str, Moments]:
        """What self-assigned pages have added to each profile, as last saved."""
        size = Moments().to_row().nbytes
        rows = {name: row for name, row in models.adapted(self.store).items() if len(row) == size}
        return {name: Moments.from_row(np.frombuffer(row, "<f8")) for name, row in rows.items()}

    def set_adapted(self, changed: Mapping[str, Moments]) -> None:
        self.model.set_adapted({**self.model.state.adapted, **changed})
        self._moved.update(changed)
        self.save_profiles(self.clock())

    def save_profiles(self, at: float) -> None:
        for name in self._moved:
            profile, adapted = self.model.profile(name), self.model.state.adapted.get(name, Moments())
            counts, tags = (profile.count - adapted.count, adapted.count), profile.by_tag()
            models.save_category(self.store, name, counts, adapted.to_row().astype("<f8").tobytes(), tags)
            models.save_snapshot(self.store, name, to_iso(at)[:10], profile.count, tags)
        self._moved.clear()

    def _load(self) -> None:
        store, is_damaged = self.store, False
        with store.snapshot():
            version, has_labels = models.version(store), models.count_labels(store) > 0
            try:
                if store.setting("model_built_from") == base_model.ingredients(store):
                    saved = models.load(store, "current") or b""
                    self.model = serialization.load(saved) if has_labels else base_model.current(store)
                    self.version = version
                    return
            except serialization.DamagedModelError as error:
                log.warning("%s: %s; rebuilding it from the labels", store.path, error)
                is_damaged = True

        def draft() -> Draft:
            return build(base_model.current(store), label_pages.read_all(store, from_html=is_damaged))

        if store.is_read_only:
            self.model, self.version = draft().model, version
        else:
            self.publish(draft)

    def _install(self, model: PageClassifier, data: bytes | None) -> None:
        models.save(self.store, "current", data)
        self.store.set_setting("model_built_from", base_model.ingredients(self.store))
        self.model, self.version = model, models.next_version(self.store)
        self._ended = set(models.names(self.store)).difference(model.categories)
        for name in self._ended:
            models.drop_profile(self.store, name)
        self._load_live_settings()
        self._moved = set(model.categories)
        self.save_profiles(self.clock())

    def _load_live_settings(self) -> None:
        """These change without a new version of the model."""
        self.model.alpha = self.store.setting("alpha")
        self.model.set_adapted(self.adapted())


def open_or_create(path: Path, clock: Clock, empty: bool = False) -> Store:
    def install(store: Store) -> None:
        store.set_setting("base_model", base_model.EMPTY if empty else base_model.STARTER)
        store.set_setting("model_version", 0)
        ModelStore(store, clock).publish(lambda: Draft(base_model.original(store), {}))

    return opening.open_store(path) if opening.exists(path) else opening.create_store(path, install)
