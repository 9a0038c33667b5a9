"""Starting to watch a user's selector: it is first run on the kept HTML, to learn where it should match."""

from __future__ import annotations

from pageshape.errors import PageshapeError, UsageError
from pageshape.records import WatchedSelector
from pageshape.store import members, selectors
from pageshape.store.connection import Store
from pageshape.templates import matching
from pageshape.templates.descriptions import MEASURED_PAGES, find


def add(store: Store, css: str, site: str | None, template: int | str | None, muted: bool) -> WatchedSelector:
    """Watch or mute a selector on a site or a template. Doing that twice changes nothing."""
    if site is None and template is None:
        raise UsageError(f"say where to {'mute' if muted else 'watch'} it: a template, or a site")
    matching.check(css := css.strip())
    row = None if template is None else find(store, template, [site] if site else [])
    if row and site and row.site != site:
        raise UsageError(f"template {template} is on {row.site}, not {site}")
    where, number = (row.site, row.id) if row else (str(site), None)
    known = next(
        (one for one in selectors.of_site(store, where) if (one.css, one.template) == (css, number)), None
    )
    if known and known.muted != muted:
        raise UsageError(
            f"`{css}` is {'muted' if known.muted else 'watched'} there;"
            f" first run `pageshape selectors remove {known.id}`"
        )
    if known:
        added: int = known.id
    else:
        added = selectors.add(store, css, where, number, muted) if muted else _add(store, css, where, number)
    return next(one for one in selectors.listed(store) if one.id == added)


def _add(store: Store, css: str, site: str, template: int | None) -> int:
    if template:
        pages = members.real_pages(store, template, MEASURED_PAGES)
    else:
        pages = members.site_pages(store, site, MEASURED_PAGES)
    documents = ((page, matching.kept(store, page.html)) for page in pages)
    results = [(page, bool(document.css(css))) for page, document in documents if document is not None]
    if results and not any(found for _, found in results):
        raise PageshapeError(
            f"`{css}` matches none of the {len(results)} kept pages of {f'template {template}' if template else site},"
            f" so it has no coverage to lose. Try it on `pageshape html {results[0][0].url}`"
        )
    with store.transaction():
        number = selectors.add(store, css, site, template, muted=False)
        for page, found in results:
            selectors.save_result(
                store, number, page.id, selectors.Result(found, False, found, page.fetched_at, None, misses=0)
            )
    return number
