"""Bringing stored pages up to date with the model, their sites and their templates' verdicts, from stored features."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from operator import attrgetter

from pageshape.classifier import sites
from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.pooling import Taught, Verdict, folder_of
from pageshape.classifier.prediction import Prediction
from pageshape.core.items import PageState
from pageshape.core.times import to_iso
from pageshape.drift.detectors import new_layout
from pageshape.records import Move
from pageshape.store import labels, models, observations, pages, site_samples, verdicts
from pageshape.store.connection import Store
from pageshape.store.labels import StoredLabel
from pageshape.store.pages import Assignment, StoredPage
from pageshape.teaching.assigning import Assigner
from pageshape.teaching.model_store import ModelStore
from pageshape.teaching.stored_pages import StoredSite, evidence_for, is_as_read, predict

BATCH = 100  # pages in a transaction
_VOTERS_AT_ONCE = 100
_CLASSIFIED_FROM = attrgetter("url", "digest", "state", "model_version", "site_size")
_LABELS_WEIGHED = 5  # the latest of each category in a template
_TEMPLATES_AT_ONCE = 25
# A site's pages are read again once its size has changed by this factor: at rest, and while pages stream in.
_SITE_CHANGE, _SITE_CHANGE_IN_STREAM = 1.04, 2.0
_LEAST_DUE_IN_STREAM = 60  # pages of a site, for which it is worth reading its sample
_RENEWED = 0.5  # the share of a template's pages; with less news it is left to upkeep


class Moves:
    """A tally of the stored pages that change category. One that moves twice counts once."""

    def __init__(self) -> None:
        self.by_page: dict[int, Move] = {}

    def note(self, page: StoredPage, category: str | None) -> None:
        self.add({int(page.id): Move(page.site, page.category, category, 1, page.url)})

    def add(self, later: Mapping[int, Move]) -> None:
        for page, move in later.items():
            self.by_page[page] = replace(move, old=self.by_page.get(page, move).old)

    def counted(self) -> list[Move]:
        """Return them by site and categories, the largest first."""
        found: dict[tuple[str, str | None, str | None], list[str]] = {}
        for move in self.by_page.values():
            if move.old != move.new:
                found.setdefault((move.site, move.old, move.new), []).append(move.example)
        moves = [Move(*step, len(urls), max(urls)) for step, urls in found.items()]
        return sorted(moves, key=lambda move: (-move.pages, move.example))


class Reclassifier:
    """Classifies outside the write lock, and saves in short transactions. `moves` tallies what it has moved."""

    def __init__(self, model_store: ModelStore, moves: Moves | None = None, batch: int | None = None) -> None:
        self._model_store, self._store, self._batch = model_store, model_store.store, batch or BATCH
        self.moves = Moves() if moves is None else moves

    def run(
        self,
        limit: int | None = None,
        progress: Callable[[int], None] | None = None,
        first: Iterable[int] = (),
    ) -> int:
        """Take the steps of `first`, and then bring the other pages up to date. Returns how many were done.

        It stops once that is `limit` or more.
        """
        done = 0
        for count in chain(first, self.steps(models.oldest_valid_version)) if limit != 0 else ():
            done += count
            if progress:
                progress(done)
            if (
                limit is not None
                and done >= limit
                and count
                and not observations.is_reclassified(self._store)
            ):
                break
        return done

    def steps(self, version: Callable[[Store], int] = models.version) -> Iterator[int]:
        """Do all pages from before a version, then their sites and templates. Yields each transaction's pages."""
        has_read_sites = False
        while True:
            self._model_store.sync()
            if outdated := pages.outdated(self._store, version(self._store), self._batch):
                has_read_sites = False
                yield self._renew(list(pages.by_ids(self._store, outdated).values()))
            elif not has_read_sites:
                has_read_sites = True
                yield from self._read_sites(None, _SITE_CHANGE, 1)
            elif due := verdicts.due(self._store, _RENEWED):
                self._pool(due[:_TEMPLATES_AT_ONCE])
                yield 0
            else:
                new_layout.end_taught(self._store, to_iso(self._store.clock()))
                return

    def steps_over(self, ids: Iterable[int]) -> Iterator[int]:
        """Reclassify these pages, yielding the count of each transaction."""
        rest = iter(ids)
        while part := list(islice(rest, self._batch)):
            self._model_store.sync()
            rows = pages.by_ids(self._store, part).values()
            yield self._renew([row for row in rows if row.model_version != self._model_store.version])

    def steps_by_verdict(self, template: int) -> Iterator[int]:
        """Reclassify those of a template's pages that its verdict moves, going by their stored evidence."""
        self._model_store.sync()
        after = 0
        while rows := verdicts.some_voters(self._store, template, after, _VOTERS_AT_ONCE):
            assigner, after = self._model_store.assigner(), rows[-1].id
            verdict = assigner.verdict(template)
            decided = ((row, assigner.decide(verdict, json.loads(row.evidence), row)[0]) for row in rows)
            yield from self.steps_over([row.id for row, new in decided if new != row.category])
            yield 0

    def reassign(self, rows: Sequence[StoredPage]) -> None:
        """Bring these few pages and their templates' verdicts up to their new labels. Needs a transaction."""
        store, assigner = self._store, self._model_store.assigner()
        real = list({row.id: row for row in rows if row.state == PageState.OK}.values())
        self._save(self._assignments(assigner, real))
        for template in {row.template for row in real if row.template}:
            verdict = _with_labels(self._model_store, assigner, template, assigner.verdict(template))
            verdicts.save(store, template, vars(verdict))
            verdicts.touch(store, [(template, True)])

    def due_sites(self) -> list[str]:
        """Return the sites that `read_sites` has work on."""
        return list(site_samples.due_sites(self._store, None, sites.LEAST_PAGES, _SITE_CHANGE))

    def read_sites(self, among: Collection[str] | None, in_stream: bool = False) -> None:
        """Classify the close calls of these sites, or with None of all, within what is known of each site now."""
        change, least = (_SITE_CHANGE_IN_STREAM, _LEAST_DUE_IN_STREAM) if in_stream else (_SITE_CHANGE, 1)
        for _ in self._read_sites(among, change, least):
            pass

    def _read_sites(self, among: Collection[str] | None, change: float, least: int) -> Iterator[int]:
        """Yields after each transaction, which may hold several small sites."""
        store, assigner, found = self._store, None, dict[StoredPage, Assignment]()
        for name, size in site_samples.due_sites(store, among, sites.LEAST_PAGES, change).items():
            if len(due := site_samples.due_pages(store, name, size, change)) < least:
                continue
            if assigner is None:
                self._model_store.sync()
                assigner = self._model_store.assigner()
            site = StoredSite(assigner.model, store, name)
            for start in range(0, len(due), self._batch):
                rows = [
                    row
                    for row in pages.by_ids(store, due[start : start + self._batch]).values()
                    if row.category
                ]
                given = labels.among(store, [row.url for row in rows])
                for row in rows:
                    prediction, packed = site.read(row)
                    assignment = _assignment(assigner, row, prediction, given.get(row.url))
                    found[row] = replace(assignment, site_scores=packed, site_size=size)
                if len(found) >= self._batch:
                    self._save_with_news(found)
                    found = {}
                    yield 0
                    if self._model_store.version != assigner.version:
                        return
        if found:
            self._save_with_news(found)

    def pool(self, share: float = 0.0) -> None:
        """Renew the verdicts of the templates where at least `share` of the pages are news, and correct those."""
        self.pool_templates(verdicts.due(self._store, share))

    def pool_templates(self, due: Sequence[int]) -> None:
        """Renew the verdicts of those of these templates that have any news."""
        if due:
            self._model_store.sync()
        for start in range(0, len(due), _TEMPLATES_AT_ONCE):
            self._pool(due[start : start + _TEMPLATES_AT_ONCE])

    def _pool(self, templates: Sequence[int]) -> None:
        """Renew verdicts and correct pages. The verdicts are saved last, so a kill leaves the templates due."""
        store, version, assigner = self._store, self._model_store.version, self._model_store.assigner()
        wrong = []
        with store.snapshot():
            news, oldest = verdicts.news(store, templates), models.oldest_valid_version(store)
            for template in news:
                current = (
                    row for row in verdicts.voters(store, template) if (row.model_version or 0) >= oldest
                )
                voters = [(row, json.loads(row.evidence)) for row in current]
                pooled = Verdict.of(own for row, own in voters if row.pools)
                verdict = assigner.adopt(
                    template, _with_labels(self._model_store, assigner, template, pooled)
                )
                wrong += [
                    row.id
                    for row, own in voters
                    if assigner.decide(verdict, own, row) != (row.category, row.confidence)
                ]
        for start in range(0, len(wrong), self._batch):
            rows = list(pages.by_ids(store, wrong[start : start + self._batch]).values())
            self._save_if_current(self._assignments(assigner, rows))
        with store.transaction():
            for template, covered in news.items() if models.version(store) == version else ():
                verdicts.save(store, template, vars(assigner.verdict(template)), covered)

    def _renew(self, rows: Sequence[StoredPage]) -> int:
        return self._save_with_news(self._assignments(self._model_store.assigner(), rows))

    def _save_with_news(self, assignments: Mapping[StoredPage, Assignment]) -> int:
        """Save these, and note that their templates have news. Returns how many were still current."""
        with self._store.transaction():
            saved = self._save_if_current(assignments)
            verdicts.touch(self._store, [(row.template, False) for row in saved])
        return len(saved)

    def _assignments(self, assigner: Assigner, rows: Sequence[StoredPage]) -> dict[StoredPage, Assignment]:
        found, given = {}, labels.among(self._store, [row.url for row in rows])
        for row in rows:
            prediction = predict(assigner.model, self._store, row)
            found[row] = _assignment(assigner, row, prediction, given.get(row.url))
            if prediction and is_as_read(assigner.model, row, prediction):
                found[row] = replace(found[row], site_scores=row.site_scores, site_size=row.site_size)
        return found

    def _save_if_current(self, assignments: Mapping[StoredPage, Assignment]) -> Collection[StoredPage]:
        """Save those whose page nobody has fetched, reclassified or deleted meanwhile, and return these pages."""
        with self._store.transaction():
            if models.version(self._store) != self._model_store.version:
                return ()
            now = pages.by_ids(self._store, [row.id for row in assignments])
            current = {
                now[row.id]: assignment
                for row, assignment in assignments.items()
                if row.id in now and _CLASSIFIED_FROM(now[row.id]) == _CLASSIFIED_FROM(row)
            }
            self._save(current)
        return current.keys()

    def _save(self, assignments: Mapping[StoredPage, Assignment]) -> None:
        pages.assign(self._store, {row.id: assignment for row, assignment in assignments.items()})
        for row, assignment in assignments.items():
            observations.relabel(self._store, row, assignment)
            if row.category != assignment.category:
                labels.note_move(self._store, row, assignment.category, self._model_store.version)
                self.moves.note(row, assignment.category)


