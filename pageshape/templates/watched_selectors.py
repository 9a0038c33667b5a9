"""The user's selectors. A new one is first run on the kept HTML, to learn where it should match and what it finds."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pageshape.errors import PageshapeError, UsageError
from pageshape.records import WatchedSelector
from pageshape.store import members, selectors
from pageshape.store.connection import Store
from pageshape.store.members import SampledPage
from pageshape.store.templates import StoredTemplate
from pageshape.templates import descriptions, elements, examples, matching
from pageshape.templates.parts import ROLES
from pageshape.templates.scraping import RECORD_COLUMNS

log = logging.getLogger("pageshape")
_NAME = re.compile(r"[^\W\d][\w -]{0,39}")
_PART_NAMES = {"text": "main"}  # of the columns that `scrape` calls otherwise
_PARSED = ("price", "date", "author")
_NOTHING = "none"  # as a part's selector, it turns that off
_ONE_PAGES = 0.2  # of the pages: a path that matches fewer may hold the id of the page that it was copied on


@dataclass(frozen=True)
class Place:
    """A site, or one of its templates."""

    site: str
    template: StoredTemplate | None

    @classmethod
    def of(cls, store: Store, site: str | None, template: int | str | None, verb: str) -> Place:
        if site is None and template is None:
            raise UsageError(f"say where to {verb} it: a template, or a site")
        row = None if template is None else descriptions.find(store, template, [site] if site else [])
        if row and site and row.site != site:
            raise UsageError(f"template {template} is on {row.site}, not {site}")
        return cls(row.site if row else str(site), row)

    @property
    def number(self) -> int | None:
        return self.template.id if self.template else None

    def __str__(self) -> str:
        return f"template {self.number}" if self.template else self.site


def part_of(template: StoredTemplate | None, role: str | None) -> str | None:
    """Return the selector of a template's part, if it has that."""
    return json.loads(template.parts).get(role, {}).get("selector") if template else None


def mute(store: Store, place: Place, css: str) -> WatchedSelector:
    """Doing that twice changes nothing."""
    matching.check(css := css.strip())
    number = _known(store, place, css, muted=True) or selectors.add(
        store, css, place.site, place.number, True
    )
    return _listed(store, number)


def add(
    store: Store,
    place: Place,
    css: str | None,
    name: str | None,
    example: str | None,
    on_change: bool,
    remove: Callable[[int], object],
) -> WatchedSelector:
    """Watch a selector, or the one that finds an `example`. `remove` is called for any other of that `name`."""
    name = None if name is None else _field_name(name)
    if css is None and example is None:
        css = part_of(place.template, name)
        if css is None and name in ROLES and place.template:
            raise UsageError(f"{place} has no {name} yet; give a selector for it, or an example of its value")
    if (css is None) == (example is None) or not (css or example or "").strip():
        raise UsageError(
            "give either a selector or an example of its value; or with a template, the name of a part"
        )
    if css:
        matching.check(css := examples.as_css(css))
    if place.template:
        sample = members.real_pages(store, place.template.id, descriptions.MEASURED_PAGES)
    else:
        sample = members.site_pages(store, place.site, descriptions.MEASURED_PAGES)
    documents = ((page, matching.kept(store, page.html)) for page in sample)
    roots = {page: document.root for page, document in documents if document is not None}
    found = (
        _fitted(css, name, place, roots)
        if css
        else _from_example(str(example), name, place, list(roots.values()))
    )
    if name in _PARSED and roots and found != _NOTHING:
        _check_values(found, name, list(roots.values()))
    with store.transaction():
        number = _known(store, place, found, False, name) or _store(store, place, found, name, roots)
        field = [one for one in _at(store, place) if one.id == number or (name and one.name == name)]
        selectors.set_options(
            store, number, name or field[0].name, on_change or any(one.on_change for one in field)
        )
        for old in (one for one in field if one.id != number):
            log.warning("this replaces selector %d, `%s`, as the %s", old.id, old.css, name)
            remove(old.id)
    if name:
        renew_parts(store, place.site)
    return _listed(store, number)


