"""The model before any label of the user's: the starter, none, or an import, with their changes to it."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace

from pageshape.classifier import serialization
from pageshape.classifier.learner import PageClassifier
from pageshape.features import version
from pageshape.store import models
from pageshape.store.connection import Store

log = logging.getLogger("pageshape")
STARTER, EMPTY, IMPORTED = "starter", "empty", "imported"


@dataclass(frozen=True)
class Changes:
    """What the user has done to the base model's categories, by their original names."""

    names: dict[str, str | None] = field(default_factory=dict)  # see `models.category_changes`
    merged: tuple[str, ...] = ()  # into another, whose description and way of pooling count

    @classmethod
    def read(cls, store: Store) -> Changes:
        return cls(models.category_changes(store), tuple(store.setting("merged_categories", ())))

    def save(self, store: Store) -> None:
        models.save_category_changes(store, self.names)
        store.set_setting("merged_categories", self.merged)

    def after_renaming(self, categories: list[str], old: str, new: str | None, merge: bool) -> Changes:
        """Return the changes to the original `categories` with one more rename. Those to unknown ones are kept."""
        names = {**{name: name for name in categories}, **self.names}
        renamed = {name: new if now == old else now for name, now in names.items()}
        merged = {*self.merged, *(name for name, now in names.items() if merge and now == old)}
        return Changes(
            {name: now for name, now in sorted(renamed.items()) if now != name}, tuple(sorted(merged))
        )


def original(store: Store) -> PageClassifier:
    """Return the imported model, or else this release's starter, which is not copied into the database."""
    kind = store.setting("base_model")
    if kind == EMPTY:
        model = PageClassifier()
        model.state = serialization.load(serialization.starter_bytes()).state.without_categories()
        return model
    if kind == IMPORTED:
        try:
            return serialization.load(models.load(store, "base") or b"")
        except serialization.DamagedModelError as error:
            log.warning(
                "%s: the imported model is damaged (%s). The starter stands in; import it again",
                store.path,
                error,
            )
    return serialization.load(serialization.starter_bytes())


def with_changes(model: PageClassifier, changes: Changes, adopted: Mapping[str, bool]) -> PageClassifier:
    """Apply all renames and removals at once, since one category may have been given another's old name."""
    displaced = [name for name, is_used in adopted.items() if not is_used]
    manners = {
        name: replace(kind, description="", terms=())
        for name in displaced
        if (kind := model.state.kinds.get(name))
    }
    for name in changes.merged:
        model.state.kinds.pop(name, None)
    names = dict.fromkeys(displaced) | changes.names
    present = {name: new for name, new in names.items() if name in model.categories}
    aside: dict[Hashable, str | None] = {("renaming", name): new for name, new in present.items()}
    for name, temporary in zip(present, aside, strict=True):
        model.rename_category(name, temporary)
    for temporary, new in aside.items():
        model.rename_category(temporary, new)
    model.state.kinds |= manners.items()  # a user's own "legal" stands alone too
    return model


def adopted(store: Store, base: PageClassifier, taken: Collection[str | None]) -> dict[str, bool]:
    """Say of each base category whether it is used. A new one gives way if its name is `taken`."""
    if store.setting("base_model") != STARTER:
        return dict.fromkeys(base.categories, True)
    before = last_adopted(store)
    return before | {name: before.get(name, False) or name not in taken for name in base.categories}


def last_adopted(store: Store) -> dict[str, bool]:
    return dict(store.setting("base_categories", {}))


def current(store: Store) -> PageClassifier:
    """Return the base model with the user's changes, as the last rebuild had it."""
    return with_changes(original(store), Changes.read(store), last_adopted(store))


def ingredients(store: Store) -> dict[str, int | None]:
    """Return what this release would build the model from. A model that was built from others is outdated."""
    starter = zlib.crc32(serialization.starter_bytes()) if store.setting("base_model") != IMPORTED else None
    return {"starter": starter, "format": serialization.FORMAT, "features": version.VERSION}
