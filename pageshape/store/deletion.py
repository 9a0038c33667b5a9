"""Removing rows: of pages that the user deletes, and of what is older than a retention."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pageshape.core.times import from_iso
from pageshape.store import (
    events,
    focuses,
    frontier,
    kept_html,
    links,
    looks,
    mentions,
    pages,
    resources,
    seeds,
    selectors,
    templates,
)
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import PageId
from pageshape.store.selection import Selection

MOVED = "moved to a deleted page"


@dataclass(frozen=True)
class OldPage:
    """`root` is None unless a crawl may still come to it, by an entry of this `depth` and these `hops`."""

    id: PageId
    url: str
    root: str | None
    depth: int
    hops: int


def count(store: Store) -> int:
    """Return a number that rises with each deletion, so that a running crawl knows to check its memory."""
    return int(store.setting("deletions", 0))


def remove_pages(store: Store, selection: Selection) -> None:
    """Delete the pages with their history, HTML and drawings, and the templates and events that need them."""
    store.set_setting("last_event", events.last_id(store))
    kept_html.remove_pages(store, selection.pages)
    looks.remove_pages(store, selection.pages)
    pages.clear_simhashes(store, selection.pages)
    store.run(f"DELETE FROM page WHERE id {IN_LIST}", [as_list(selection.pages)])
    store.run("DELETE FROM source WHERE NOT EXISTS (SELECT 1 FROM page WHERE source = source.id)")
    resources.remove_sites(store, selection.sites)
    templates.drop_unused(store, selection.sites)
    mentions.remove_owners(store, selection.urls)
    for table in ("event", "detector_state", "unchecked_site", "site_drift"):
        store.run(f"DELETE FROM {table} WHERE site {IN_LIST}", [as_list(selection.emptied_sites)])
    if selection.before is None:  # a site whose pages have only grown old may get new ones
        selectors.remove_sites(store, selection.emptied_sites)
    store.set_setting("deletions", count(store) + 1)
    store.revise()


def remove_from_crawl(store: Store, selection: Selection) -> None:
    """Delete the URLs' seeds and frontier entries, and what else the crawler noted of them."""
    listed = [as_list(selection.urls)]
    roots = set(store.column(f"SELECT root FROM seed WHERE url {IN_LIST}", listed))
    for seed in selection.seeds:
        seeds.remove(store, seed)
    kept_seeds = store.column(f"SELECT url FROM seed WHERE url {IN_LIST}", listed)
    requeue(store, kept_seeds)
    gone = [as_list(selection.urls.difference(kept_seeds))]
    hosts = set(store.column(f"DELETE FROM frontier WHERE url {IN_LIST} RETURNING host", gone))
    _forget_link_texts(store, hosts)

    # A site that is left with neither pages nor seeds loses its queue, on every host that it led to.
    ended = (roots | selection.emptied_sites).difference(store.column("SELECT root FROM seed"))
    ended -= set(store.column(f"SELECT DISTINCT site FROM page WHERE site {IN_LIST}", [as_list(ended)]))
    seeds.forget_rules(store, ended)
    ended_hosts = store.column(f"SELECT id FROM host WHERE root {IN_LIST}", [as_list(ended)])
    store.run(f"DELETE FROM frontier WHERE host {IN_LIST}", [as_list(ended_hosts)])
    store.run(f"UPDATE host SET lent_by = NULL WHERE lent_by {IN_LIST}", [as_list(ended)])
    _reset_hosts(store, hosts.union(ended_hosts))

    patterns = store.setting("patterns", {})
    store.set_setting("patterns", {root: value for root, value in patterns.items() if root not in ended})
    store.run(f"UPDATE frontier SET moved_to = NULL WHERE moved_to NOT NULL AND moved_to {IN_LIST}", listed)
    links.remove_targets(store, selection.sites, selection.urls)
    store.run(f"UPDATE page SET canonical_url = NULL WHERE canonical_url {IN_LIST}", listed)
    for page in selection.leading_there:
        store.update("page", page.id, {"redirect": None, "detail": MOVED})
    for capture, detail in store.pairs("SELECT id, detail FROM capture WHERE state = 'redirect'").items():
        if not selection.urls.isdisjoint(detail.split()):
            store.update("capture", capture, {"detail": MOVED})


def requeue(store: Store, expired: Collection[str]) -> None:
    """Queue each expired page afresh if a seed still leads to it, and else take it out of the frontier."""
    seeded = "host IN (SELECT id FROM host WHERE root IN (SELECT root FROM seed))"
    hosts = store.column(
        f"DELETE FROM frontier WHERE url {IN_LIST} AND NOT {seeded} RETURNING host", [as_list(expired)]
    )
    _reset_hosts(store, set(hosts))
    for url in expired:
        frontier.drop_validators(store, url)
        frontier.make_url_due(store, url)