def _assignment(
    assigner: Assigner, row: StoredPage, prediction: Prediction | None, label: StoredLabel | None
) -> Assignment:
    if prediction is None:
        return Assignment(model_version=assigner.version, pools=row.pools)
    return assigner.assign(
        row.url, prediction, label.category if label else None, assigner.verdict(row.template), row.pools, row
    )


def _with_labels(model_store: ModelStore, assigner: Assigner, template: int, verdict: Verdict) -> Verdict:
    store = model_store.store
    found = [
        (label, row) for row in verdicts.labelled(store, template) if (label := labels.of(store, row.url))
    ]
    found.sort(key=lambda pair: pair[0].id)
    listed = [(label.category, label.reach, row) for label, row in found]
    return verdict.with_labels(taught_by(model_store.draft.trained, store, listed), assigner.kinds)


def taught_by(
    untaught: PageClassifier, store: Store, found: Sequence[tuple[str, str, StoredPage]]
) -> list[Taught]:
    """Return what a template's labels teach. `found` has each one's category, reach and page, oldest first."""
    taught, counts = [], Counter[str]()
    for category, extent, row in reversed(found):
        counts[category] += extent == "similar"
        if extent == "template" or (extent == "similar" and counts[category] <= _LABELS_WEIGHED):
            before = evidence_for(untaught, store, row)
            taught.append(Taught(category, before, extent == "template", folder_of(row.url)))
    return taught
