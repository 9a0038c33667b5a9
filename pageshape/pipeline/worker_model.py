"""Keeping the workers' copy of the model up to date.

The copy is only ever a shortcut: the writer scores any page that was not scored by the model in use.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from pageshape.core.workers.pool import Step, WorkerPool
from pageshape.pipeline.prepare import Record, Scorer

if TYPE_CHECKING:  # a worker imports the learner only when it is sent one
    from pageshape.teaching.model_store import ModelStore


class WorkerModel:
    """Sends the model to a pool whenever many records have come back without its scores. So a short run never does.

    Parameters
    ----------
    apply
        Puts the record in one of the pool's results through a `Scorer`.
    send_after
        Records that the writer has to score itself: at the start, after a label, or as a worker joins a cluster.
        Sending a model costs about as much as scoring this many.
    """

    def __init__(
        self,
        model_store: ModelStore,
        pool: WorkerPool,
        apply: Callable[[Scorer, Any], Any] = operator.call,
        send_after: int = 200,
    ) -> None:
        self._model_store, self._pool, self._apply = model_store, pool, apply
        self._send_after, self._unscored = send_after, 0
        self._sent: tuple[int | None, Step] | None = None  # with its model's version
        model_store.sync()

    def note(self, record: Record) -> None:
        """Take note of a record that has come back from the pool."""
        model, version = self._model_store.model, self._model_store.version
        self._unscored += bool(record.content and model.categories and record.content.scored_by != version)
        if self._unscored >= self._send_after:
            if self._sent is None or self._sent[0] != version:
                self._sent = version, partial(self._apply, Scorer(model, version))
            self._unscored = 0
            self._pool.set_step(self._sent[1])
