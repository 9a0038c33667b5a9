"""What the API does with TARGETs: read them, classify them, turn them into lessons."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pageshape import urls
from pageshape.classifier import explanation
from pageshape.classifier.learner import METHODS, PageClassifier
from pageshape.errors import PageshapeError, UsageError
from pageshape.loading import read_all
from pageshape.pipeline.extraction import Capture, Purpose
from pageshape.pipeline.labels import category_name
from pageshape.readers.formats.html import Item
from pageshape.readers.formats.manifests import read_manifest
from pageshape.readers.targets import Target, expand
from pageshape.records import Classification, Summary
from pageshape.store import models, pages
from pageshape.store.connection import Store

log = logging.getLogger("pageshape")


def check_methods(methods: Iterable[str]) -> None:
    for method in methods:
        if method not in METHODS:
            raise UsageError(f"no method named {method!r}; there are: {', '.join(METHODS)}")


def classify(
    model: PageClassifier, store: Store | None, targets: Iterable[Target], method: str, explain: bool
) -> Iterator[Classification]:
    check_methods([method])
    if not model.categories:
        raise PageshapeError("the model has no categories yet; teach it with `pageshape learn CATEGORY PAGE`")
    return (
        _classify(model, store, capture, method, explain)
        for capture in read_all(expand(targets), store, Purpose.STORE if explain else Purpose.CLASSIFY)
    )


def _classify(
    model: PageClassifier, store: Store | None, capture: Capture, method: str, explain: bool
) -> Classification:
    url, shape = capture.source.asked or capture.source.url, capture.shape
    if capture.example is None:
        capture.warn()
        return Classification(url, capture.state, detail=capture.detail)
    prediction = model.assess_one(capture.example, method)
    label = models.label_of(store, capture.source.url) if store and method == "default" else None
    labelled = label is not None and label["category"] in prediction.categories
    chosen = prediction.categories.index(label["category"]) if label and labelled else prediction.nearest
    lines = [f"You labelled this page {prediction.categories[chosen]}."] * labelled
    if explain and shape and (features := capture.features()):
        lines += explanation.explain(model, features, prediction, shape.text.words, method)
    return Classification(
        url,
        "ok",
        prediction.categories[chosen],
        1.0 if labelled else round(prediction.confidence, 4),
        prediction.unsure and not labelled,
        **prediction.parts(chosen),
        labelled=labelled,
        explanation="\n".join(lines) if explain else "",
    )


def labelled_items(manifest: Target) -> list[Item | Capture]:
    return read_manifest(Path(manifest), need_labels=True)


def lessons(
    items: Iterable[Item | Capture],
    store: Store | None,
    category: str | None = None,
    progress: Callable[[Summary], None] | None = None,
    purpose: Purpose = Purpose.TEACH,
) -> tuple[list[tuple[Capture, str]], Summary]:
    """The real pages among these, each with `category` or else its own label."""
    found, summary = [], Summary()
    for capture in read_all(items, store, purpose):
        try:
            name = (category or category_name(capture.source.label)) if capture.example else None
        except UsageError as error:
            capture, name = (
                Capture(capture.source, "unlabelled", str(error) if capture.source.label else "no label"),
                None,
            )
        if name:
            found.append((capture, name))
            summary.pages += 1
            summary.categories[name] = summary.categories.get(name, 0) + 1
        else:
            capture.skip(summary)
        if progress:
            progress(summary)
    if not found:
        raise PageshapeError("no page with a label could be read")
    return found, summary


def labelled_urls(store: Store, targets: Iterable[Target]) -> list[str]:
    """The labels that these targets name. Nothing is fetched, and a file may be gone."""
    found = []
    for item in expand(targets):
        source = item.source
        if isinstance(item, Item) and item.path and not models.label_of(store, source.url):
            source = next(read_all([item])).source  # the file may name its own URL
        stored = pages.final(store, source.url)
        spellings = (
            source.url,
            urls.normalize(source.url),
            stored and stored["url"],
            Path(os.path.abspath(source.url)).as_uri(),
        )
        label = next(filter(None, (models.label_of(store, url) for url in spellings if url)), None)
        if label:
            found.append(label["url"])
        else:
            log.warning("skipped %s: it has no label", source.name or source.url)
    return list(dict.fromkeys(found))
