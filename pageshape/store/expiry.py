"""What is older than a crawl's retention. Each query reads a bounded range of page ids."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from pageshape.core.times import from_iso
from pageshape.store import kept_html, looks
from pageshape.store.connection import IN_LIST, Row, Store, as_list


def old_pages(store: Store, ids: Iterable[int], cutoff: str) -> list[Row]:
    """Return the pages last fetched before the cutoff, and those that have failed since but still hold a copy.

    One that was real when last seen, and is in the frontier, has that entry's `root`, `depth` and `hops`;
    unless its host has been asked since the cutoff, and has failed from before it.
    """
    return store.rows(
        """SELECT page.id, page.url, root, frontier.depth, hops FROM page
        LEFT JOIN frontier ON frontier.url = page.url AND state = 'ok' AND due_at >= 0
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
                FROM capture WHERE page >= ?1 AND page < ?2 AND fetched_at < ?3 AND layout NOT NULL)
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
    """An earlier run may have scheduled visits for after their pages would expire."""
    store.run(
        f"""UPDATE frontier SET due_at = iif(url IN (SELECT url FROM page WHERE fetched_at < ?), 0, min(due_at, ?))
        WHERE due_at > 0 AND host IN (SELECT id FROM host WHERE root {IN_LIST})""",
        [fetched_before, latest, as_list(roots)],
    )