def renew_parts(store: Store, site: str) -> None:
    store.optimistically(partial(descriptions.renew, store, site, everything=True))


def _field_name(given: str) -> str:
    name = " ".join(given.lower().split())
    name = _PART_NAMES.get(name, name)
    if not _NAME.fullmatch(name):
        raise UsageError(
            "a field's name begins with a letter, and has up to 40 letters, digits, spaces, - and _"
        )
    if name in RECORD_COLUMNS and name not in ROLES:
        raise UsageError(f"`scrape` has a column {name} of its own; give the field another name")
    return name


def _fitted(css: str, name: str | None, place: Place, roots: dict[SampledPage, Any]) -> str:
    """Return a selector that works on the served HTML, for one that may have been copied in a browser."""
    if css == _NOTHING and name in ROLES:
        return css
    for selector in dict.fromkeys((css, examples.without_added_body(css))):
        matches = [found for root in roots.values() if (found := matching.compiled(selector)(root))]
        if name and " > " in selector and 0 < len(matches) <= max(1, _ONE_PAGES * len(roots)) < len(roots):
            general = examples.selector_for(matches[0][:1], list(roots.values()), None) or selector
            pages = sum(bool(matching.compiled(general)(root)) for root in roots.values())
            return general if pages > len(matches) else selector
        if matches or not roots:
            return selector
    raise PageshapeError(
        f"`{css}` matches none of the {len(roots)} kept pages of {place}, so it has no coverage to lose. A browser's"
        f" page can differ from what is served, which `pageshape html {next(iter(roots)).url}` prints."
        " With --example VALUE, the selector is found for you"
    )


def _check_values(css: str, name: str, roots: Sequence[Any]) -> None:
    """Refuse a correction that would only empty its column."""
    matches = [one for root in roots for one in matching.compiled(css)(root)]
    if not elements.watched_value(matches, False, name):
        shown = elements.watched_value(matches, False, None)[:60]
        raise PageshapeError(
            f"`{css}` finds texts such as “{shown}”, and none holds a {name}. To keep them, give the field another name"
        )


def _from_example(value: str, name: str | None, place: Place, roots: Sequence[Any]) -> str:
    if name in ("record", "main"):
        raise UsageError(f"the {name} holds many values, so give a selector for it")
    places = examples.places_of(value, roots, may_be_part=name in _PARSED)
    if name in ("link", "next"):
        places = [
            one for match in places for one in elements.holder(match).xpath("ancestor-or-self::a[@href][1]")
        ]
    if found := examples.selector_for(places, roots, part_of(place.template, "record")):
        return found
    raise PageshapeError(
        f"“{value}” is on none of the {len(roots)} kept pages of {place} that were searched."
        " Copy it as a page shows it. If a script puts it there, crawl with --render"
    )


def _at(store: Store, place: Place) -> list[selectors.StoredSelector]:
    return [one for one in selectors.of_site(store, place.site) if one.template == place.number]


def _known(store: Store, place: Place, css: str, muted: bool, name: str | None = None) -> int | None:
    """One selector may serve several fields, as a byline has a date and an author."""
    known = next(
        (one for one in _at(store, place) if one.css == css and (not name or one.name in (None, name))), None
    )
    if known and known.muted != muted:
        raise UsageError(
            f"`{css}` is {'muted' if known.muted else 'watched'} there;"
            f" first run `pageshape selectors remove {known.id}`"
        )
    return known.id if known else None


def _store(store: Store, place: Place, css: str, name: str | None, roots: dict[SampledPage, Any]) -> int:
    record = part_of(place.template, "record")
    of_records = record is not None and f"{css} ".startswith(record.partition(", ")[0] + " ")
    number = selectors.add(store, css, place.site, place.number, False, of_records)
    for page, root in roots.items():
        found = bool(matches := matching.compiled(css)(root))
        value = elements.watched_value(matches, of_records, name)
        result = selectors.Result(found, False, found, page.fetched_at, None, misses=0, value=value)
        selectors.save_result(store, number, page.id, result)
    return number


def _listed(store: Store, number: int) -> WatchedSelector:
    return next(one for one in selectors.listed(store) if one.id == number)
