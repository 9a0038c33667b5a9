"""Working out the names, URL patterns and parts of a site's templates from its stored pages."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pageshape.errors import NotFoundError, UsageError
from pageshape.records import Part, Template
from pageshape.store import members, templates
from pageshape.store.connection import Row, Store
from pageshape.templates import matching, url_patterns
from pageshape.templates.descriptions import Clues, Proposals, choose_names, choose_parts
from pageshape.templates.signatures import Signature
from pageshape.templates.url_patterns import GOOD_F1, UrlPattern

MEASURED_PAGES = 500  # of a template, for its parts' coverage
_SITE_URLS = 5000
_TOGETHER = templates.LARGEST + templates.NEWEST  # whose URLs are told from one another


def listed(store: Store, site: str | None) -> list[Template]:
    """Templates that a crawl has not described yet, or that format 1 stored, are described here."""
    with store.snapshot():
        found = templates.of_site(store, site)
        fresh: dict[int, dict[str, Any]] = {}
        for name in {one.site for one in found if not one.name}:
            fresh |= describe(store, name)
    found = [replace(one, **fresh.get(one.template, {})) for one in found]
    names = {one.template: one.name for one in found}
    return [replace(one, note=_note(one, names)) for one in found]


def _note(template: Template, names: Mapping[int, str]) -> str:
    others = ", ".join(f"{names[other]} (#{other})" for other in template.overlaps if other in names)
    if template.regex_f1 < GOOD_F1:
        return f"URLs cannot tell these pages from {others or 'others'} (F1 {template.regex_f1:.2f})."
    return (
        f"Their URLs have the same shape as some of {others}, so the regex may mistake new pages."
        if others
        else ""
    )


def find(store: Store, given: int | str, sites: Collection[str]) -> Row:
    """The row for an id, a former id, or a name that `listed` shows on `sites`, or with none on any."""
    text = " ".join(str(given).lower().split()).removeprefix("#")
    if text.isdecimal():
        ids, where = [int(text[:30])], ""
    else:
        ids, where = (
            templates.with_name(store, text, sites),
            f" on {', '.join(sorted(sites))}" if sites else "",
        )
        if not ids:  # it may not have been saved yet
            shown = [one for site in sites for one in listed(store, site)] if sites else listed(store, None)
            ids = [one.template for one in shown if one.name == text]
    found = [row for number in ids if (row := templates.get(store, number))]
    if not found:
        raise NotFoundError(f"no template {given}{where}; `pageshape templates` lists them")
    if len(found) > 1:
        choices = ", ".join(f"{row['id']} on {row['site']}" for row in found[:5])
        raise UsageError(f"{len(found)} sites have a template named {text}; give its id, such as {choices}")
    return found[0]


def named(store: Store, given: int | str, sites: Collection[str]) -> Template:
    row = find(store, given, sites)
    for one in listed(store, row["site"]):
        if one.template == row["id"]:
            return one
    raise NotFoundError(f"no page of template {row['id']} works at present; `pageshape status` shows why")


def describe(store: Store, site: str) -> dict[int, dict[str, Any]]:
    """For each template that may have changed, new values for fields of its `Template`. Nothing is saved."""
    categories, rows = (
        templates.categories(store, site),
        {row["id"]: row for row in templates.living(store, site)},
    )
    sizes = {template: sum(one["pages"] for one in counts) for template, counts in categories.items()}
    by_size = sorted(sizes, key=lambda template: (-sizes[template], template))
    stale = {template for template in by_size if rows[template]["pending"] or not rows[template]["name"]}
    chosen = by_size[:_TOGETHER] + [template for template in by_size[_TOGETHER:] if template in stale]
    pages = {one: members.real_pages(store, one, MEASURED_PAGES if one in stale else 3) for one in chosen}

    patterns = _patterns(store, site, pages)
    typical = {template: _proposals(pages[template][0]) for template in chosen[:_TOGETHER]}
    clues = {
        template: Clues(
            patterns[template].words,
            categories[template][0]["category"],
            (categories[template][0]["confidence"] or 0) * categories[template][0]["pages"] / sizes[template],
            "/" if all(page["is_entry"] for page in pages[template]) else patterns[template].pattern,
            is_list="link" in typical.get(template, {}),
            name=rows[template]["name"],
        )
        for template in chosen
    }
    names = choose_names(clues, {rows[template]["name"] for template in rows if template not in clues})
    # One whose pages all fail keeps what it has, for when they are back.
    found: dict[int, dict[str, Any]] = {template: {} for template in rows if template not in sizes}
    for template, urls in patterns.items():
        found[template] = {
            "name": names[template],
            "pattern": urls.pattern,
            "regex": urls.regex,
            "regex_f1": urls.f1,
            "overlaps": urls.overlaps,
        }
        if template in stale:
            elsewhere = [one for other, one in typical.items() if other != template]
            found[template]["parts"] = _parts(store, pages[template], elsewhere)
    return found


def _patterns(store: Store, site: str, pages: Mapping[int, Sequence[Row]]) -> dict[int, UrlPattern]:
    sample = defaultdict(list)
    for page in members.site_pages(store, site, _SITE_URLS):
        sample[page["template"]].append(page["url"])
    urls = {template: sample[template] or [page["url"] for page in own] for template, own in pages.items()}
    found = url_patterns.learn({template: urls[template] for template in list(urls)[:_TOGETHER]})
    for template in list(urls)[_TOGETHER:]:
        found |= url_patterns.learn({template: urls[template]})
    return found


def _proposals(page: Row) -> Proposals:
    return Signature.from_bytes(page["signature"]).parts if page["signature"] else {}


def _parts(store: Store, pages: Sequence[Row], elsewhere: Collection[Proposals]) -> dict[str, Part]:
    """A page that offered a selector is known to match it. On the others it is run, if their HTML is kept."""
    signatures = {page["id"]: Signature.from_bytes(page["signature"]) for page in pages if page["signature"]}
    chosen = choose_parts([signature.parts for signature in signatures.values()], elsewhere)
    measured = [page for page in pages if page["html"]] or [page for page in pages if page["signature"]]
    hits = dict.fromkeys(chosen, 0)
    for page in measured:
        known: set[str] = set()
        if signature := signatures.get(page["id"]):
            known = signature.matching if page["html"] else signature.offered
        sure = {
            role
            for role, (selector, _) in chosen.items()
            if not known.isdisjoint([selector, *selector.split(", ")])
        }
        document = None if len(sure) == len(chosen) else matching.kept(store, page["html"])
        for role, (selector, _) in chosen.items():
            hits[role] += role in sure or (document is not None and bool(document.css(selector)))
    return {
        role: Part(selector, round(hits[role] / len(measured), 3), len(measured), sample)
        for role, (selector, sample) in chosen.items()
        if hits[role]
    }
