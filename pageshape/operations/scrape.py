"""The data of stored pages, from their kept HTML."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from operator import attrgetter
from typing import NamedTuple

from pageshape.core.workers.pool import MAX_WORKERS, cores, map_in_order
from pageshape.core.workers.processes import ProcessPool
from pageshape.records import Template
from pageshape.store import members, selectors
from pageshape.store.connection import Store
from pageshape.templates import matching
from pageshape.templates.parts import ROLES
from pageshape.templates.scraping import PAGE_COLUMNS, RECORD_COLUMNS, SEPARATOR, Row, Scraper

log = logging.getLogger("pageshape")

_WORTH_WORKERS, _PAGES_PER_TASK = 1000, 16
_TITLES = 200  # of a site, from which its name is learned
# Kinds whose heading names one thing. Those of other kinds are often slogans.
_ITEMS = frozenset("article product recipe event job forum wiki documentation video profile".split())
_SINGLE_THINGS = frozenset("article product recipe job legal login registration".split())


def columns(templates: Sequence[Template], records: bool) -> list[str]:
    """Return the keys that every row has, whichever of these templates it is of."""
    own = (name for one in templates for name in one.parts if name not in ROLES)
    return list(dict.fromkeys((*(RECORD_COLUMNS if records else PAGE_COLUMNS), *own)))


def is_listing(template: Template) -> bool:
    """Return False where the records are only a side list, such as an article's related links."""
    is_given = "record" in template.parts and template.parts["record"].given
    return is_given or template.unsure or template.mixed or template.category not in _SINGLE_THINGS


def scrape(
    store: Store, templates: Sequence[Template], host: str | None, only: str | None, records: bool
) -> Iterator[Row]:
    """Yield the rows of these templates' pages, of those on one `host`, or of `only` one URL.

    The log counts pages without HTML.
    """
    empty, unread, scrapers = dict.fromkeys(columns(templates, records)), 0, Scrapers(store)
    chosen = [one for one in templates if not records or only or "record" in one.parts]
    _warn_of_broken_fields(store, chosen)

    def tasks() -> Iterator[list[_Kept]]:
        nonlocal unread
        for template in chosen:
            scraper = scrapers.of(template)
            found = [
                one for one in members.with_html(store, template.template, host) if only in (None, one[0])
            ]
            for start in range(0, len(found), _PAGES_PER_TASK):
                part = found[start : start + _PAGES_PER_TASK]
                task = [
                    _Kept(scraper, url, title, matching.kept_text(store, html)) for url, title, html in part
                ]
                unread += sum(one.html is None for one in task)
                yield task

    with ExitStack() as stack:
        rows: Iterator[Row] = (row for task in tasks() for row in read_task(records, task))
        if only is None and cores() > 1 and sum(one.pages for one in chosen) >= _WORTH_WORKERS:
            pool = ProcessPool(f"{__name__}:{read_task.__name__}", records, min(cores(), MAX_WORKERS))
            rows = map_in_order(stack.enter_context(closing(pool)), tasks(), attrgetter("url"))
        yield from (empty | row for row in rows)
    if unread:
        log.warning(
            "Pages without kept HTML: %s. They give %s until they are fetched again with `keep_html` on",
            f"{unread:,}",
            "no records" if records else "only a title",
        )


def _warn_of_broken_fields(store: Store, templates: Sequence[Template]) -> None:
    places = {None, *(one.template for one in templates)}
    for site in dict.fromkeys(one.site for one in templates):
        for one in selectors.of_site(store, site):
            if one.name and one.event and one.template in places:
                log.warning(
                    "the %s `%s` no longer matches as it did: see event %d", one.name, one.css, one.event
                )


class _Kept(NamedTuple):
    scraper: Scraper
    url: str
    title: str
    html: str | None


def read_task(records: bool, pages: Sequence[_Kept]) -> list[Row]:
    """Return these pages' rows, or those of their `records`. This is what a worker runs."""
    rows = list[Row]()
    for scraper, url, title, html in pages:
        if html is not None:
            rows += scraper.records(url, html) if records else [scraper.page(url, html)]
        elif not records:
            rows.append({"url": url, "template": scraper.template, "title": title})
    return rows


class Scrapers:
    """Makes each template's `Scraper`, with what its site's titles show."""

    def __init__(self, store: Store) -> None:
        self._store, self._titles = store, dict[str, list[tuple[int, str]]]()

    def of(self, template: Template) -> Scraper:
        if template.site not in self._titles:
            self._titles[template.site] = members.titles(self._store, template.site, _TITLES)
        titles = self._titles[template.site]
        uses = Counter(title for _, title in titles)
        are_unique = [uses[title] == 1 for number, title in titles if number == template.template]
        price = template.parts.get("price")
        has_own_price = price is not None and price.coverage > 0.8 and "link" not in template.parts
        is_item = template.category in _ITEMS or has_own_price
        return Scraper(
            {name: part.selector for name, part in template.parts.items()},
            template=template.template,
            corrected=[name for name, part in template.parts.items() if part.given and name in ROLES],
            finds_parts=True,
            site_name=_site_name(list(uses.elements())),
            has_slogans=template.pattern == "/"
            or (not is_item and len(uses) > 2 and 2 * sum(are_unique) > len(are_unique)),
        )


def _site_name(titles: list[str]) -> str:
    """Return the pieces that most of a site's titles begin or end with, and the sections that many name last."""
    split = list(map(SEPARATOR.split, titles))
    at_ends = Counter(piece for own in split for piece in {own[0], *own[-2:]})
    later = Counter(piece for own in {tuple(own) for own in split} for piece in set(own[1:][-2:]))
    found = {piece for piece, count in at_ends.items() if count >= max(2, len(titles) / 2)}
    return " | ".join(
        sorted(found | {piece for piece, count in later.items() if count >= max(4, len(titles) / 5)})
    )
