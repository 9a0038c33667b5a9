"""The database's model: loaded when it changes, and rebuilt when it is outdated or damaged."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pageshape.classifier import serialization
from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.lessons import Lesson
from pageshape.classifier.state import Kind
from pageshape.classifier.telling import telling_terms
from pageshape.classifier.vectors import to_example
from pageshape.core.times import Clock
from pageshape.store import labels, models, opening, states
from pageshape.store.connection import Store
from pageshape.teaching import adaptation, base_model, drafts, label_pages
from pageshape.teaching.assigning import Assigner
from pageshape.teaching.drafts import Draft

log = logging.getLogger("pageshape")
_LABELS_FOR_TERMS = 12


class ModelStore:
    """The model is the base model plus the user's labels. What is saved of it is only a cache."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.model = PageClassifier()
        self.draft = Draft(self.model)  # what `model` is made of
        self._build: int | None = None  # the version at which `draft.trained` was built
        self.version: int | None = None  # of `model`; None if it has to be loaded
        self._ended: set[str] = set()

    def sync(self) -> PageClassifier:
        """Return the model, after reading what other processes have changed in it.

        Call it before a transaction, where it may take long, and again inside, where it then will not.
        """
        if models.version(self.store) != self.version:
            self._load()
        self._load_live_settings()
        return self.model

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
            is_saved = built.base_categories is not None and built.trained_labels > 0
            data = serialization.dump(built.trained) if is_saved else None
            with self.store.transaction():
                if models.version(self.store) != version:
                    continue
                for url, label in built.learned.items():
                    if label.new_features:
                        labels.update(self.store, url, label.new_features)
                before()
                self._install(built, data)
                after()
                return

    def drop_ended_categories(self) -> None:
        """Delete the synonyms and history of the categories that the last `publish` ended.

        Only a user's change calls this: a category that one starter lacks may be back in the next.
        """
        for name in self._ended:
            models.rename(self.store, name, None)
            states.rename_category(self.store, name, None)

    def assigner(self) -> Assigner:
        return Assigner(self.model, self.store, self.version)

    def _load(self) -> None:
        store, is_damaged = self.store, False
        with store.snapshot():
            version = models.version(store)
            try:
                if store.setting("model_built_from") == base_model.ingredients(store):
                    self.draft = self._saved()
                    self.model, self.version = self.draft.model(), version
                    return
            except (ValueError, zlib.error) as error:
                log.warning(
                    "%s: the saved model is damaged (%s); rebuilding it from the labels", store.path, error
                )
                is_damaged = True

        def draft() -> Draft:
            return drafts.build(store, label_pages.read_all(store, from_html=is_damaged))

        if store.is_read_only:
            self.draft = draft()
            self.model, self.version = self.draft.model(), version
        else:
            self.publish(draft)

    def _saved(self) -> Draft:
        """Load the saved model. Only the lessons are read again, unless the model has been rebuilt."""
        build, trained_labels = self.store.setting("model_build")
        trained = self.draft.trained
        if build != self._build and trained_labels:
            trained = serialization.load(models.load(self.store, "current") or b"")
        elif build != self._build:
            trained = base_model.current(self.store)
        lessons = {
            row.url: (row.category, Lesson.from_bytes(zlib.decompress(row.data)))
            for row in labels.lessons(self.store)
        }
        self._build = build
        return Draft(trained, lessons, trained_labels)

    def _install(self, draft: Draft, data: bytes | None) -> None:
        store, model, is_rebuilt = self.store, draft.model(), draft.base_categories is not None
        self.version = models.next_version(store)
        new = (url for url in draft.learned if url in draft.lessons)
        labels.save_lessons(
            store, {url: zlib.compress(draft.lessons[url][1].to_bytes(), 1) for url in new}, is_rebuilt
        )
        if is_rebuilt:
            self._build = self.version
            models.save(store, "current", data)
            store.set_setting("model_build", [self._build, draft.trained_labels])
            store.set_setting("model_built_from", base_model.ingredients(store))
            store.set_setting("base_categories", draft.base_categories)
            changed = set(model.categories)
        else:
            gone = (one for url, one in self.draft.lessons.items() if draft.lessons.get(url) is not one)
            touched = {*(name for name, _ in gone), *(label.category for label in draft.learned.values())}
            changed = touched.intersection(model.categories)
        self.model, self.draft = model, replace(draft, learned={}, base_categories=None)
        self._ended = set(models.names(store)).difference(model.categories)
        for name in self._ended:
            models.drop_profile(store, name)
        self._load_live_settings()
        moment = store.clock() if self.version > 1 else None  # the starter has not moved yet
        models.save_profiles(store, adaptation.profile_rows(model, changed, moment))
        for name in changed:
            self._save_telling_terms(name)
        if is_rebuilt:
            kinds = model.state.kinds
            models.save_descriptions(
                store, {n: kinds[n].description if n in kinds else "" for n in model.categories}
            )

    def _save_telling_terms(self, name: str) -> None:
        """Store the terms that a category came with, or else those of its latest labels."""
        kind = self.model.state.kinds.get(name, Kind())
        taught = [] if kind.terms else label_pages.latest(self.store, name, _LABELS_FOR_TERMS)
        terms = (
            kind.terms or telling_terms(list(map(to_example, taught)), self.model.state.vocabulary).items()
        )
        models.save_telling_terms(self.store, name, terms, {page.language for page in taught} - {""})

    def _load_live_settings(self) -> None:
        """Read the settings that change without a new version of the model."""
        self.model.alpha = self.store.setting("alpha")
        self.model.set_adapted(adaptation.saved(self.store))


def open_or_create(path: Path, clock: Clock, empty: bool = False) -> Store:
    """Open the database, or make it with the starter model or an `empty` one."""

    def install(store: Store) -> None:
        store.clock = clock
        store.set_setting("base_model", base_model.EMPTY if empty else base_model.STARTER)
        store.set_setting("model_version", 0)
        ModelStore(store).publish(lambda: drafts.build(store, {}))

    store = opening.open_store(path) if opening.exists(path) else opening.create_store(path, install)
    store.clock = clock
    return store
