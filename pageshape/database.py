"""`Database`: one method for each thing that the command line does.

Methods import what they need, so that a search does not wait for Scrapy or the model to load.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import fields
from datetime import date, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from pageshape import records
from pageshape.core import credentials, urls
from pageshape.core.times import Clock, parse_duration, parse_since, to_iso
from pageshape.errors import NotFoundError, PageshapeError, UsageError
from pageshape.store import (
    events,
    labels,
    models,
    observations,
    opening,
    pages,
    receivers,
    selectors,
    sites,
    status,
)
from pageshape.store import seeds as stored_seeds
from pageshape.store.connection import Store

if TYPE_CHECKING:
    from pageshape.browsing import Browsing
    from pageshape.core.items import PageItem
    from pageshape.readers.reading import ReadPage
    from pageshape.teaching.model_store import ModelStore
    from pageshape.teaching.reach import Change
    from pageshape.teaching.reclassification import Moves

Target = str | os.PathLike[str]
Duration = float | str | timedelta
Progress = Callable[[records.Summary], None]
_CATEGORY = "category:"


class Database:
    """A pageshape database. The first method that writes creates it, with the starter model.

    Use one instance in one thread at a time; only `crawl` may run beside the rest.

    Throughout, a target is a URL, an HTML file, a folder, an archive or a manifest; a time is a date,
    or a duration back from now such as "7d"; and `progress` is called now and then with the tally so far.

    Parameters
    ----------
    path
        The file. The default is `$PAGESHAPE_DB`, else `pageshape.db`.
    clock
        Gives the time, in seconds since 1970.
    reclassify_limit
        How many stored pages are brought up to date at once when the model changes. The rest wait
        for `reclassify` or a crawl.
    """

    def __init__(
        self, path: Target | None = None, *, clock: Clock = time.time, reclassify_limit: int = 20_000
    ) -> None:
        self.path = opening.default_path(path)
        self._clock, self._reclassify_limit = clock, reclassify_limit
        self._opened: Store | None = None
        self._loaded: ModelStore | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # The file

    def init(self, *, empty: bool = False) -> bool:
        """Create the database, without the starter model if `empty`. False if it was there."""
        if self._store_if_any:
            if empty and models.names(self._store):
                raise PageshapeError(f"{self.path} exists and has categories; name a new file with --db")
            return False
        self._model_store(create=True, empty=empty)
        return True

    def close(self) -> None:
        """Let go of the file. It is opened again if another method is called."""
        if self._opened:
            self._opened.close()
        self._opened = self._loaded = None

    def status(self) -> records.Status:
        """Counts, the crawler's state, errors by host, and the age of the data."""
        from pageshape.features import version

        return status.read(self._store, self._clock(), version.VERSION)

    def check(self, *, max_age: Duration | None = None) -> list[str]:
        """What is wrong: a dead crawler, or no page fetched within `max_age` (a day). Empty if all is well."""
        from pageshape.store import status

        if isinstance(max_age, timedelta):
            max_age = max_age.total_seconds()
        try:
            seconds = parse_duration(max_age) if isinstance(max_age, str) else max_age
        except ValueError as error:
            raise UsageError(f"max_age: {error}") from None
        return status.problems(self._store, self._clock(), seconds)

    def backup(self, path: Target) -> None:
        """Copy the database to the file at `path`, also while a crawl runs. Only its own backup is replaced.

        A file of an earlier format is copied as it is, and not upgraded.
        """
        from pageshape.store import maintenance

        maintenance.backup(self.path, Path(path))

    def merge(self, *sources: Target) -> list[records.Merge]:
        """Add the pages of the databases at `sources`, with their labels, templates, history and queues.

        If this database is new, it takes its model from the first. Merging the same again changes nothing.
        """
        from pageshape.operations.merge import merge

        if not sources:
            raise UsageError("name the databases to merge")
        with ExitStack() as stack:
            others = [stack.enter_context(opening.open_to_merge(Path(one), self.path)) for one in sources]
            is_new = not opening.exists(self.path)
            model_store = self._model_store(create=True)
            stack.callback(self.close)  # after an error, the model in memory may be ahead of the database
            return merge(model_store, others, is_new)

    def export(
        self, *, site: str | None = None, category: str | None = None, template: int | str | None = None
    ) -> Iterator[records.Page]:
        """Every page's latest record, failures included; or only those of one `site`, `category` or `template`."""
        names = [field.name for field in fields(records.Page)]
        rows = self.rows(site=site, category=category, template=template)
        return (records.Page(*map(row.__getitem__, names)) for row in rows)

    def rows(
        self, *, site: str | None = None, category: str | None = None, template: int | str | None = None
    ) -> Iterator[dict[str, Any]]:
        """As `export` with a `site`, `category` or `template`, but each row has every column of the `pages` view."""
        name = None if category is None else self.categories(category)[0].category
        site = self._site_named(site)
        number = None
        if template is not None:
            from pageshape.templates.descriptions import find

            number = find(self._store, template, [site] if site else []).id
        return pages.export(self._store, site, name, number)

    def columns(self) -> dict[str, type]:
        """The keys of those rows in order, each with the type of its values."""
        return pages.view_columns(self._store)

    # Getting pages

    def crawl(
        self,
        *seeds: str,
        config: Target | None = None,
        progress: Progress | None = None,
        stop: threading.Event | None = None,
        scope: str | None = None,
        depth: int | None = None,
        include: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        sitemaps: bool | None = None,
        shard: str | None = None,
        focus: str | None = None,
        template: int | str | None = None,
        max_pages: int | None = None,
        max_pages_per_host: int | None = None,
        max_redirects: int | None = None,
        max_combinations: int | None = None,
        max_files: int | None = None,
        max_trail: int | None = None,
        max_identical: int | None = None,
        obey_nofollow: bool | None = None,
        session_ids: bool | None = None,
        probe_404: bool | None = None,
        cookies: bool | None = None,
        throttle: bool | None = None,
        delay: Duration | None = None,
        timeout: Duration | None = None,
        concurrency: int | None = None,
        workers: int | None = None,
        cluster: str | None = None,
        refresh: bool | None = None,
        watch: bool | None = None,
        min_interval: Duration | None = None,
        max_interval: Duration | None = None,
        keep_fetches: int | None = None,
        keep_html: bool | None = None,
        retention: str | timedelta | None = None,
        adapt: bool | None = None,
        render: bool | None = None,
        look: bool | None = None,
        warc: Target | None = None,
        metrics: int | str | None = None,
        allow_private: bool | None = None,
        trust_seeds: bool | None = None,
        user_agent: str | None = None,
        proxy: str | None = None,
        headers: Mapping[str, str] | None = None,
        site_headers: Mapping[str, Mapping[str, str]] | None = None,
        scrapy: Mapping[str, Any] | None = None,
        guest_seeds: Sequence[str] | None = None,
        forget_settings: bool | None = None,
        **settings: object,
    ) -> records.Summary:
        """Crawl the seeds' sites, or with no seeds resume all earlier ones.

        A setting that is None takes its value from `config`, or else from what is stored with a seed that
        is not named here, or else its default. A duration is
        a number of seconds, or text such as "6h".

        Parameters
        ----------
        seeds
            URLs or bare domains.
        config
            A TOML file of settings.
        stop
            Set it, from any thread, to end the crawl after the batch in hand.
        scope
            How far links may lead: "host", "site" (the default) or "web".
        depth
            The most links to follow from a seed.
        include, exclude
            Regular expressions that a link's URL must, or must not, match.
        sitemaps
            Read sitemaps and feeds. On by default.
        shard
            "K/N": take only the Kth of N shares of the sites. `merge` joins the shards' databases.
        focus
            A search to spend the budget on.
        template
            Or a template's id or name: URLs that match its `regex` come first, then those that lead to them.
        max_pages, max_pages_per_host
            Budgets for this run.
        max_redirects, max_combinations, max_files, max_trail, max_identical
            The caps that end redirect chains and traps: 10, 60, 3, 200 and 3 by default.
        session_ids
            Drop a parameter such as `sid` where the pages show that it names a session. On by default.
        probe_404
            Ask each host once for a URL that cannot exist, and store pages that are the same as its
            answer as "soft-404". On by default.
        obey_nofollow, cookies, throttle
            Leave `nofollow` links alone; keep cookies; slow down when latency rises. All on by default.
        delay
            From one response to the next request to that host. 1 second by default.
        timeout
            For one download. 60 seconds by default.
        concurrency
            Requests open in all. 64 by default.
        workers, cluster
            The number of worker processes; the address of a Dask scheduler, or "local".
        refresh
            Make every page due.
        watch
            Run until stopped.
        min_interval, max_interval
            Bounds on the time between visits. 1 hour and 30 days by default.
        keep_fetches
            Rows of history for each page. 50 by default.
        keep_html
            Keep each page's HTML in the database. On by default.
        retention
            Delete the pages, history and earlier HTML that are older than this, such as "90d". Labels stay.
        adapt
            Let a page's site and template correct it, and confident pages move the profiles. On by default.
        render
            Run pages' scripts in Chromium.
        look
            Draw each site's entry page and a page of each template meanwhile, as `look` does.
        warc
            Also append the responses to this file.
        metrics
            Serve /metrics and /healthz on this port, or "host:port", while the crawl runs.
        allow_private
            Follow links to private addresses.
        trust_seeds
            Let the seeds given here have private addresses. On by default.
        user_agent, proxy
            How the crawler names itself, and the URL of a proxy.
        headers, site_headers
            Sent to the seeds' own sites; and, by site, to that site only.
        scrapy
            Scrapy's own settings.
        guest_seeds
            Seeds that other people chose. They keep their stored settings, and get no secret of `headers`.
        forget_settings
            Drop the settings that are stored with this run's seeds, and go without their passwords and headers.
        settings
            The same settings as a TOML file may spell them, as in `**{"max-pages": 5}`.
        """
        named = dict(locals())
        from pageshape.crawler.settings import NAMES, make_settings, read_settings
        from pageshape.operations.crawl import crawl
        from pageshape.teaching.model_store import ModelStore, open_or_create

        given = {name: named[name] for name in NAMES if name != "seeds"} | settings
        values = read_settings(Path(config)) if config else {}
        values |= {name: value for name, value in given.items() if value is not None}
        checked = make_settings(values | {"seeds": [*make_settings(values).seeds, *seeds]})
        if checked.takes_all_seeds and not checked.watch and not opening.exists(self.path):
            raise UsageError("give at least one URL to crawl, as in `pageshape crawl https://example.com`")
        # A connection of its own leaves this object free for another thread meanwhile.
        with closing(open_or_create(self.path, self._clock)) as store:
            return crawl(ModelStore(store), checked, progress, stop)

    def add_seeds(self, *seeds: str, scope: str = "site", depth: int | None = None) -> list[str]:
        """Queue seeds with a `scope` and `depth` as for `crawl`, and return their URLs.

        A running crawl picks them up.
        """
        from pageshape.crawler.seeding import add_for_later
        from pageshape.crawler.settings import make_settings

        make_settings({"scope": scope, "depth": depth})
        return [seed.url for seed in add_for_later(self._model_store(create=True).store, seeds, scope, depth)]

    def seeds(self) -> list[records.Seed]:
        """The seeds that a crawl with none named would take."""
        return stored_seeds.listed(self._store)

    def remove_seed(self, seed: str) -> None:
        """Stop crawling from the URL `seed`. Its pages stay."""
        with self._store.transaction():
            if not stored_seeds.remove(self._store, urls.from_user(seed) or seed):
                raise PageshapeError(f"{seed} is not a seed; `pageshape seeds list` shows them")

    def ingest(
        self,
        *targets: Target,
        adapt: bool = True,
        keep_html: bool = True,
        look: bool = False,
        workers: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> records.Summary:
        """Classify and store the pages of `targets`. Ingesting the same pages again changes nothing.

        `adapt`, `keep_html`, `look`, `workers` and `cluster` are as for `crawl`.
        """
        from pageshape.operations import ingest

        return ingest.ingest(
            targets,
            ingest.Options(adapt, keep_html, look, workers, cluster),
            self._store_if_any,
            partial(self._model_store, create=True),
            self._clock,
            progress,
        )

    def look(
        self,
        *targets: Target,
        all: bool = False,
        refresh: bool = False,
        search: str = "",
        config: Target | None = None,
        delay: Duration | None = None,
        user_agent: str | None = None,
        workers: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
        stop: threading.Event | None = None,
    ) -> records.Summary:
        """Draw stored pages in Chromium from their kept HTML. If stopped, it resumes.

        Saved pages use only what was saved with them. For crawled ones, stylesheets and images are fetched.

        Parameters
        ----------
        targets
            Pages, and sites. Of a site, the entry page and a page of each template are drawn. None means every site.
        all
            Draw every page of those sites.
        refresh
            Check the stylesheets of the pages that are drawn already, and draw them again if those have changed.
        search
            In place of targets: draw up to 200 pages that may match this search, once their look is known.
        config, delay, user_agent, workers, cluster, stop
            As for `crawl`.
        """
        from pageshape.crawler.settings import make_settings, read_settings
        from pageshape.operations import look as looking

        given = {"delay": delay, "user_agent": user_agent, "workers": workers, "cluster": cluster}
        values = read_settings(Path(config)) if config else {}
        values |= {name: value for name, value in given.items() if value is not None}
        settings = make_settings(values | {"refresh": refresh})
        if search.strip():
            if targets or all:
                raise UsageError("draw either what a search needs, or the pages and sites that you name")
            return looking.look_for(self._store, self._clock, search, settings, progress, stop)
        return looking.look(
            self._store, self._clock, [os.fspath(one) for one in targets], all, settings, progress, stop
        )

    # Stored pages

    @overload
    def html(
        self, url: Target, *, before: int | None = None, after: int | None = None, raw: Literal[False] = False
    ) -> str: ...

    @overload
    def html(
        self, url: Target, *, before: int | None = None, after: int | None = None, raw: Literal[True]
    ) -> bytes: ...

    def html(
        self, url: Target, *, before: int | None = None, after: int | None = None, raw: bool = False
    ) -> str | bytes:
        """The kept HTML of a stored page. Nothing is fetched.

        Parameters
        ----------
        url
            The page, or the file that it was ingested from.
        before, after
            The id of an event that names the page, for the version on that side of the change.
        raw
            Return the bytes as they were served, and not text.
        """
        from pageshape.features.decoding import to_text
        from pageshape.operations import versions
        from pageshape.readers.targets import url_of

        if before is not None and after is not None:
            raise UsageError("give either before or after, not both")
        side, event = ("before", before) if after is None else ("after", after)
        if event is None:
            version = versions.latest(self._store, url_of(url))
        else:
            version = versions.around_event(self._store, url_of(url), event, side)
        return version.body if raw else to_text(version.body, version.content_type)

    def screenshot(
        self, url: Target, *, before: int | None = None, after: int | None = None
    ) -> records.Screenshot:
        """The drawing of the stored page `url`, or else that of its template. Nothing is drawn.

        `before` and `after` are as for `html`.
        """
        from pageshape.operations import pictures
        from pageshape.readers.targets import url_of

        if before is not None and after is not None:
            raise UsageError("give either before or after, not both")
        side, event = ("before", before) if after is None else ("after", after)
        if event is None:
            return pictures.of_page(self._store, url_of(url))
        return pictures.around_event(self._store, url_of(url), event, side)

    def reprocess(
        self,
        *,
        all: bool = False,
        workers: int | None = None,
        progress: Callable[[records.Reprocessing], None] | None = None,
    ) -> records.Reprocessing:
        """Extract outdated pages again from their kept HTML, with no network. If stopped, it resumes.

        Parameters
        ----------
        all
            Take every page that has HTML, outdated or not.
        workers
            The number of worker processes.
        """
        from pageshape.operations.loading import prepare_all
        from pageshape.operations.reprocess import Reprocessor
        from pageshape.pipeline.writer import PageWriter

        with self._changing_model() as model_store, closing(PageWriter(model_store)) as writer:
            reprocessor = Reprocessor(writer, everything=all)
            for _ in reprocessor.steps(
                lambda items: prepare_all(items, None, workers, None, lambda: model_store)
            ):
                if progress:
                    progress(reprocessor.tally)
            writer.finish()
        reprocessor.tally.without_html = pages.count_without_html(self._store)
        return reprocessor.tally

    def delete(
        self,
        *urls: Target,
        site: str | None = None,
        older_than: str | date | timedelta | None = None,
        keep_labels: bool = False,
        confirm: Callable[[records.Deletion], bool] | None = None,
    ) -> records.Deletion | None:
        """Remove pages and all that was derived from them, and give the space back.

        Pages and sites that are named stay out of later crawls, ingests and merges; see `readmit`.
        Returns what was removed, or None if `confirm` declined.

        Parameters
        ----------
        urls
            Pages. A file stands for the URL that ingesting it alone would give. Redirects are not followed.
        site
            Every page, seed and queued URL of this site, or of this host within a site.
        older_than
            Only pages last fetched before this time. On its own it applies to all pages.
        keep_labels
            Leave the pages' labels, each with its copy of the page. By default they go too.
        confirm
            Called first with what would be removed, if that is anything. Return False to keep it.
        """
        from pageshape.operations import delete
        from pageshape.readers.targets import url_of

        if not urls and not site and not older_than:
            raise UsageError("name what to delete: URLs, a site, or an age")
        if site == "" or older_than == "":  # as an unset variable gives; it must not widen the request
            raise UsageError("the site or the age to delete is empty")
        before = None if older_than is None else self._time(older_than, deletes=True)
        request = delete.Request(list(map(url_of, urls)), site, before)
        planned = delete.plan(self._store, chosen := delete.select(self._store, request))
        if confirm and planned.has_anything:
            if not confirm(planned):
                return None
            chosen = delete.select(self._store, request)  # the answer may have been long in coming
        with self._changing_model() as model_store:
            return delete.delete(model_store, request, chosen, keep_labels)

    def readmit(self, *urls: Target, site: str | None = None) -> int:
        """Let the deleted pages at `urls`, or a deleted `site`, be stored again. Nothing is restored.

        Returns how many deletions this has ended.
        """
        from pageshape.operations import delete
        from pageshape.readers.targets import url_of

        if not urls and not site:
            raise UsageError("name what to let in again: URLs, or a site")
        return delete.readmit(self._store, list(map(url_of, urls)), site)

    # Teaching

    def learn(
        self,
        category: str,
        *targets: Target,
        progress: Progress | None = None,
        reach: str = "similar",
        dry_run: bool = False,
        pattern: str | None = None,
        group: int | None = None,
    ) -> records.Summary:
        """Label the pages of `targets` as `category`. A new name makes a new category.

        The summary's `moves` are the stored pages that changed category, and its `notes` are warnings.

        Parameters
        ----------
        reach
            "similar": the page's template, and pages like it on other sites. "template": the same, but
            every page of its template, whatever that holds. "page": no other page.
        dry_run
            Only tell what would happen.
        pattern
            Also label the stored pages whose URLs match this, such as "example.com/help/*".
        group
            Also label the examples of this one of the `groups`.
        """
        from pageshape.readers.targets import expand
        from pageshape.teaching import choosing
        from pageshape.teaching.labelling import label_name

        name = label_name(category)
        matched = [] if pattern is None else choosing.by_pattern(self._store, pattern)
        grouped = [] if group is None else choosing.of_group(self._store, group)
        return self._learn(expand([*targets, *matched, *grouped]), name, progress, reach, dry_run)

    def categories_meant(self, name: str) -> list[str]:
        """The categories that `search` already reads a new `name` as, such as `article` for "blog"."""
        from pageshape.teaching import labelling

        return labelling.categories_meant(self._store_if_any, labelling.label_name(name))

    def groups(self) -> list[records.Group]:
        """The groups of like pages that fit no category, those of most sites first. `learn` names one."""
        from pageshape.drift import groups

        return [one.record() for one in groups.find(self._store)]

    def learn_from(
        self,
        manifest: Target,
        *,
        progress: Progress | None = None,
        reach: str = "similar",
        dry_run: bool = False,
    ) -> records.Summary:
        """Teach every page of `manifest` that has a `label`. `reach` and `dry_run` are as for `learn`."""
        from pageshape.readers.formats.manifests import read_manifest

        return self._learn(read_manifest(Path(manifest), need_labels=True), None, progress, reach, dry_run)

    def labels(self, category: str | None = None) -> list[records.Label]:
        """Your labels, or those of one `category`; the newest first."""
        return labels.listed(self._store, None if category is None else self.categories(category)[0].category)

    def forget(self, *targets: Target, pattern: str | None = None) -> int:
        """Take back the labels of `targets`, and those whose URLs match `pattern`. Returns how many."""
        from pageshape.readers.targets import expand
        from pageshape.teaching import choosing, labelling
        from pageshape.teaching.reach import Change

        matched = [] if pattern is None else choosing.labels_by_pattern(self._store, pattern)
        if labelled := labelling.labelled_urls(self._store, expand([*targets, *matched])):
            with self._changing_model(change=Change.of(self._model_store(), {}, labelled)) as model_store:
                labelling.teach(model_store, [], labelled)
        elif not observations.is_reclassified(self._store):
            with self._changing_model():  # an earlier try may have been killed halfway
                pass
        return len(labelled)

    def suggest(self, *, limit: int = 10) -> list[records.Page]:
        """The `limit` pages most worth labelling: those whose labels would settle the most doubt."""
        from pageshape.teaching.suggestions import worth_labelling

        return worth_labelling(self._store, limit)

    def rename_category(self, old: str, new: str, *, merge: bool = False) -> None:
        """Call category `old` by the name `new`. With `merge`, `new` exists and takes in `old`."""
        self._rename(old, new, merge)

    def remove_category(self, name: str) -> None:
        """Remove the category `name` and its labels. Its pages go to their next nearest."""
        self._rename(name, None)

    def describe_category(self, name: str, description: str) -> None:
        """Give the category `name` a one-line `description`. An empty one takes yours back."""
        from pageshape.teaching import model_changes

        model_changes.describe(self._store, self.categories(name)[0].category, description)

    def set_synonym(self, words: str, category: str | None) -> None:
        """Make `search` read `words` as `category`; None takes that back."""
        name = None if category is None else self.categories(category)[0].category
        if not any(map(str.isalnum, words)):
            raise UsageError("a synonym needs at least one word")
        models.save_synonym(self._store, " ".join(words.lower().split()), name)

    def reclassify(self, *, progress: Callable[[int], None] | None = None) -> int:
        """Bring every stored page up to date with the model, and return how many needed it.

        `progress` gets the number done so far.
        """
        from pageshape.operations.reclassify import reclassify

        return reclassify(self._model_store(), progress)

    # The model

    def classify(
        self, *targets: Target, method: str = "default", explain: bool = False
    ) -> Iterator[records.Classification]:
        """Classify the pages of `targets` without storing them, in input order.

        With no database the starter model is used.

        Parameters
        ----------
        method
            "default", "structure", "content", "tags", "tfda" or "papers".
        explain
            Fill in `explanation`, in plain words.
        """
        from pageshape.classifier import serialization
        from pageshape.classifier.learner import check_method
        from pageshape.operations.loading import read_all
        from pageshape.readers.reading import Purpose
        from pageshape.readers.targets import expand
        from pageshape.teaching.classifying import classify

        check_method(method)
        store = self._store_if_any
        model = self._model_store().sync() if store else serialization.load(serialization.starter_bytes())
        if not model.categories:
            raise PageshapeError(
                "the model has no categories yet; teach it with `pageshape learn CATEGORY PAGE`"
            )
        needs_template = store is not None and labels.count(store) > 0
        items = read_all(
            expand(targets), Purpose.COMPARE if explain or needs_template else Purpose.CLASSIFY, store
        )
        return classify(model, store, items, method, explain)

    def categories(self, name: str | None = None) -> list[records.Category]:
        """Every category's profile, or only that of `name`."""
        found = models.categories(self._store)
        named = [one for one in found if name is None or one.category == models.plain_name(name)]
        if name is not None and not named:
            known = ", ".join(one.category for one in found) or "none"
            raise NotFoundError(f"no category named {name!r}; there are: {known}")
        return named

    def category_distances(self) -> dict[str, dict[str, float]]:
        """The TFDA distance between every two categories."""
        from pageshape.similarity.comparison import distance_matrix

        return distance_matrix(self.categories())

    def export_model(self, path: Target) -> None:
        """Write the model, with what your labels taught it, to the file at `path`."""
        from pageshape.teaching import model_changes

        model_changes.export_model(self._model_store(), Path(path))

    def import_model(self, path: Target, *, dry_run: bool = False) -> list[records.Move]:
        """Start from the model exported to `path`, in place of the starter. Your labels are applied on top.

        Returns the stored pages that changed category, or with `dry_run` those that would.
        """
        from pageshape.teaching import model_changes, preview
        from pageshape.teaching.reclassification import Moves

        data, moves = model_changes.read_model(Path(path)), Moves()
        if not dry_run:
            self._model_store(create=True, empty=True)
            with self._changing_model(moves=moves) as model_store:
                model_changes.import_base(model_store, data)
        elif self._store_if_any:
            draft = model_changes.on_import(self._store, data)
            return preview.foresee(self._model_store(), draft, {}, self._reclassify_limit)
        return moves.counted()

    def rebuild_model(self) -> None:
        """Build the model again from the labels."""
        from pageshape.teaching import model_changes

        with self._changing_model() as model_store:
            model_changes.rebuild(model_store)

    def pin_alpha(self, alpha: float | None) -> None:
        """Fix the weight of structure against content at `alpha`, from 0 to 1; None lets it be learned."""
        from pageshape.teaching import model_changes

        with self._changing_model(create=True) as model_store:
            model_changes.pin_alpha(model_store, alpha)

    # Finding

    def search(
        self, words: str, *, sites: bool = False, limit: int = 20, near: bool = False, facets: bool = False
    ) -> records.Results:
        """Up to `limit` pages, or with `sites` whole sites, that fit the description `words`; best first.

        Parameters
        ----------
        near
            Go on past the matches with the near misses, which are marked. They come anyway if nothing matches.
        facets
            Count the matching pages by category and site.
        """
        from pageshape.search import ranking

        return ranking.search(
            self._store, credentials.without_login(words), self._clock(), sites, max(limit, 0), near, facets
        )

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
        one_per_template: bool = False,
        other_sites: bool = False,
        limit: int = 10,
    ) -> list[records.Hit]:
        """The `limit` stored pages nearest to the one page of `target`.

        By layout, those that are not really alike are marked `near`.

        Parameters
        ----------
        by
            What must be alike: "layout", "content", "both", or "look" among the pages that are drawn.
            A `target` that is a screenshot (PNG, JPEG or WebP) is always compared by look.
        measure
            Any one measure of `compare`, in place of `by`.
        query
            Favours pages that share these words with the target.
        weights
            A mix of sources in place of `by`, such as `{"content": 0.6, "layout": 0.4}`.
        where
            A search that the pages must fit.
        one_per_site, one_per_template
            Give only the nearest page of each.
        other_sites
            Leave out the target's own site.
        """
        from pageshape.operations import similar
        from pageshape.search import queries
        from pageshape.similarity import by_look, nearest

        filters = queries.filters(self._store, where, self._clock())

        def narrowing(url: str) -> nearest.Narrowing:
            row = pages.find(self._store, url)
            site = row.site if row else urls.site_of(url) if urls.is_web(url) else ""
            return nearest.Narrowing(filters, one_per_site, one_per_template, site if other_sites else "")

        if by == "look" or by_look.is_picture(target):
            from pageshape.readers.targets import url_of

            if measure or weights or query or by not in ("look", "layout"):
                raise UsageError("content, measures, weights and queries do not apply to similarity by look")
            if by_look.is_picture(target):
                wanted = by_look.of_picture(Path(target), os.fspath(target))
            else:
                wanted = by_look.of_page(self._store, url_of(target))
            return by_look.similar(self._store, wanted, narrowing(wanted.url), limit)
        like = nearest.criteria(by, measure, weights, query)
        item = self._one_page(target)
        return similar.similar(
            self._store, item, like, narrowing(item.url), limit, lambda: self._model_store().sync()
        )

    def compare(
        self,
        first: Target,
        second: Target,
        *,
        measures: Sequence[str] = (),
        weights: Mapping[str, float] | None = None,
        query: str = "",
    ) -> list[records.Distance]:
        """The distances between `first` and `second`. Each is one page, or "category:NAME".

        Parameters
        ----------
        measures
            Their names. By default, all that apply.
        weights
            For the formula-based measures, or sources for the measure "mix".
        query
            Adds the query-sensitive measures.
        """
        from pageshape.similarity import comparison

        sides = [os.fspath(first), os.fspath(second)]
        named = [side for side in sides if side.startswith(_CATEGORY)]
        profiles = [self.categories(side.removeprefix(_CATEGORY))[0] for side in named]
        found = [page for side in sides if side not in named and (page := self._one_page(side).features)]
        if not profiles:
            return comparison.compare(found[0], found[1], measures, weights, query)
        if set(measures) - {"tfda"}:
            raise UsageError("a category can be compared only by tfda")
        distance = comparison.from_page(found[0], profiles[0]) if found else comparison.between(*profiles)
        return [records.Distance("tfda", distance)]

    def templates(self, site: str | None = None) -> list[records.Template]:
        """The designs of every site or of one `site`, each with its name, URL pattern and parts."""
        from pageshape.templates import descriptions

        return descriptions.listed(self._store, self._site_named(site))

    def template(self, template: int | str, *, site: str | None = None) -> records.Template:
        """One `template`, by its id, a former id, or its name. If several sites have that name, give the `site`."""
        from pageshape.templates import descriptions

        name = self._site_named(site)
        return descriptions.named(self._store, template, [name] if name else [])

    def rename_template(self, template: int | str, name: str, *, site: str | None = None) -> records.Template:
        """Give a `template`, which is found as above with `site`, a `name` of your own. An empty one takes it back."""
        from pageshape.templates import descriptions

        row = descriptions.find(self._store, self.template(template, site=site).template, [])
        descriptions.rename(self._store, row, name)
        return self.template(row.id)

    def site(self, name: str) -> records.SiteProfile:
        """The categories, templates, traits and similar sites of a site. `name` may be any URL on it."""
        from pageshape.search.sites import profile

        site = sites.named(self._store, name)
        return profile(self._store, site, self.templates(site))

    def scrape(
        self, site: str | None = None, *, template: int | str | None = None, records: bool = False
    ) -> Iterator[dict[str, Any]]:
        """Each stored page's title, date, author, price, text and your own fields, from its kept HTML.

        Parameters
        ----------
        site
            Only this site's. A host that is not the site's own name gives only that host's, and a stored page's URL
            only that page's.
        template
            Only this template's, by its id or name.
        records
            Give a row for each record of a listing, and not for each page.
        """
        from pageshape.operations import scrape

        chosen = self.templates(site) if template is None else [self.template(template, site=site)]
        page = pages.final(self._store, site) if site and "://" in site else None
        only = page.url if page and not urls.is_entry(site or "") else None
        if records and template is None and only is None:
            chosen = list(filter(scrape.is_listing, chosen))
        return scrape.scrape(self._store, chosen, self._host_named(site), only, records)

    def spider(self, template: int | str, *, site: str | None = None) -> str:
        """The source of a Scrapy spider that gives the rows of `scrape` for a `template`, found with `site`."""
        from pageshape.operations import spider

        return spider.source(self._store, self.template(template, site=site))

    def audit(self, site: str) -> records.Audit:
        """The broken links, depths, unlinked pages and outliers of a `site`, or of one of its hosts."""
        from pageshape.operations.audit import audit

        name = sites.named(self._store, site)
        return audit(self._store, name, self._host_named(site), self.templates(name))

    def diff(self, first: str, second: str) -> records.Diff:
        """How the pages of `second` differ from those of `first`. Each is a host, or "host@date"."""
        from pageshape.operations.diff.comparing import diff

        return diff(self._store, first, second, self._clock())

    # Drift

    def drift(
        self,
        *,
        since: str | None = None,
        site: str | None = None,
        new: bool = False,
        everything: bool = False,
        show: Callable[[list[records.Event]], None] | None = None,
    ) -> list[records.Event]:
        """Events, oldest first.

        Parameters
        ----------
        since
            Only those detected from this time on.
        site
            Only this site's. A host that is not the site's own name gives only that host's.
        new
            Only those of high severity that no earlier call with `new` returned.
        everything
            With `new`, those of low severity too.
        show
            Is called with the events. If it raises, they stay new.
        """
        stored, start = self._site_named(site), self._time(since) if since else ""
        found = events.listed(self._store, start, stored, new, only_high=new and not everything)
        if host := self._host_named(site):
            found = [one for one in found if one.host in (None, host)]
        if show:
            show(found)
        if new and found:
            events.mark(self._store, [event.id for event in found], "reported")
        return found

    def trends(self) -> list[records.Trend]:
        """How far each category, and the overall mix, is from its reference."""
        from pageshape.drift import reports

        return reports.trends(self._store)

    def compare_periods(self, first: tuple[str, str], second: tuple[str, str]) -> list[records.Change]:
        """How each category differs between the periods `first` and `second`.

        Each runs from its first time up to, and not including, its second. An empty time is an open end.
        """
        from pageshape.drift import reports

        one, other = (
            (self._time(start or "1970-01-01"), self._time(end or "2199-01-01"))
            for start, end in (first, second)
        )
        return reports.compare_periods(self._store, one, other)

    def accept(self, event: int, *, undo: bool = False) -> None:
        """Take the change with the id `event` as the new normal: its detector starts from a fresh reference.

        With `undo`, the event is open again and the earlier reference is back.
        """
        from pageshape.drift import reports

        reports.accept(self._store, event, undo)

    def mark_seen(self, event: int, *, undo: bool = False) -> None:
        """Note that the event with the id `event` has been looked at, or with `undo` not. No detector is affected."""
        from pageshape.drift import reports

        reports.mark_seen(self._store, event, not undo)

    def add_selector(
        self,
        selector: str | None = None,
        *,
        template: int | str | None = None,
        site: str | None = None,
        name: str | None = None,
        example: str | None = None,
        on_change: bool = False,
    ) -> records.WatchedSelector:
        """Watch a CSS `selector` on a `template` or a whole `site`. An event tells when its coverage falls.

        Parameters
        ----------
        name
            Make it a field of `scrape`, or with a part's name correct that part. On its own it watches that part.
        example
            In place of a selector: a value as one page shows it, from which the selector is found.
        on_change
            Raise an event whenever a page's value changes.
        """
        from pageshape.drift.detectors.selector import stop_watching
        from pageshape.templates import watched_selectors

        place = watched_selectors.Place.of(self._store, self._site_named(site), template, "watch")
        remove = partial(stop_watching, self._store, now=to_iso(self._clock()))
        return watched_selectors.add(self._store, place, selector, name, example, on_change, remove)

    def mute_selector(
        self, selector: str, *, template: int | str | None = None, site: str | None = None
    ) -> records.WatchedSelector:
        """Raise no event for a CSS `selector` on a `template` or a whole `site`. `remove_selector` takes that back."""
        from pageshape.templates import watched_selectors

        place = watched_selectors.Place.of(self._store, self._site_named(site), template, "mute")
        return watched_selectors.mute(self._store, place, selector)

    def selectors(self) -> list[records.WatchedSelector]:
        """The selectors that are watched or muted, with their coverage now."""
        return selectors.listed(self._store)

    def remove_selector(self, selector: int) -> None:
        """Stop watching or muting the selector with the id `selector`."""
        from pageshape.drift.detectors.selector import stop_watching
        from pageshape.templates import watched_selectors

        with self._store.transaction():
            if not (removed := stop_watching(self._store, selector, to_iso(self._clock()))):
                raise NotFoundError(f"no selector {selector}; `pageshape selectors list` shows their ids")
        if removed.name:
            watched_selectors.renew_parts(self._store, removed.site)

    def add_receiver(self, url: str, *, everything: bool = False) -> None:
        """Send future events of high severity to `url`, or with `everything` all.

        It is a JSON webhook, the URL that Slack, Discord, Teams or Google Chat hands out, or any Apprise URL.
        """
        from pageshape.drift import channels

        kind = channels.kind_of(url := url.strip())
        receivers.add(self._model_store(create=True).store, kind, url, everything)

    def receivers(self) -> list[records.Receiver]:
        """Where events are sent, and what is queued for each."""
        from pageshape.drift import alerts

        return alerts.listed(self._store)

    def test_receivers(self, receiver: int | None = None) -> list[records.Receiver]:
        """Send a sample alert to the receiver with this id, or to all. Each comes back with any `problem`."""
        from pageshape.drift import alerts

        return alerts.send_sample(self._store, self._clock(), receiver)

    def remove_receiver(self, url_or_id: str) -> None:
        """Stop sending to the receiver `url_or_id`, and drop what is queued for it."""
        if not receivers.remove(self._store, url_or_id):
            raise PageshapeError("no such receiver; `pageshape alerts list` shows their ids")

    def send_alerts(self) -> tuple[int, int]:
        """Try every queued alert now. Returns how many went, and how many are still queued."""
        from pageshape.drift import alerts

        return alerts.deliver(self._store, self._clock)

    @property
    def browse(self) -> Browsing:
        """What the web interface needs beyond the methods above. Unlike those, it may change in any release."""
        from pageshape.browsing import Browsing

        return Browsing(self._store, self._model_store)

    @property
    def _store(self) -> Store:
        if self._opened is None or self._opened.is_stale():
            self._opened, self._loaded = opening.open_store(self.path), None
            self._opened.clock = self._clock
        return self._opened

    @property
    def _store_if_any(self) -> Store | None:
        return self._store if opening.exists(self.path) else None

    def _model_store(self, create: bool = False, empty: bool = False) -> ModelStore:
        from pageshape.teaching.model_store import ModelStore, open_or_create

        if create and not self._opened:
            self._opened = open_or_create(self.path, self._clock, empty)
        store = self._store
        self._loaded = self._loaded or ModelStore(store)
        return self._loaded

    @contextmanager
    def _changing_model(
        self, create: bool = False, moves: Moves | None = None, change: Change | None = None
    ) -> Iterator[ModelStore]:
        """Afterwards, stored pages follow the change, and those that moved are added to `moves`."""
        from pageshape.operations.reclassify import follow

        model_store = self._model_store(create)
        try:
            yield model_store
        except BaseException:
            self._loaded = None  # the model in memory may be ahead of the database
            raise
        follow(model_store, change, moves, self._reclassify_limit)

    def _rename(self, old: str, new: str | None, merge: bool = False) -> None:
        from pageshape.teaching import model_changes
        from pageshape.teaching.labelling import category_name
        from pageshape.teaching.reach import Change

        old, new = category_name(old), None if new is None else category_name(new)
        change = Change.of(self._model_store(), {}, renamed=[old, new or old])
        with self._changing_model(change=change) as model_store:
            model_changes.rename(model_store, old, new, merge)

    def _learn(
        self,
        unread: Iterable[PageItem],
        category: str | None,
        progress: Progress | None,
        reach: str,
        dry_run: bool,
    ) -> records.Summary:
        from pageshape.operations.loading import Job, run_job
        from pageshape.readers.reading import Purpose
        from pageshape.teaching import labelling, preview
        from pageshape.teaching.label_pages import to_label_item
        from pageshape.teaching.reach import Change
        from pageshape.teaching.reclassification import Moves

        labelling.check_reach(reach)
        read = run_job(Job(Purpose.STORE, to_label_item), unread, self._store_if_any)
        items, summary = labelling.labelled_items(read, category, progress)
        existing = self._model_store() if self._store_if_any else None
        summary.notes, new = labelling.review(existing, items, reach), labelling.as_labels(items, reach)
        if not dry_run:
            change = Change.of(self._model_store(create=True), new)
            with self._changing_model(moves=(moves := Moves()), change=change) as model_store:
                labelling.teach(model_store, items, reach=reach, moves=moves)
            summary.moves = moves.counted()
        elif existing:
            summary.moves = preview.foresee(
                existing, labelling.draft(existing, new), new, self._reclassify_limit
            )
        return summary

    def _one_page(self, target: Target) -> ReadPage:
        """A real page, with its features."""
        from pageshape.operations.loading import read_all
        from pageshape.readers.reading import Purpose
        from pageshape.readers.targets import expand

        unread = list(islice(expand([target]), 2))
        if len(unread) > 1:
            raise UsageError(f"{os.fspath(target)} holds several pages; name one")
        (item,) = read_all(unread, Purpose.COMPARE, self._store_if_any)
        if item.features is None:
            raise PageshapeError(f"{item.name}: {item.detail or item.state}")
        return item

    def _site_named(self, name: str | None) -> str | None:
        return None if name is None else sites.named(self._store, name)

    def _host_named(self, name: str | None) -> str | None:
        """The host that a name gives, unless it is its whole site's name."""
        if not name or not (url := urls.from_user(name)):
            return None
        host = urls.host_of(url, site := sites.named(self._store, name))
        return None if host.removeprefix("www.") == site else host

    def _time(self, given: str | date | timedelta, deletes: bool = False) -> str:
        text = f"{given.total_seconds():.0f}s" if isinstance(given, timedelta) else str(given)
        try:
            return to_iso(parse_since(text, self._clock(), deletes))
        except ValueError as error:
            raise UsageError(str(error)) from None