def _forget_link_texts(store: Store, hosts: Collection[int]) -> None:
    """Erase the link texts under these hosts' seeds, because nothing records which page each came from."""
    same_seeds = f"SELECT id, origin FROM host WHERE root IN (SELECT root FROM host WHERE id {IN_LIST})"
    origins = store.pairs(same_seeds, [as_list(hosts)])
    store.run(f"UPDATE frontier SET anchor = '' WHERE host {IN_LIST} AND anchor != ''", [as_list(origins)])
    focuses.forget(store, origins.values())


def _reset_hosts(store: Store, hosts: Collection[int]) -> None:
    """Erase the hosts' URL patterns, robots.txt and error page, which may name a deleted URL."""
    listed = [as_list(hosts)]
    in_use = store.column(f"SELECT DISTINCT host FROM frontier WHERE host {IN_LIST}", listed) if hosts else []
    store.run(f"DELETE FROM url_pattern WHERE host {IN_LIST}", listed)
    store.run(f"DELETE FROM probe WHERE host {IN_LIST}", listed)
    store.run(f"UPDATE host SET robots = '', robots_at = 0 WHERE id {IN_LIST}", listed)
    store.run(f"DELETE FROM host WHERE id {IN_LIST}", [as_list(set(hosts).difference(in_use))])


def old_pages(store: Store, ids: Iterable[int], cutoff: str) -> list[OldPage]:
    """Return the pages last fetched before the cutoff, and those that have failed since but still hold a copy.

    One that was real when last seen, and is in the frontier, has that entry's `root`, `depth` and `hops`;
    unless its host has been asked since the cutoff, and has failed from before it.
    """
    return store.records(
        OldPage,
        """SELECT page.id, page.url, root, frontier.depth, hops FROM page
        LEFT JOIN frontier ON frontier.url = page.url AND state = 'ok' AND due_at NOT NULL
        LEFT JOIN host ON host.id = frontier.host AND in_scope
            AND NOT coalesce(failing_since < ?2 AND asked_at >= ?2, 0)
        WHERE page.id IN (SELECT value FROM json_each(?1)) AND (fetched_at < ?3
        OR (state != 'ok' AND changed_at < ?3 AND page.id IN (SELECT id FROM page_features)))""",
        [as_list(ids), from_iso(cutoff), cutoff],
    )


def prune_history(store: Store, ids: range, cutoff: str) -> None:
    """Drop earlier fetches, HTML and drawings. Each page's last layout before the cutoff stays, to compare with."""
    bounds = [ids.start, ids.stop, cutoff]
    store.run(
        """DELETE FROM capture WHERE page >= ?1 AND page < ?2 AND fetched_at < ?3 AND id NOT IN (
            SELECT id FROM (
                SELECT id, row_number() OVER (PARTITION BY page ORDER BY fetched_at DESC, id DESC) AS age
                FROM capture WHERE page >= ?1 AND page < ?2 AND fetched_at < ?3
                AND (has_current_layout OR layout NOT NULL))
            WHERE age = 1)""",
        bounds,
    )
    # A version was in use until the next one came, or the page last changed.
    replaced = store.column(
        """SELECT old.id FROM html AS old JOIN page ON page.id = old.page
        WHERE old.page >= ?1 AND old.page < ?2 AND old.id IS NOT page.html AND old.fetched_at < ?3
        AND (page.changed_at < ?3 OR EXISTS (SELECT 1 FROM html WHERE page = old.page
            AND fetched_at > old.fetched_at AND fetched_at < ?3))""",
        bounds,
    )
    kept_html.remove(store, replaced)
    outdated = """SELECT look.id FROM look JOIN page ON page.id = look.page WHERE look.page >= ?1 AND look.page < ?2
        AND shows_at < ?3 AND (look.id IS NOT page.look OR changed_at > shows_at)"""
    looks.remove(store, store.column(outdated, bounds))


def make_due_in_time(store: Store, roots: Collection[str], fetched_before: str, latest: float) -> None:
    """Bring forward the visits that are scheduled for after their pages would expire."""
    store.run(
        f"""UPDATE frontier SET due_at = iif(url IN (SELECT url FROM page WHERE fetched_at < ?), 0, min(due_at, ?))
        WHERE due_at > 0 AND host IN (SELECT id FROM host WHERE root {IN_LIST})""",
        [fetched_before, latest, as_list(roots)],
    )
