"""Classifying in the workers, with a copy of the writer's model.

The copy is only ever a shortcut: the writer classifies any page that was not scored by the model in use.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pageshape.core.items import PageItem
from pageshape.core.workers.pool import Step, WorkerPool

if TYPE_CHECKING:  # workers import this file, and most never need the learner
    from pageshape.classifier.learner import PageClassifier
    from pageshape.teaching.model_store import ModelStore

# Sending a model costs about as much as classifying this many pages. So a short run sends none, and nor
# does one whose model someone keeps changing.
WORTH_SENDING = 2000


@dataclass(frozen=True, eq=False)
class Scorer:
    """What a worker is sent."""

    model: PageClassifier
    version: int | None

    def __call__(self, item: PageItem) -> PageItem:
        if item.example is None or not self.model.categories:
            return item
        return replace(item, scores=self.model.score_one(item.example), scored_by=self.version)


class WorkerModel:
    """Watches the items that come back from a pool, to tell when its workers should have another model.

    Parameters
    ----------
    model_store
        Gives the writer's, if there is one yet.
    apply
        Puts the item in one of the pool's results through a `Scorer`.
    """

    def __init__(
        self,
        model_store: Callable[[], ModelStore | None],
        pool: WorkerPool,
        apply: Callable[[Scorer, Any], Any] = operator.call,
    ) -> None:
        self._model_store, self._pool, self._apply = model_store, pool, apply
        self._version: int | None = None
        self._sent: Step | None = None
        self._unscored = 0

    def note(self, item: PageItem) -> None:
        if item.example is None or (model_store := self._model_store()) is None:
            return
        if model_store.version != self._version:
            self._version, self._sent, self._unscored = model_store.version, None, 0
            self._pool.set_step(None)
        self._unscored += item.scored_by != self._version
        if self._unscored >= WORTH_SENDING:  # and again later, for workers that have joined a cluster
            self._sent = self._sent or partial(self._apply, Scorer(model_store.model, self._version))
            self._unscored = 0
            self._pool.set_step(self._sent)
