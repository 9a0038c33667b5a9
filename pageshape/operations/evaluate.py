"""Measuring on the user's own labelled pages. No database is read or written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pageshape.classifier.evaluation import LabelledPage, cross_validate
from pageshape.classifier.learner import check_method
from pageshape.errors import UsageError
from pageshape.operations.loading import read_all
from pageshape.readers.formats.manifests import read_manifest
from pageshape.readers.reading import Purpose
from pageshape.readers.targets import Target
from pageshape.records import Evaluation, NeighbourScore
from pageshape.similarity.neighbours import NeighbourTest
from pageshape.similarity.sources import SOURCES
from pageshape.teaching.labelling import labelled_items

METHODS = ("default", "tfda", "papers")


def evaluate(
    manifest: Target,
    *,
    methods: Sequence[str] = METHODS,
    folds: int = 5,
    passes: int = 3,
    hide_url: bool = False,
    progress: Callable[[str], None] | None = None,
) -> list[Evaluation]:
    """Cross-validate from an empty model, holding out whole sites. One result a method.

    Parameters
    ----------
    manifest
        A CSV file of pages, with a `label` column.
    methods
        Any of `default`, `structure`, `content`, `tfda` and `papers`.
    folds
        The number of groups of sites.
    passes
        Over the training pages. 1 is purely online.
    hide_url
        Keep the URL from the model.
    progress
        Called with a line of text as the work goes on.
    """
    for method in methods:
        check_method(method)
    if folds < 2 or passes < 1:
        raise UsageError("evaluation needs at least 2 folds and 1 pass")
    say = progress or (lambda text: None)
    read = read_all(read_manifest(Path(manifest), need_labels=True), Purpose.CLASSIFY)
    items, _ = labelled_items(read, progress=lambda summary: say(f"read {summary.total:,} pages"))
    pages = [
        LabelledPage(item.example.without_url() if hide_url else item.example, item.label, item.site)
        for item in items
        if item.example
    ]
    return cross_validate(pages, list(dict.fromkeys(methods)), folds, passes, say)


def neighbour_test(
    manifest: Target, *, mixes: Sequence[Mapping[str, float]] = (), neighbours: int = 5
) -> list[NeighbourScore]:
    """How many of each page's nearest neighbours share its label.

    Parameters
    ----------
    manifest
        A CSV file of pages, whose `label` is the query that each is relevant to.
    mixes
        Weights by source, such as `{"content": 0.8, "title": 0.2}`. By default, each source alone.
    neighbours
        How many are looked at for each page.
    """
    if neighbours < 1:
        raise UsageError("the test needs at least 1 neighbour")
    items, _ = labelled_items(read_all(read_manifest(Path(manifest), need_labels=True), Purpose.COMPARE))
    pages = [item.features for item in items if item.features]
    test = NeighbourTest(pages, [item.label for item in items], neighbours)
    return [test.score(weights) for weights in mixes or [{source: 1} for source in SOURCES]]
