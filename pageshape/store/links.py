"""The links within each site, behind the `links` view.

A page's links are two JSON lists of target and text: those of its frame, which is stored once as a `menu` for all
pages that share it, and its own. A target on the page's own origin is only a path.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from pageshape.core import urls
from pageshape.core.items import Link, SiteLinks
from pageshape.store.connection import IN_LIST, Store, as_list

_WITH_MENU = """SELECT id, origin, coalesce(menu.links, '[]') AS frame, page_link.links AS own
    FROM page_link LEFT JOIN menu ON digest = menu"""


@dataclass(frozen=True)
class PackedLinks:
    origin: str
    frame: str
    own: str

    @classmethod
    def of(cls, url: str, links: SiteLinks) -> PackedLinks:
        origin = urls.origin(url) if urls.is_web(url) else ""

        def packed(found: Iterable[Link]) -> str:
            short = [(to[len(origin) :] if to.startswith(f"{origin}/") else to, text) for to, text in found]
            return json.dumps(short, separators=(",", ":"), ensure_ascii=False)

        return cls(origin, packed(links.frame), packed(links.own))

    @property
    def menu(self) -> bytes:
        return hashlib.blake2b(f"{self.origin}{self.frame}".encode(), digest_size=12).digest()

    def unpacked(self) -> SiteLinks:
        def whole(packed: str) -> tuple[Link, ...]:
            return tuple((self.origin + to if to[0] == "/" else to, text) for to, text in json.loads(packed))

        return SiteLinks(whole(self.frame), whole(self.own))


def save(store: Store, by_page: Mapping[int, PackedLinks]) -> None:
    if not by_page:
        return
    rows = [(page, one.origin, one.menu, one.own) for page, one in by_page.items()]
    menus = {row[2]: one.frame for row, one in zip(rows, by_page.values(), strict=True)}
    store.run(f"DELETE FROM page_link WHERE id {IN_LIST}", [as_list(by_page)])
    store.run_many("INSERT OR IGNORE INTO menu VALUES (?, ?)", menus.items())
    store.run_many("INSERT INTO page_link VALUES (?, ?, ?, ?)", rows)


def of_pages(store: Store, ids: Iterable[int]) -> dict[int, SiteLinks]:
    rows = store.each(f"{_WITH_MENU} WHERE id {IN_LIST}", [as_list(ids)])
    return {page: PackedLinks(*packed).unpacked() for page, *packed in rows}


def targets_of_site(store: Store, site: str) -> Iterator[tuple[int, tuple[Link, ...], tuple[Link, ...]]]:
    """Yield each real page's id, its frame's links and its own. Pages with one menu get the same tuple."""
    menus: dict[tuple[str, str], tuple[Link, ...]] = {}
    sql = f"{_WITH_MENU} WHERE id IN (SELECT id FROM page WHERE site = ? AND state = 'ok')"
    for page, origin, frame, own in store.each(sql, [site]):
        if (origin, frame) not in menus:
            menus[origin, frame] = PackedLinks(origin, frame, "[]").unpacked().frame
        yield page, menus[origin, frame], PackedLinks(origin, "[]", own).unpacked().own


def remove_targets(store: Store, sites: Collection[str], targets: Collection[str]) -> None:
    """Take the links to these URLs out of the pages of these sites."""
    linking = f"SELECT DISTINCT source FROM links WHERE site {IN_LIST} AND target {IN_LIST}"
    sources = store.pairs(
        f"SELECT id, url FROM page WHERE url IN ({linking})", [as_list(sites), as_list(targets)]
    )
    for page, url in sources.items():
        found = of_pages(store, [page])[page]
        frame, own = (
            tuple(one for one in part if one[0] not in targets) for part in (found.frame, found.own)
        )
        save(store, {page: PackedLinks.of(url, SiteLinks(frame, own))})
