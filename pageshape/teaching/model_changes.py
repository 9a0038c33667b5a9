"""The user's changes to the model other than labels: its categories, its base and its α."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from pageshape.classifier import serialization
from pageshape.classifier.profiles import Profile
from pageshape.classifier.state import Kind
from pageshape.core.files import replacing
from pageshape.errors import PageshapeError, UsageError
from pageshape.store import models, states
from pageshape.store.connection import Store
from pageshape.teaching import adaptation, base_model, drafts, label_pages
from pageshape.teaching.drafts import Draft
from pageshape.teaching.model_store import ModelStore

_MAX_DESCRIPTION = 200


def rename(model_store: ModelStore, old: str, new: str | None, merge: bool = False) -> None:
    """Rename a category, merge it into another, or with None remove it and its labels."""
    store = model_store.store
    changes = base_model.Changes()
    adapted: dict[str, Profile] = {}

    def draft() -> Draft:
        nonlocal changes
        _check_names(models.names(store), old, new, merge)
        used = [name for name, is_used in base_model.last_adopted(store).items() if is_used]
        changes = base_model.Changes.read(store).after_renaming(used, old, new, merge)
        labels = {}
        for url, label in label_pages.read_all(store).items():
            if label.category != old:
                labels[url] = label
            elif new is not None:
                labels[url] = replace(label, category=new)
        return drafts.build(store, labels, changes)

    def move_rows() -> None:
        adapted.update(adaptation.saved(store))
        changes.save(store)
        models.rename(store, old, new)
        states.rename_category(store, old, new)

    def move_profile() -> None:
        if new and old in adapted:
            adaptation.set_adapted(store, model_store.model, new, adapted.get(new, Profile()) + adapted[old])

    model_store.sync()  # after an upgrade, the starter may have other categories
    model_store.publish(draft, move_rows, move_profile)


def _check_names(known: list[str], old: str, new: str | None, merge: bool) -> None:
    for name in (old, new) if merge else (old,):
        if name not in known:
            raise PageshapeError(f"no category named {name!r}; there are: {', '.join(known)}")
    if old == new or (new in known and not merge):
        raise PageshapeError(f"{new!r} exists already; to join two categories, merge them")


def rebuild(model_store: ModelStore) -> None:
    """Build the model again from the labels' HTML."""
    store = model_store.store
    model_store.publish(lambda: drafts.build(store, label_pages.read_all(store, from_html=True)))


def import_base(model_store: ModelStore, data: bytes) -> None:
    """Make a model file the base. Its categories are taken as they are, so earlier renames and removals end."""
    store = model_store.store

    def replace_base() -> None:
        store.set_setting("base_model", base_model.IMPORTED)
        models.save(store, "base", data)
        base_model.Changes().save(store)

    model_store.publish(lambda: on_import(store, data), replace_base, model_store.drop_ended_categories)


def on_import(store: Store, data: bytes) -> Draft:
    return drafts.build(
        store, label_pages.read_all(store, from_html=True), base_model.Changes(), serialization.load(data)
    )


def one_line(description: str) -> str:
    line = " ".join(description.split())
    if len(line) > _MAX_DESCRIPTION or not line.isprintable():
        raise UsageError(f"a description is one printable line of at most {_MAX_DESCRIPTION} characters")
    return line


def describe(store: Store, name: str, description: str) -> None:
    with store.transaction():
        models.save_note(store, name, one_line(description))


def pin_alpha(model_store: ModelStore, alpha: float | None) -> None:
    if alpha is not None and not 0 <= alpha <= 1:
        raise UsageError(f"alpha must be between 0 and 1, not {alpha}")
    with model_store.store.transaction():
        model_store.store.set_setting("alpha", alpha)
        models.next_version(model_store.store)


def export_model(model_store: ModelStore, path: Path) -> None:
    if path.is_file() and not serialization.is_model_file(path):
        raise PageshapeError(f"{path} exists and is not a model; name another file")
    model_store.sync()
    model = model_store.draft.model()
    store, kinds = model_store.store, model.state.kinds
    descriptions, (terms, _) = models.descriptions(store), models.telling_terms(store)
    model.state.kinds = kinds | {
        name: replace(kinds.get(name, Kind()), description=line, terms=list(terms.get(name, {}).items()))
        for name, line in descriptions.items()
    }
    data = serialization.dump(model)
    with replacing(path) as draft:
        draft.write_bytes(data)


def read_model(path: Path) -> bytes:
    try:
        serialization.load(data := path.read_bytes())
    except OSError as error:
        raise PageshapeError(f"cannot read {path}: {error.strerror}") from None
    except (serialization.DamagedModelError, serialization.NewerModelError) as error:
        raise PageshapeError(f"{path}: {error}") from None
    return data
