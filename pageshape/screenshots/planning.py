"""Which pages to draw: a site's entry page, and a typical page of each of its templates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from pageshape.similarity import layout
from pageshape.store import look_queue, looks, members, pages, templates
from pageshape.store.connection import Store
from pageshape.store.looks import Outcome
from pageshape.store.rows import PageId

_SAMPLE = 24  # pages of a template, among which the typical one is chosen
_TRIES = 2  # pages of a template that may fail
_ESTABLISHED = 30  # pages. A smaller template may yet be merged into another while its site is crawled


def plan(store: Store, site: str, is_settled: bool = True) -> None:
    """Queue what the site lacks. It follows from what is stored, so doing it again adds nothing."""
    drawn, queued = looks.of_site(store, site), look_queue.of_site(store, site)
    taken = {look.page for look in drawn} | {page.id for page in queued}
    entry = look_queue.entry_page(store, site)
    is_entry = {entry.id} if entry else set()
    chosen = list(is_entry - taken) if entry and (is_settled or entry.is_entry) else []
    # An entry page is often unlike the rest of its template.
    good = [look for look in drawn if look.outcome != Outcome.FAILED]
    covered = {look.template for look in good if not look.is_entry}
    covered |= {page.template for page in queued if not page.is_entry}
    if entry and not entry.is_entry and chosen:
        covered.add(entry.template)
    failures = Counter(look.template for look in drawn if look.outcome == Outcome.FAILED)
    for template in sorted(templates.living(store, site), key=lambda row: -row.members):
        is_ready = is_settled or (template.name and template.members >= _ESTABLISHED)
        if is_ready and template.id not in covered and failures[template.id] < _TRIES:
            chosen += _typical(store, template.id, taken | is_entry)
    look_queue.add(store, chosen)


def try_another(store: Store, site: str, template: int | None) -> None:
    """One of the template's pages could not be drawn."""
    own = [look for look in looks.of_site(store, site) if look.template == template]
    is_queued = any(page.template == template for page in look_queue.of_site(store, site))
    if template and not is_queued and len(own) < _TRIES:
        look_queue.add(store, _typical(store, template, {look.page for look in own}))


def recheck(store: Store, site: str, everything: bool) -> None:
    """Queue the site's drawn pages that lacked something, or with `everything` all of them."""
    drawn = looks.of_site(store, site)
    look_queue.add(store, [one.page for one in drawn if everything or one.outcome == Outcome.UNSTYLED])


def _typical(store: Store, template: int, left_out: Collection[int]) -> list[PageId]:
    """The page whose layout is nearest to those of the others; none if no page of it can be drawn."""
    sample = members.real_pages(store, template, _SAMPLE)
    usable = [row.id for row in sample if row.html and row.id not in left_out]
    if len(usable) < 2:
        return usable
    layouts = {
        page: layout.from_bytes(data)
        for page, data in pages.layouts(store, [row.id for row in sample]).items()
    }
    return [
        max(sorted(usable), key=lambda page: layout.similarities(layouts[page], list(layouts.values())).sum())
    ]
