"""Measuring on the user's own labelled pages. No database is read or written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from pageshape import classifying
from pageshape.classifier import evaluation
from pageshape.errors import UsageError
from pageshape.pipeline.extraction import Purpose
from pageshape.readers.targets import Target
from pageshape.records import Evaluation, NeighbourScore, Summary
from pageshape.similarity.neighbours import NeighbourTest
from pageshape.similarity.sources import SOURCES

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
    """Cross-validate from an empty model, holding out whole sites. One result a method."""
    classifying.check_methods(methods)
    if folds < 2 or passes < 1:
        raise UsageError("evaluation needs at least 2 folds and 1 pass")
    say = progress or (lambda text: None)

    def reading(summary: Summary) -> None:
        say(f"read {summary.total:,} pages")

    lessons, _ = classifying.lessons(
        classifying.labelled_items(manifest), None, progress=reading, purpose=Purpose.CLASSIFY
    )
    pages = [
        evaluation.LabelledPage(c.example.without_url() if hide_url else c.example, label, c.site)
        for c, label in lessons
        if c.example
    ]
    return evaluation.cross_validate(pages, list(dict.fromkeys(methods)), folds, passes, say)


def neighbour_test(
    manifest: Target, *, mixes: Sequence[Mapping[str, float]] = (), neighbours: int = 5
) -> list[NeighbourScore]:
    """How many of each page's nearest neighbours share its label, by each source or each mix."""
    if neighbours < 1:
        raise UsageError("the test needs at least 1 neighbour")
    lessons, _ = classifying.lessons(classifying.labelled_items(manifest), None, purpose=Purpose.STORE)
    pages = [page for capture, _ in lessons if (page := capture.features())]
    test = NeighbourTest(pages, [label for _, label in lessons], neighbours)
    return [test.score(weights) for weights in mixes or [{source: 1} for source in SOURCES]]
