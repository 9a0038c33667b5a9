"""Joining another database to this one, as the shards of a crawl are joined."""

from __future__ import annotations

import logging
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from pageshape.core.times import to_iso
from pageshape.crawler.links import shards
from pageshape.drift.detectors.selector import stop_watching
from pageshape.operations import delete
from pageshape.operations.reclassify import reclassify
from pageshape.pipeline import upkeep
from pageshape.pipeline.upkeep import Task, Upkeep
from pageshape.records import Merge
from pageshape.store import (
    backlog,
    deleted,
    influence,
    labels,
    locking,
    looks,
    maintenance,
    members,
    merging,
    models,
    opening,
    pages,
    receivers,
    seeds,
    selectors,
    templates,
)
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.teaching import adaptation, drafts, label_pages
from pageshape.teaching.model_store import ModelStore
from pageshape.templates import watched_selectors
from pageshape.templates.membership import Membership, unpack_selectors
from pageshape.templates.placing import Placer
from pageshape.templates.profile import Profile
from pageshape.templates.regrouping import Occasion
from pageshape.templates.signatures import Signature

log = logging.getLogger("pageshape")

_URLS_AT_ONCE = 5000


def merge(model_store: ModelStore, others: Sequence[Store], is_new: bool) -> list[Merge]:
    """Copy each of the other databases in one transaction, and then bring templates and drift up to date."""
    with locking.sole_crawler(model_store.store):
        _finish_upkeep(model_store)
        merged = [_merge_one(model_store, other, is_new and other is others[0]) for other in others]
        shards.join(model_store.store, others)
        _keep_one_selector_a_field(model_store.store)
        reclassify(model_store, version=models.oldest_valid_version)
        _finish_upkeep(model_store)
    return merged


def _keep_one_selector_a_field(store: Store) -> None:
    with store.transaction():
        for one in (dropped := selectors.superseded(store)):
            log.warning("the %s of %s had two selectors, and `%s` is dropped", one.name, one.site, one.css)
            stop_watching(store, one.id, to_iso(store.clock()))
    for site in {one.site for one in dropped}:
        watched_selectors.renew_parts(store, site)


def _finish_upkeep(model_store: ModelStore) -> None:
    Upkeep(model_store, upkeep.Options()).run(Task(backlog.last_id(model_store.store), Occasion.END))


def _merge_one(model_store: ModelStore, source: Store, takes_model: bool) -> Merge:
    """Merge one source. With `takes_model`, this database is new and gets its base model and categories."""
    store = model_store.store
    with _without_deleted(model_store, source) as (other, left_out), merging.attached(store, other):
        if takes_model and merging.model_choices(store) != merging.model_choices(other):
            with store.transaction():
                merging.copy_model_choices(store)
            model_store.publish(lambda: drafts.build(store, {}))
        model_store.sync()
        is_same_base = merging.model_choices(store) == merging.model_choices(other)
        if not is_same_base:
            log.warning(
                "%s has another base model or other categories; its pages get those of %s",
                source.path,
                store.path,
            )
        _warn_of_kept(store, other)
        if receivers.listed(other) or seeds.secrets(other):
            store.make_private()
        shared, before = merging.shared_sites(store), pages.count_real(store)
        taken = _labels_to_take(store, other)
        with store.erasing():  # receivers are copied
            _copy(model_store, other, shared, taken, is_same_base)
    return Merge(str(source.path), max(0, pages.count_real(store) - before), len(taken), shared, left_out)


