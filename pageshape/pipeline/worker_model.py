"""Keeping the workers' copy of the model up to date.

The copy is only ever a shortcut: the writer scores any page that was not scored by the model in use.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from pageshape.core.workers.pool import WorkerPool
from pageshape.pipeline.prepare import Record, Scorer

if TYPE_CHECKING:  # a worker imports the learner only when it is sent one
    from pageshape.teaching.model_store import ModelStore


class WorkerModel:
    """Sends the model to a pool at once, and again when too many records come back without its scores.

    Parameters
    ----------
    apply
        Puts the record in one of the pool's results through a `Scorer`.
    resend_after
        Records that the writer has to score itself, after a label or because a worker has joined a cluster.
        Sending a model costs about as much as scoring this many.
    """

    def __init__(
        self,
        model_store: ModelStore,
        pool: WorkerPool,
        apply: Callable[[Scorer, Any], Any] = operator.call,
        resend_after: int = 200,
    ) -> None:
        self._model_store, self._pool, self._apply = model_store, pool, apply
        self._resend_after, self._unscored = resend_after, 0
        self._scorer = Scorer(model_store.sync(), model_store.version)
        self._step = partial(apply, self._scorer)
        pool.set_step(self._step)

    def note(self, record: Record) -> None:
        """Take note of a record that has come back from the pool."""
        model, version = self._model_store.model, self._model_store.version
        self._unscored += bool(record.content and model.categories and record.content.scored_by != version)
        if self._unscored >= self._resend_after:
            if version != self._scorer.version:
                self._scorer = Scorer(model, version)
                self._step = partial(self._apply, self._scorer)
            self._unscored = 0
            self._pool.set_step(self._step)
