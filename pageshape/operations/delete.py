"""Deleting pages with all that was derived from them: on request, or when they pass a crawl's retention."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from pageshape.core import urls
from pageshape.core.times import to_iso
from pageshape.drift import deploys
from pageshape.drift.detector import all_detectors
from pageshape.errors import NotFoundError
from pageshape.operations.reclassify import reclassify
from pageshape.records import Deletion
from pageshape.store import (
    archive_progress,
    deleted,
    deletion,
    frontier,
    influence,
    labels,
    maintenance,
    opening,
    pages,
    seeds,
    selection,
    templates,
)
from pageshape.store.connection import Store
from pageshape.store.selection import ChosenLabel, Selection
from pageshape.teaching import adaptation, label_pages, labelling
from pageshape.teaching.model_store import ModelStore
from pageshape.teaching.reclassification import Reclassifier
from pageshape.templates import regrouping
from pageshape.templates.membership import Membership

log = logging.getLogger("pageshape")
_EXAMPLES = 5
_IDS_PER_STEP = 2000
_PAGES_PER_STEP = 500


WillVisit = Callable[[str, str, int, int], bool]  # takes a frontier entry's root, URL, depth and hops


class Request(NamedTuple):
    """What a user asks to delete: these URLs, a site, or what was last seen before a time."""

    named: Sequence[str]
    site: str | None
    before: str | None
    holds: bool = True  # what is named is then kept out, unless it is only deleted for its age


def select(store: Store, request: Request) -> Selection:
    """Select what a request means, with the labels of files that are copies of its pages."""
    with store.snapshot():
        chosen = selection.select(store, request.named, request.site, request.before)
        if wordings := {page.wording for page in chosen.pages.values() if page.wording}:
            copies = [
                ChosenLabel(one.url, one.category, one.taught_at)
                for one in label_pages.of_files_worded(store, wordings)
            ]
            chosen.labels += [
                label for label in copies if label.url not in chosen.urls and chosen.takes(label)
            ]
    return chosen


def plan(store: Store, chosen: Selection) -> Deletion:
    """Count what `delete` would remove, and name what was asked for and is not there."""
    for url in chosen.other_spellings:
        log.warning("%s is stored too, and stays unless you name it", url)
    if chosen.unknown and not chosen and not maintenance.needs_compacting(store):
        hint = "`pageshape export` names each page's site" if chosen.place else "for a whole site, use --site"
        raise NotFoundError(f"nothing of {', '.join(chosen.unknown)} is stored; {hint}")
    if (uploads := opening.uploads_of(store.path)).is_dir():
        log.warning(
            "%s holds an upload that is not read to its end; remove it if it has these pages", uploads
        )
    for name in chosen.unknown:
        log.warning("skipped %s: nothing of it is stored", name)
    for page in chosen.pages.values():
        if page.redirect and page.redirect not in chosen.urls and pages.find(store, page.redirect):
            log.warning("%s redirects to %s, which stays unless you name it too", page.url, page.redirect)
    for page in chosen.leading_there:
        log.warning(
            "%s redirects to %s. It was a page of its own, which stays unless you name it too",
            page.url,
            page.redirect,
        )
    return _describe(chosen)


def delete(model_store: ModelStore, request: Request, chosen: Selection, keep_labels: bool) -> Deletion:
    """Delete what `select` has just given in one transaction, and then rewrite the file."""
    store = model_store.store
    size = maintenance.size(store)
    forgotten = [] if keep_labels else chosen.labels

    def forget_labels() -> None:
        for label in forgotten:
            labels.delete(store, label.url)

    def remove_pages() -> None:
        nonlocal chosen
        asked = chosen  # a crawl may have stored more meanwhile
        chosen = replace(
            selection.select(store, request.named, request.site, request.before), labels=chosen.labels
        )
        withdrawn = _remove(store, chosen)
        deletion.remove_from_crawl(store, chosen)
        if request.holds and request.before is None:
            is_site_skipped = request.site in asked.unknown and request.site in chosen.unknown
            sites = [chosen.place] if chosen.place and not is_site_skipped else []
            deleted.record(store, asked.named | chosen.named, sites)
        archive_progress.clear_all(store)  # it stood for pages that may be gone
        if forgotten:
            model_store.drop_ended_categories()
        counts = Counter(category for category, _ in withdrawn)
        # A page's own category may owe it something from before the oldest record of that.
        for category in {*counts, *(page.category for page in chosen.pages.values() if page.category)}:
            adaptation.replay(store, model_store.sync(), category, -counts[category])
        taught = [(label.category, label.taught_at[:10]) for label in forgotten]
        adaptation.rewrite_history(store, model_store.sync(), _first_days(withdrawn + taught))

    if forgotten:
        labelled = {label.url for label in forgotten}
        model_store.sync()
        model_store.publish(lambda: labelling.draft(model_store, {}, labelled), forget_labels, remove_pages)
        reclassify(model_store)  # what the labels made of other pages is a trace too
    elif chosen:
        model_store.sync()
        with store.transaction():
            remove_pages()
    _describe_again(store, chosen.sites)
    Reclassifier(model_store).pool()
    if maintenance.needs_compacting(store):
        maintenance.compact(store)
    return replace(_describe(chosen), freed_bytes=max(0, size - maintenance.size(store)))


def readmit(store: Store, named: Sequence[str], site: str | None) -> int:
    """End the deletions of these pages and of this site, and return how many there were."""
    entry = urls.from_user(site or "")
    pages_meant = [*named, *filter(None, [entry])]
    with store.transaction():
        count = deleted.readmit(store, pages_meant, [site.lower()] if site else [])
        linking = {seed.site for seed in seeds.listed(store) if seed.scope == "web"}
        linking |= {urls.site_of(url) for url in pages_meant if urls.normalize(url)}
        frontier.reread_links(store, linking if count else ())
        archive_progress.clear_all(store)  # it stood for pages that were passed over
    return count


def expire(model_store: ModelStore, retention: float, will_visit: WillVisit) -> Iterator[None]:
    """Delete what is older than the retention, and yield after each short transaction.

    A real page that the crawl `will_visit` again only waits its turn, and stays. So do labels, seeds and selectors.
    """
    store, cutoff = model_store.store, to_iso(max(0.0, model_store.store.clock() - retention))
    withdrawn: Counter[str] = Counter()

    def expired_among(ids: Iterable[int]) -> list[int]:
        rows = deletion.old_pages(store, ids, cutoff)
        return [
            row.id for row in rows if not (row.root and will_visit(row.root, row.url, row.depth, row.hops))
        ]

    found: list[int] = []
    expired, end = 0, pages.last_id(store) + 1
    for start in range(0, end, _IDS_PER_STEP):
        ids = range(start, start + _IDS_PER_STEP)
        with store.erasing(), store.transaction():
            deletion.prune_history(store, ids, cutoff)
        found += expired_among(ids)
        yield
        # A removal reads all events, however few pages it has, so they are gathered first.
        while len(found) >= _PAGES_PER_STEP or (found and ids.stop >= end):
            batch, found = found[:_PAGES_PER_STEP], found[_PAGES_PER_STEP:]
            with store.erasing(), store.transaction():
                # The crawl may have fetched some of them again meanwhile.
                if chosen := selection.of_pages(store, expired_among(batch), cutoff):
                    withdrawn.update(category for category, _ in _remove(store, chosen))
                    deletion.requeue(store, chosen.urls)
                    expired += len(chosen.pages)
            with store.erasing():
                _describe_again(store, chosen.sites)
            yield
    for category, count in withdrawn.items():
        with store.transaction():
            adaptation.replay(store, model_store.sync(), category, count)
        yield
    if expired:
        log.warning("retention: deleted %d pages that were last seen before %s", expired, cutoff)


def _remove(store: Store, chosen: Selection) -> list[tuple[str, str]]:
    """Returns the category and the day of each time that one of the pages moved a profile."""
    for detector in all_detectors(store):
        detector.forget(chosen)
    deploys.forget(store, chosen)
    templates.clear_descriptions(store, chosen.pages, chosen.sites)
    membership = Membership(store)
    membership.remove(chosen.pages)
    membership.save()
    withdrawn = influence.withdraw(store, chosen.pages, chosen.sites)
    deletion.remove_pages(store, chosen)
    return withdrawn


def _describe_again(store: Store, sites: Iterable[str]) -> None:
    """Describe the sites' templates again, after a deletion has cleared what may quote its pages."""
    for site in regrouping.due(store, sites, regrouping.Occasion.END):
        regrouping.settle(store, site)


def _first_days(changes: Iterable[tuple[str, str]]) -> dict[str, str]:
    first: dict[str, str] = {}
    for category, day in sorted(changes):
        first.setdefault(category, day)
    return first


def _describe(chosen: Selection) -> Deletion:
    return Deletion(
        pages=len(chosen.pages),
        sites=sorted(chosen.sites),
        examples=[page.url for page in islice(chosen.pages.values(), _EXAMPLES)],
        labels=dict(Counter(label.category for label in chosen.labels)),
        seeds=chosen.seeds,
        queued=chosen.queued,
        before=chosen.before,
    )
