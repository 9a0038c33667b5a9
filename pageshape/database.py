"""`Database`: one method for each thing that the command line does.

Methods import what they need, so that a search does not wait for Scrapy or the model to load.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pageshape import records
from pageshape.errors import NotFoundError, PageshapeError, UsageError
from pageshape.store import connection, events, frontier, models, pages, status, templates
from pageshape.store.connection import Store
from pageshape.times import Clock, parse_since, to_iso

if TYPE_CHECKING:
    from pageshape.pipeline.model_store import ModelStore

Target = str | os.PathLike[str]
Progress = Callable[[records.Summary], None]
_UPDATED_AT_ONCE = 20_000  # stored pages, after teaching; the rest wait for `reclassify` or a crawl


class Database:
    """A pageshape database. The first method that writes creates it, with the starter model.

    `path` defaults to `$PAGESHAPE_DB`, else `pageshape.db`. Use one instance in one thread at a time.
    """

    def __init__(self, path: Target | None = None, *, clock: Clock = time.time) -> None:
        self.path = connection.default_path(path)
        self._clock = clock
        self._opened: Store | None = None
        self._kept: ModelStore | None = None
        self._updated_at_once = _UPDATED_AT_ONCE

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._opened:
            self._opened.close()
        self._opened = self._kept = None

    @property
    def _store(self) -> Store:
        self._opened = self._opened or Store.open(self.path)
        return self._opened

    @property
    def _store_if_any(self) -> Store | None:
        return self._store if connection.exists(self.path) else None

    def _model_store(self, create: bool = False, empty: bool = False) -> ModelStore:
        from pageshape.pipeline.model_store import ModelStore, open_or_create

        if create and not self._opened:
            self._opened = open_or_create(self.path, self._clock, empty)
        self._kept = self._kept or ModelStore(self._store, self._clock)
        return self._kept

    def init(self, *, empty: bool = False) -> bool:
        """Create the database, without the starter model if `empty`. False if it was there."""
        if self._store_if_any:
            if empty and models.names(self._store):
                raise PageshapeError(f"{self.path} exists and has categories; name a new file with --db")
            return False
        self._model_store(create=True, empty=empty)
        return True

    def crawl(
        self,
        *seeds: str,
        config: Target | None = None,
        progress: Progress | None = None,
        stop: threading.Event | None = None,
        **settings: Any,
    ) -> records.Summary:
        """Crawl the seeds' sites, or resume. `settings` override the TOML file at `config`."""
        from pageshape.crawler import engine
        from pageshape.crawler.settings import make_settings, read_settings

        values = read_settings(Path(config)) if config else {}
        values |= {name: value for name, value in settings.items() if value is not None}
        checked = make_settings(values | {"seeds": [*make_settings(values).seeds, *seeds]})
        if not checked.seeds and not checked.watch and not self._store_if_any:
            raise UsageError("give at least one URL to crawl, as in `pageshape crawl https://example.com`")
        return engine.crawl(self._model_store(create=True), checked, progress, stop)

    def add_seeds(self, *seeds: str, scope: str = "site", depth: int | None = None) -> list[str]:
        """Queue seeds without crawling. A running crawl picks them up."""
        from pageshape.crawler.links.scope import add_seeds
        from pageshape.crawler.settings import make_settings

        make_settings({"scope": scope, "depth": depth})
        return [seed.url for seed in add_seeds(self._model_store(create=True).store, seeds, scope, depth)]

    def seeds(self) -> list[records.Seed]:
        return frontier.seeds(self._store)

    def remove_seed(self, seed: str) -> None:
        """Stop crawling from a seed. Its pages stay."""
        from pageshape import urls

        with self._store.transaction():
            if not frontier.remove_seed(self._store, urls.from_user(seed) or seed):
                raise PageshapeError(f"{seed} is not a seed; `pageshape seeds list` shows them")

    def ingest(
        self,
        *targets: Target,
        adapt: bool = True,
        workers: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> records.Summary:
        """Classify and store saved pages. Ingesting the same pages again changes nothing."""
        from pageshape.loading import read_all
        from pageshape.pipeline.ingestion import ingest
        from pageshape.readers.targets import expand

        captures = read_all(
            expand(targets, by_date=True), self._store_if_any, workers=workers, cluster=cluster
        )
        return ingest(lambda: self._model_store(create=True), captures, adapt, progress)

    def learn(self, category: str, *targets: Target, progress: Progress | None = None) -> records.Summary:
        """Teach or correct. A new name makes a new category."""
        from pageshape.pipeline.labels import category_name
        from pageshape.readers.targets import expand

        return self._teach(expand(targets), category_name(category), progress)

    def learn_from(self, manifest: Target, *, progress: Progress | None = None) -> records.Summary:
        """Teach every page of a manifest that has a `label`."""
        from pageshape.classifying import labelled_items

        return self._teach(labelled_items(manifest), None, progress)

    def _teach(self, items: Any, category: str | None, progress: Progress | None) -> records.Summary:
        from pageshape import classifying
        from pageshape.pipeline import labels

        lessons, summary = classifying.lessons(items, self._store_if_any, category, progress)
        self._model_store(create=True)
        self._change(labels.teach, lessons)
        return summary

    def _change(self, change: Callable[..., None], *arguments: Any) -> None:
        from pageshape.pipeline import labels

        try:
            change(self._model_store(), *arguments)
        except BaseException:
            self._kept = None  # the model in memory may be ahead of the database
            raise
        labels.reclassify(self._model_store(), self._updated_at_once)

    def _outdated(self) -> int:
        return pages.count_outdated(self._store, models.version(self._store))

    def forget(self, *targets: Target) -> int:
        """Take labels back, and return how many."""
        from pageshape.classifying import labelled_urls
        from pageshape.pipeline import labels

        if urls := labelled_urls(self._store, targets):
            self._change(labels.teach, [], urls)
        return len(urls)

    def rename_category(self, old: str, new: str, *, merge: bool = False) -> None:
        """With `merge`, `new` is an existing category that takes in `old`."""
        from pageshape.pipeline.labels import category_name, rename

        self._change(rename, category_name(old), category_name(new), merge)

    def remove_category(self, name: str) -> None:
        """Remove a category and its labels. Its pages go to their next nearest."""
        from pageshape.pipeline.labels import category_name, rename

        self._change(rename, category_name(name), None)

    def set_synonym(self, words: str, category: str | None) -> None:
        """Make `search` read these words as a category; None takes that back."""
        name = None if category is None else self.categories(category)[0].category
        if not any(map(str.isalnum, words)):
            raise UsageError("a synonym needs at least one word")
        models.save_synonym(self._store, " ".join(words.lower().split()), name)

    def reclassify(self, *, progress: Callable[[int], None] | None = None) -> int:
        """Bring every stored page up to date with the model, and return how many needed it."""
        from pageshape.pipeline import labels

        return labels.reclassify(self._model_store(), progress=progress)

    def suggest(self, *, limit: int = 10) -> list[records.Page]:
        """The pages most worth labelling: unsure, and unlike one another."""
        from pageshape.pipeline.suggestions import worth_labelling

        return worth_labelling(self._store, limit)

    def export_model(self, path: Target) -> None:
        from pageshape.pipeline import labels

        labels.export_model(self._model_store(), Path(path))

    def import_model(self, path: Target) -> None:
        """Start from an exported model in place of the starter. Your labels are applied on top."""
        from pageshape.pipeline import labels

        data = labels.read_model(Path(path))
        self._model_store(create=True, empty=True)
        self._change(labels.rebuild, data)

    def rebuild_model(self) -> None:
        from pageshape.pipeline import labels

        self._change(labels.rebuild)

    def pin_alpha(self, alpha: float | None) -> None:
        """Fix the weight of structure against content, from 0 to 1; None lets it be learned."""
        from pageshape.pipeline import labels

        self._model_store(create=True)
        self._change(labels.pin_alpha, alpha)

    def classify(
        self, *targets: Target, method: str = "default", explain: bool = False
    ) -> Iterator[records.Classification]:
        """Classify without storing, in input order. With no database the starter model is used."""
        from pageshape.classifier import serialization
        from pageshape.classifying import classify

        store = self._store_if_any
        model = self._model_store().sync() if store else serialization.load(serialization.starter_bytes())
        return classify(model, store, targets, method, explain)

    def categories(self, name: str | None = None) -> list[records.Category]:
        found = models.categories(self._store)
        named = [one for one in found if name is None or one.category == models.plain_name(name)]
        if name is not None and not named:
            raise NotFoundError(
                f"no category named {name!r}; there are: {', '.join(c.category for c in found) or 'none'}"
            )
        return named

    def category_distances(self) -> dict[str, dict[str, float]]:
        """The TFDA distance between every two categories."""
        from pageshape.classifier.profiles import distance_matrix

        return distance_matrix(self.categories())

    def search(self, words: str, *, sites: bool = False, limit: int = 20) -> records.Results:
        """Pages, or with `sites` whole sites, that fit a description; best first."""
        from pageshape.search import ranking

        return ranking.search(self._store, words, self._clock(), sites, max(limit, 0))

    def similar(
        self,
        target: Target,
        *,
        by: str = "layout",
        measure: str | None = None,
        query: str = "",
        weights: Mapping[str, float] | None = None,
        where: str = "",
        one_per_site: bool = False,
        limit: int = 10,
    ) -> list[records.Hit]:
        """The nearest stored pages. `measure` or `weights` replaces `by`; `where` is a search."""
        from pageshape.comparing import similar
        from pageshape.search import ranking
        from pageshape.similarity.nearest import criteria

        like = criteria(by, measure, weights, query)
        filters = ranking.filters(self._store, where, self._clock())
        return similar(self._store, target, like, filters, one_per_site, limit)

    def compare(
        self,
        first: Target,
        second: Target,
        *,
        measures: Sequence[str] = (),
        weights: Mapping[str, float] | None = None,
        query: str = "",
    ) -> list[records.Distance]:
        """Distances by the named measures, or by all. Either side may be `category:NAME`."""
        from pageshape.comparing import compare

        return compare(self, first, second, measures, weights, query)

    def templates(self, site: str | None = None) -> list[records.Template]:
        return templates.of_site(self._store, self._site_named(site))

    def site(self, name: str) -> records.SiteProfile:
        from pageshape.search.sites import profile

        return profile(self._store, self._site_named(name) or name)

    def _site_named(self, name: str | None) -> str | None:
        from pageshape.store.sites import named

        return None if name is None else named(self._store, name)

    def drift(
        self, *, since: str | None = None, site: str | None = None, new: bool = False
    ) -> list[records.Event]:
        """Events, oldest first. With `new`, only those that no earlier call with `new` returned."""
        found = events.listed(self._store, self._time(since) if since else "", self._site_named(site), new)
        if new and found:
            events.mark(self._store, [event.id for event in found], "reported")
        return found

    def trends(self) -> list[records.Trend]:
        from pageshape.drift import reports

        return reports.trends(self._store)

    def compare_periods(self, first: tuple[str, str], second: tuple[str, str]) -> list[records.Change]:
        """Each period runs from its first time up to, and not including, its second."""
        from pageshape.drift import reports

        one, other = (
            (self._time(start or "1970-01-01"), self._time(end or "2199-01-01"))
            for start, end in (first, second)
        )
        return reports.compare_periods(self._store, one, other)

    def accept(self, event: int) -> None:
        """Take a change as the new normal: its detector starts from a fresh reference."""
        from pageshape.drift import reports

        reports.accept(self._store, event)

    def add_receiver(self, url: str) -> None:
        """Send future events to a JSON webhook, or to any Apprise URL."""
        from pageshape.drift import alerts

        kind = alerts.kind_of(url)
        events.add_receiver(self._model_store(create=True).store, kind, url)

    def receivers(self) -> list[records.Receiver]:
        from pageshape.drift.alerts import redacted

        rows = events.receivers(self._store)
        return [
            records.Receiver(r["id"], r["kind"], redacted(r["url"]), r["unsent"], r["problem"]) for r in rows
        ]

    def remove_receiver(self, url_or_id: str) -> None:
        if not events.remove_receiver(self._store, url_or_id):
            raise PageshapeError("no such receiver; `pageshape alerts list` shows their ids")

    def send_alerts(self) -> tuple[int, int]:
        """Try every queued alert now. Returns how many went, and how many are still queued."""
        from pageshape.drift import alerts

        return alerts.deliver(self._store, self._clock(), everything=True)

    def _time(self, text: str) -> str:
        try:
            return to_iso(parse_since(text, self._clock()))
        except ValueError as error:
            raise UsageError(str(error)) from None

    def export(self, *, site: str | None = None, category: str | None = None) -> Iterator[records.Page]:
        """Every page's latest record, failures included."""
        name = None if category is None else self.categories(category)[0].category
        return pages.export(self._store, self._site_named(site), name)

    def status(self) -> records.Status:
        return status.read(self._store, self._clock())
