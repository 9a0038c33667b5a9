"""Changing the model on the user's word, and bringing stored pages up to date with it."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from pageshape.classifier import serialization
from pageshape.classifier.vectors import to_example
from pageshape.errors import PageshapeError, UsageError
from pageshape.features.page import PageFeatures
from pageshape.pipeline.extraction import Capture
from pageshape.pipeline.model_store import FEW_LABELS, Keeper
from pageshape.store import models, observations, pages
from pageshape.store.connection import Row
from pageshape.times import to_iso

log = logging.getLogger("pageshape")
_BATCH = 200


def category_name(text: str) -> str:
    name = models.plain_name(text)
    if not 0 < len(name) <= 60 or not name.isprintable():
        raise UsageError(f"a category needs a printable name of 1 to 60 characters, not {text!r}")
    return name


def teach(keeper: Keeper, lessons: Sequence[tuple[Capture, str]], forgotten: Sequence[str] = ()) -> None:
    """Add, change and take back labels. The model is built first, so a crawl is not held up."""
    store = keeper.store
    new = {c.source.url: (c.example, category) for c, category in lessons if c.example}
    while True:
        model = keeper.sync()
        version, keeper.version = keeper.version, 0  # `model` is about to differ from the saved one
        only_adds = not forgotten and not any(models.label_of(store, url) for url in new)
        if only_adds and len(new) <= FEW_LABELS // 10 and models.count_labels(store) > FEW_LABELS:
            for example, category in new.values():
                model.learn_one(example, category)
                model._insist(example, category)
        else:
            kept = {u: v for u, v in keeper.labelled().items() if u not in new and u not in forgotten}
            model = keeper.build((kept | new).values())
        with store.transaction():
            if models.version(store) != version:
                continue
            for url in forgotten:
                models.delete_label(store, url)
            for capture, category in lessons:
                if capture.shape:
                    url, now = capture.source.url, to_iso(keeper.clock())
                    features = capture.shape.features
                    models.save_label(store, url, category, now, capture.digest, features, capture.html)
            keeper.publish(model)
            _reassign(keeper, [row for url in (*new, *forgotten) if (row := pages.final(store, url))])
            return


def rename(keeper: Keeper, old: str, new: str | None, merge: bool = False) -> None:
    """Rename a category, merge it into another, or with None remove it and its labels."""
    store = keeper.store
    with store.transaction():
        keeper.sync()
        known = models.names(store)
        for name in (old, *([new] if merge and new else [])):
            if name not in known:
                raise PageshapeError(f"no category named {name!r}; there are: {', '.join(known)}")
        if old == new or (new in known and not merge):
            raise PageshapeError(f"{new!r} exists already; to join two categories, merge them")
        base, adapted = keeper.base(), dict(keeper.model._adapted)
        if old in base._labelled:
            base._rename(old, new)
            models.save(store, "base", serialization.dump(base))
        models.rename(store, old, new)
        observations.rename_category(store, old, new)
        keeper.publish(keeper.build(keeper.labelled().values(), base))
        if new and old in adapted:
            keeper.set_adapted(new, adapted[new] + adapted[old] if new in adapted else adapted[old])


def rebuild(keeper: Keeper, base: bytes | None = None) -> None:
    """Build the model again from the labels' HTML, on a new base model if one is given."""
    with keeper.store.transaction():
        if base is not None:
            models.save(keeper.store, "base", base)
        keeper.publish(keeper.build(keeper.labelled(fresh=True).values()))


def pin_alpha(keeper: Keeper, alpha: float | None) -> None:
    if alpha is not None and not 0 <= alpha <= 1:
        raise UsageError(f"alpha must be between 0 and 1, not {alpha}")
    with keeper.store.transaction():
        keeper.store.set_setting("alpha", alpha)
        models.next_version(keeper.store)


def reclassify(
    keeper: Keeper, limit: int | None = None, progress: Callable[[int], None] | None = None
) -> int:
    """Classify again, from stored features, the pages that an older model assigned."""
    done = 0
    while limit is None or done < limit:
        if not pages.outdated(keeper.store, models.version(keeper.store), 1):
            break
        with keeper.store.transaction():
            keeper.sync()
            rows = pages.outdated(keeper.store, keeper.version, _BATCH)
            _reassign(keeper, rows)
        done += len(rows)
        if progress:
            progress(done)
    return done


def _reassign(keeper: Keeper, rows: Sequence[Row]) -> None:
    store = keeper.store
    before = {row["id"]: row for row in rows if row["state"] == "ok"}
    for stored in list(pages.features(store, before)):
        label = models.label_of(store, stored["url"])
        try:
            example = to_example(PageFeatures.from_bytes(stored["url"], stored["data"]))
            assignment = keeper.assign(example, label["category"] if label else None)
        except ValueError:
            log.warning("%s: its stored features are damaged; fetch it again", stored["url"])
            assignment = pages.Assignment(model_version=keeper.version)
        pages.assign(store, stored["id"], assignment)
        observations.relabel(store, before[stored["id"]], assignment)


def export_model(keeper: Keeper, path: Path) -> None:
    if path.exists() and not serialization.is_model_file(path):
        raise PageshapeError(f"{path} exists and is not a model; name another file")
    try:
        path.write_bytes(serialization.dump(keeper.sync()))
    except OSError as error:
        raise PageshapeError(f"cannot write {path}: {error.strerror}") from None


def read_model(path: Path) -> bytes:
    try:
        serialization.load(data := path.read_bytes())
    except OSError as error:
        raise PageshapeError(f"cannot read {path}: {error.strerror}") from None
    except serialization.DamagedModelError as error:
        raise PageshapeError(f"{path}: {error}") from None
    return data
