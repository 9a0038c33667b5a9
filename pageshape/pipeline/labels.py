"""Changing the model on the user's word, and bringing stored pages up to date with it."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pageshape import urls
from pageshape.classifier import serialization
from pageshape.classifier.vectors import to_example
from pageshape.errors import PageshapeError, UsageError
from pageshape.features.page import PageFeatures
from pageshape.items import PageItem
from pageshape.pipeline.extraction import label_html
from pageshape.pipeline.model_store import FEW_LABELS, ModelStore
from pageshape.readers.files import load
from pageshape.records import Summary
from pageshape.store import models, observations, pages
from pageshape.store.connection import Row, Store
from pageshape.times import to_iso

log = logging.getLogger("pageshape")
_BATCH = 200


def category_name(text: str) -> str:
    name = models.plain_name(text)
    if not 0 < len(name) <= 60 or not name.isprintable():
        raise UsageError(f"a category needs a printable name of 1 to 60 characters, not {text!r}")
    return name


def labelled_items(
    items: Iterable[PageItem], category: str | None = None, progress: Callable[[Summary], None] | None = None
) -> tuple[list[PageItem], Summary]:
    """The real pages among these, each labelled `category` or else with its own label."""
    found, summary = [], Summary()
    for item in items:
        if item.example is None:
            item.report_skipped(summary)
        else:
            try:
                name = category or category_name(item.label)
            except UsageError as error:
                log.warning("skipped %s: %s", item.name, error if item.label else "no label")
                summary.skipped["unlabelled"] = summary.skipped.get("unlabelled", 0) + 1
            else:
                found.append(replace(item, label=name))
                summary.pages += 1
                summary.categories[name] = summary.categories.get(name, 0) + 1
        if progress:
            progress(summary)
    if not found:
        raise PageshapeError("no page with a label could be read")
    return found, summary


def labelled_urls(store: Store, items: Iterable[PageItem]) -> list[str]:
    """The labels that these unread items name. Nothing is fetched, and a file may be gone."""
    found = []
    for item in items:
        if not models.label_of(store, item.url):
            item = load(item)  # a file may name its own URL
        stored = pages.final(store, item.url)
        spellings = (
            item.url,
            urls.normalize(item.url),
            stored and stored["url"],
            Path(os.path.abspath(item.url)).as_uri(),
        )
        if label := next(filter(None, (models.label_of(store, url) for url in spellings if url)), None):
            found.append(label["url"])
        else:
            log.warning("skipped %s: it has no label", item.name)
    return list(dict.fromkeys(found))


def teach(model_store: ModelStore, items: Sequence[PageItem], forgotten: Sequence[str] = ()) -> None:
    """Add, change and take back labels. The model is built first, so a crawl is not held up."""
    store = model_store.store
    new = {item.url: (item.example, item.label) for item in items if item.example}
    while True:
        model = model_store.sync()
        version, model_store.version = model_store.version, 0  # `model` is about to differ from the saved one
        only_adds = not forgotten and not any(models.label_of(store, url) for url in new)
        if only_adds and len(new) <= FEW_LABELS // 10 and models.count_labels(store) > FEW_LABELS:
            for example, category in new.values():
                model.learn_one(example, category)
                model.fit_until_correct(example, category)
        else:
            kept = {u: v for u, v in model_store.labelled().items() if u not in new and u not in forgotten}
            model = model_store.build((kept | new).values())
        with store.transaction():
            if models.version(store) != version:
                continue
            for url in forgotten:
                models.delete_label(store, url)
            for item in items:
                now, html = to_iso(model_store.clock()), label_html(item) if item.html else None
                models.save_label(store, item.url, item.label, now, item.digest, item.packed_features, html)
            model_store.publish(model)
            _reassign(model_store, [row for url in (*new, *forgotten) if (row := pages.final(store, url))])
            return


def rename(model_store: ModelStore, old: str, new: str | None, merge: bool = False) -> None:
    """Rename a category, merge it into another, or with None remove it and its labels."""
    store = model_store.store
    with store.transaction():
        model_store.sync()
        known = models.names(store)
        for name in (old, *([new] if merge and new else [])):
            if name not in known:
                raise PageshapeError(f"no category named {name!r}; there are: {', '.join(known)}")
        if old == new or (new in known and not merge):
            raise PageshapeError(f"{new!r} exists already; to join two categories, merge them")
        base, adapted = model_store.base(), dict(model_store.model.state.adapted)
        if old in base.categories:
            base.rename_category(old, new)
            models.save(store, "base", serialization.dump(base))
        models.rename(store, old, new)
        observations.rename_category(store, old, new)
        model_store.publish(model_store.build(model_store.labelled().values(), base))
        if new and old in adapted:
            model_store.set_adapted(new, adapted[new] + adapted[old] if new in adapted else adapted[old])


def rebuild(model_store: ModelStore, base: bytes | None = None) -> None:
    """Build the model again from the labels' HTML, on a new base model if one is given."""
    with model_store.store.transaction():
        if base is not None:
            models.save(model_store.store, "base", base)
        model_store.publish(model_store.build(model_store.labelled(fresh=True).values()))


def pin_alpha(model_store: ModelStore, alpha: float | None) -> None:
    if alpha is not None and not 0 <= alpha <= 1:
        raise UsageError(f"alpha must be between 0 and 1, not {alpha}")
    with model_store.store.transaction():
        model_store.store.set_setting("alpha", alpha)
        models.next_version(model_store.store)


def reclassify(
    model_store: ModelStore, limit: int | None = None, progress: Callable[[int], None] | None = None
) -> int:
    """Classify again, from stored features, the pages that an older model assigned."""
    done = 0
    while limit is None or done < limit:
        if not pages.outdated(model_store.store, models.version(model_store.store), 1):
            break
        with model_store.store.transaction():
            model_store.sync()
            rows = pages.outdated(model_store.store, model_store.version, _BATCH)
            _reassign(model_store, rows)
        done += len(rows)
        if progress:
            progress(done)
    return done


def _reassign(model_store: ModelStore, rows: Sequence[Row]) -> None:
    store = model_store.store
    before = {row["id"]: row for row in rows if row["state"] == "ok"}
    for stored in list(pages.features(store, before)):
        label = models.label_of(store, stored["url"])
        try:
            example = to_example(PageFeatures.from_bytes(stored["url"], stored["data"]))
            assignment = model_store.assign(example, label["category"] if label else None)
        except ValueError:
            log.warning("%s: its stored features are damaged; fetch it again", stored["url"])
            assignment = pages.Assignment(model_version=model_store.version)
        pages.assign(store, stored["id"], assignment)
        observations.relabel(store, before[stored["id"]], assignment)


def export_model(model_store: ModelStore, path: Path) -> None:
    if path.exists() and not serialization.is_model_file(path):
        raise PageshapeError(f"{path} exists and is not a model; name another file")
    try:
        path.write_bytes(serialization.dump(model_store.sync()))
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
