"""The stored pages that fit no category."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import PageId, TemplateId

_READ = 20_000  # pages, the newest


@dataclass(frozen=True)
class Misfit:
    id: PageId
    url: str
    site: str
    template: TemplateId | None
    title: str
    fetched_at: str
    layout: bytes
    weight: float  # the pages that it stands for


def sample(store: Store, of_a_template: int, limit: int) -> list[Misfit]:
    """Return the newest such pages, with only a few of each template."""
    sql = """SELECT id, url, site, template, title, fetched_at, layout, max(1, 1.0 * size / ?1) AS weight FROM (
        SELECT *, row_number() OVER (PARTITION BY template ORDER BY id) AS place,
            count(*) OVER (PARTITION BY template) AS size
        FROM (SELECT id, url, site, template, title, fetched_at FROM page INDEXED BY page_without_kind
            WHERE fits_no_kind AND state = 'ok' ORDER BY id DESC LIMIT ?3))
        JOIN page_shape USING (id) WHERE place <= ?1 ORDER BY id DESC LIMIT ?2"""
    return store.records(Misfit, sql, [of_a_template, limit, _READ])[::-1]


def other_titles(store: Store, site: str, limit: int) -> list[str]:
    """Return the titles of a few of the site's pages that do fit a category."""
    sql = "SELECT title FROM page WHERE site = ? AND state = 'ok' AND NOT fits_no_kind LIMIT ?"
    return store.column(sql, [site, limit])


def count_among(store: Store, urls: Iterable[str]) -> int:
    return int(
        store.value(f"SELECT count(*) FROM page WHERE url {IN_LIST} AND fits_no_kind", [as_list(urls)])
    )