@contextmanager
def _without_deleted(model_store: ModelStore, other: Store) -> Iterator[tuple[Store, int]]:
    """Yield the other database, or a copy without what has been deleted from this one; and how many pages that is."""
    store, unwanted = model_store.store, list[str]()
    if deleted.has_any(store):
        with merging.attached(store, other):
            known = merging.known_urls(store)
            while some := list(islice(known, _URLS_AT_ONCE)):
                unwanted += deleted.among(store, some, pages.sites_of(other, some))
    if not unwanted:
        yield other, 0
        return
    with tempfile.TemporaryDirectory(prefix=".pageshape-", dir=store.path.resolve().parent) as folder:
        maintenance.backup(other.path, Path(folder, "copy.db"))
        with closing(opening.open_store(Path(folder, "copy.db"))) as copy:
            request = delete.Request(unwanted, None, None, holds=False)
            chosen = delete.select(copy, request)
            yield copy, delete.delete(ModelStore(copy), request, chosen, False).pages


def _warn_of_kept(store: Store, other: Store) -> None:
    """A merge deletes nothing, so name the sites that have pages here which were deleted there."""
    kept: Counter[str] = Counter()
    for start in range(0, pages.last_id(store) + 1, _URLS_AT_ONCE) if deleted.has_any(other) else ():
        sites = {
            page.url: page.site for page in pages.by_ids(store, range(start, start + _URLS_AT_ONCE)).values()
        }
        kept.update(sites[url] for url in deleted.among(other, sites, sites) if not pages.find(other, url))
    for site, count in kept.items():
        log.warning(
            "%d pages of %s were deleted from %s, and stay here until you delete them",
            count,
            site,
            other.path,
        )


def _labels_to_take(store: Store, other: Store) -> list[str]:
    """Return the URLs whose label there is the only one, or later than ours."""
    ours, taken = {label.url: label for label in labels.listed(store, None)}, []
    for theirs in labels.listed(other, None):
        own = ours.get(theirs.url)
        if own and own.category != theirs.category:
            later = theirs if theirs.taught_at > own.taught_at else own
            log.warning(
                "%s is labelled %s and %s; the later, %s, counts",
                own.url,
                own.category,
                theirs.category,
                later.category,
            )
        if own is None or theirs.taught_at > own.taught_at:
            taken.append(theirs.url)
    return taken


def _copy(
    model_store: ModelStore, other: Store, shared: Sequence[str], taken: Sequence[str], is_same_base: bool
) -> None:
    store = model_store.store
    is_alike = (
        is_same_base
        and not (labels.count(store) or labels.count(other))
        and store.setting("model_built_from") == other.setting("model_built_from")
    )
    last = influence.last_id(store)

    def copy_rows() -> None:
        membership = Membership(store)
        placer = Placer(store)
        own_seeds = [seed.url for seed in seeds.listed(store)]
        merging.copy_rows(store, shared, taken, is_alike, partial(_adopt, store, membership, placer))
        seeds.join_rules(store, other)
        membership.save()
        for site in shared:
            looks.share(store, site)
        deleted.readmit(store, own_seeds)  # a site that was deleted there is still wanted here

    def move_profiles() -> None:
        moved = [
            row
            for row in merging.influence_since(store, last)
            if row.category in model_store.model.categories
        ]
        for row in moved:
            adaptation.replay(store, model_store.sync(), row.category, row.pages)
        adaptation.rewrite_history(store, model_store.sync(), {row.category: row.day for row in moved})

    def draft() -> drafts.Draft:
        theirs = label_pages.read_all(other)
        return drafts.build(
            store,
            label_pages.without(store, taken)
            | {url: theirs[url] for url in reversed(taken) if url in theirs},
        )

    if taken:
        model_store.publish(draft, copy_rows, move_profiles)
    else:
        with store.transaction():
            copy_rows()
            move_profiles()


def _adopt(
    store: Store, membership: Membership, placer: Placer, page: StoredPage, signature: bytes, selectors: bytes
) -> int:
    """Find a template here for a page that has come with this signature, and these selectors of its former one."""
    member = members.get(store, page.id)
    template: int | None = member.template if member else page.template
    if template is None:
        nearest = placer.place(page.site, Profile.of(Signature.from_bytes(signature)))
        template = nearest.id = nearest.id or templates.add(store, page.site)
    membership.join(page.id, template, signature, unpack_selectors(selectors), member)
    return template
