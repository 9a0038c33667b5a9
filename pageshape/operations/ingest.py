"""An `ingest`: from its targets, through the readers and workers, to the writer."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

from pageshape.core import credentials
from pageshape.core.items import PageState
from pageshape.core.times import Clock
from pageshape.core.workers.pool import cores
from pageshape.errors import UsageError
from pageshape.operations import ingestion
from pageshape.operations.loading import prepare_all
from pageshape.pipeline import upkeep
from pageshape.pipeline.writer import PageWriter, Progress
from pageshape.readers import ordering
from pageshape.readers.spans import Planner, is_remote_archive
from pageshape.readers.targets import Target, expand, named_directly
from pageshape.records import Summary
from pageshape.store import archive_progress, deleted
from pageshape.store.connection import Store
from pageshape.teaching.model_store import ModelStore

_LONG_UPKEEP_SECONDS = 20.0


@dataclass(frozen=True)
class Options:
    adapt: bool
    keep_html: bool
    look: bool
    workers: int | None
    cluster: str | None


def ingest(
    targets: Sequence[Target],
    options: Options,
    store: Store | None,
    open_models: Callable[[], ModelStore],
    clock: Clock,
    progress: Progress | None,
) -> Summary:
    """Read the targets and store their pages.

    `store` is the database if there is one yet. `open_models` makes it if not.
    """
    upkeep_options = upkeep.Options()
    if options.workers == 1:
        upkeep_options = upkeep.Options(worker_after=None)
    elif cores() <= 2 and not options.cluster:  # reading keeps both busy, so another process gains little
        upkeep_options = upkeep.Options(worker_after=_LONG_UPKEEP_SECONDS)

    def open_writer(summary: Summary) -> PageWriter:
        return PageWriter(
            open_models(),
            adapt=options.adapt,
            keep_html=options.keep_html,
            summary=summary,
            upkeep_options=upkeep_options,
        )

    if store and deleted.has_any(store):
        with store.transaction():
            deleted.readmit(store, *named_directly(targets))
    planner = Planner(
        archive_progress.read(store) if store else {}, bool(options.cluster) and not options.look
    )
    remote = [one for one in targets if is_remote_archive(os.fspath(one))]
    local = expand([one for one in targets if one not in remote], planner)
    unread = chain(ordering.by_date(local, store.path.parent if store else None), expand(remote, planner))
    items = prepare_all(unread, store, options.workers, options.cluster, open_models)
    if options.look:
        from pageshape.operations.look import ingest_and_look

        if remote:
            name = credentials.public_name(os.fspath(remote[0]))
            raise UsageError(f"pages are drawn from an archive on this machine; download {name} first")
        settings = {"workers": options.workers, "cluster": options.cluster, "keep_html": options.keep_html}
        return ingest_and_look(items, open_writer, lambda: open_models().store, clock, settings, progress)
    summary = ingestion.ingest(items, open_writer, progress, Summary())
    summary.resumed = planner.resumed
    if shells := summary.skipped.get(PageState.NEEDS_JAVASCRIPT):
        summary.notes.append(f"Scripts must run to show {shells:,} of these pages: crawl them with --render.")
    return summary
