"""The names, URL patterns and parts of a site's templates, from what their stored pages have in common."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import unquote

from pageshape.errors import NotFoundError, UsageError
from pageshape.records import Template
from pageshape.store import members, selectors, templates
from pageshape.store.connection import Store
from pageshape.store.members import SampledPage
from pageshape.store.templates import StoredTemplate
from pageshape.templates import template_parts, url_patterns
from pageshape.templates.url_patterns import GOOD_F1, UrlPattern

_ACTIONS = frozenset("add create new edit delete view show list index all".split())
_COMMON = 0.8
_NAME_LENGTH = 40
MEASURED_PAGES = 500  # of a template, for its parts' coverage
_SITE_URLS = 5000
_SAVED_AT_ONCE = 200
_TOGETHER = templates.LARGEST + templates.NEWEST  # whose URLs are told from one another


@dataclass(frozen=True)
class Clues:
    """What a name can be made from."""

    words: Sequence[str]  # of the URLs, the most particular first
    category: str | None  # if its pages are surely of one
    pattern: str
    is_list: bool = False  # its pages have records with links
    name: str | None = None  # that it has had so far


def choose_names(clues: Mapping[int, Clues], taken: Collection[str]) -> dict[int, str]:
    """Give the templates distinct names. Those that come first get first choice.

    >>> shop = {1: Clues(["shop"], "product", "/shop/…"), 2: Clues(["shop"], "collection", "/shop/…")}
    >>> choose_names(shop | {3: Clues(["add", "reviews", "shop"], None, "/shop/…")}, [])
    {1: 'product', 2: 'collection', 3: 'reviews add'}
    """
    words = {template: list(filter(None, map(_plain, one.words))) for template, one in clues.items()}
    if len(words) > 2:  # a word that nearly all have, such as a script's name, is a last resort
        counts = Counter(word for found in words.values() for word in set(found))
        common = {word for word, count in counts.items() if count > max(2, _COMMON * len(words))}
        words = {key: [word for word in found if word not in common] or found for key, found in words.items()}
    singles = {one.category for one in clues.values() if not one.is_list}
    leading = Counter(found[0] for found in words.values() if found)
    names = {template: one.name for template, one in clues.items() if one.name and one.name == one.category}
    used = {*taken, *names.values()}
    for template, one in clues.items():
        if template in names:  # it outlasts a change of URLs
            continue
        options = list(_options(one, words[template], leading))
        if one.is_list and not words[template] and options[0] == one.category and one.category in singles:
            options.insert(0, f"{one.category} list")
        names[template] = next((name for name in options if name not in used), f"{options[0]} {template}")
        used.add(names[template])
    return names


def _options(clues: Clues, words: Sequence[str], leading: Counter[str]) -> Iterator[str]:
    """Yield names, the best first. A word of the URLs is never wrong, and a category may be."""
    pair = " ".join(reversed(words[:2]))
    if clues.pattern == "/":
        yield "home"
    if words and clues.category and words[0] in (clues.category, f"{clues.category}s"):
        yield clues.category
    if words and words[0] in _ACTIONS:
        yield pair
    elif words and leading[words[0]] == 1:
        yield words[0]
    if clues.category and clues.category != "homepage":
        yield clues.category
    yield from filter(None, (*words[:1], pair))
    if words and "{" not in clues.pattern:
        yield f"{words[0]} index"
    if not words:
        yield clues.category if clues.category and clues.category != "homepage" else "pages"


def _plain(word: str) -> str:
    """Return a URL's word as plain text, or nothing for a script's name, a language, or a letter or two."""
    if re.fullmatch(r"(?:index|default)\.\w+|[a-z]{2}-[a-zA-Z]{2}", word):
        return ""
    stem = re.sub(r"\.[A-Za-z]{2,5}$", "", unquote(word))
    plain = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem))).lower()
    return plain[:_NAME_LENGTH].strip() if len(plain) > 2 or not plain.isascii() else ""


def listed(store: Store, site: str | None) -> list[Template]:
    """Return the templates of a site, or of all. Any that upkeep has not described yet are described here."""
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


def find(store: Store, given: int | str, sites: Collection[str]) -> StoredTemplate:
    """Return the row for an id, a former id, or a name that `listed` shows on `sites`, or with none on any."""
    text = " ".join(str(given).lower().split()).removeprefix("#")
    if text.isdecimal():
        ids, where = [int(text[:30])], ""
    else:
        ids = templates.with_name(store, text, sites)
        where = f" on {', '.join(sorted(sites))}" if sites else ""
        if not ids:  # it may not have been saved yet
            shown = [one for site in sites for one in listed(store, site)] if sites else listed(store, None)
            ids = [one.template for one in shown if one.name == text]
    found = [row for number in ids if (row := templates.get(store, number))]
    if not found:
        raise NotFoundError(f"no template {given}{where}; `pageshape templates` lists them")
    if len(found) > 1:
        choices = ", ".join(f"{row.id} on {row.site}" for row in found[:5])
        raise UsageError(f"{len(found)} sites have a template named {text}; give its id, such as {choices}")
    return found[0]


def named(store: Store, given: int | str, sites: Collection[str]) -> Template:
    row = find(store, given, sites)
    for one in listed(store, row.site):
        if one.template == row.id:
            return one
    raise NotFoundError(f"no page of template {row.id} works at present; `pageshape status` shows why")


def rename(store: Store, template: StoredTemplate, name: str) -> None:
    """Give a template the user's name for good. An empty one lets it be named from its pages again."""
    name = " ".join(name.lower().split())
    if len(name) > _NAME_LENGTH or not name.isprintable() or name.removeprefix("#").isdecimal():
        raise UsageError(
            f"a template needs a printable name of up to {_NAME_LENGTH} characters that is no number"
        )
    with store.transaction():
        for other in templates.living(store, template.site):
            if name and other.id != template.id and name in (other.name, other.given_name):
                raise UsageError(
                    f"template {other.id} of {other.site} is called {name}; rename that one first"
                )
        templates.give_name(store, template.id, name or None)
    store.optimistically(partial(renew, store, template.site))


def renew(store: Store, site: str, everything: bool = False) -> None:
    """Describe the site's templates that may have changed, or all, and save that. Call this `optimistically`."""
    found = list(describe(store, site, everything).items())
    # One that only has pages in the backlog has not been grouped, and a name would say that it has.
    waiting = {
        row.id for row in templates.living(store, site) if not (row.members or row.pending or row.name)
    }
    found = [(template, values) for template, values in found if template not in waiting]
    for start in range(0, len(found), _SAVED_AT_ONCE):
        with store.transaction():
            for template, values in found[start : start + _SAVED_AT_ONCE]:
                templates.save_description(store, template, values)


def describe(store: Store, site: str, everything: bool = False) -> dict[int, dict[str, Any]]:
    """Return new values for the fields of each `Template` that may have changed. Nothing is saved."""
    categories = templates.categories(store, site)
    rows: dict[int, StoredTemplate] = {row.id: row for row in templates.living(store, site)}
    sizes = {template: sum(one.pages for one in counts) for template, counts in categories.items()}
    by_size = sorted(sizes, key=lambda template: (-sizes[template], template))
    stale = {
        template for template in by_size if everything or rows[template].pending or not rows[template].name
    }
    chosen = by_size[:_TOGETHER] + [template for template in by_size[_TOGETHER:] if template in stale]
    pages = {one: members.real_pages(store, one, MEASURED_PAGES if one in stale else 3) for one in chosen}

    patterns = _patterns(store, site, pages)
    typical = {template: template_parts.proposals(pages[template][0]) for template in chosen[:_TOGETHER]}
    clues = {
        template: Clues(
            patterns[template].words,
            categories[template][0].category if templates.is_sure(categories[template]) else None,
            "/" if all(page.is_entry for page in pages[template]) else patterns[template].pattern,
            is_list="link" in typical.get(template, {}),
            name=rows[template].name,
        )
        for template in chosen
        if not (rows[template].given_name or (rows[template].keeps_name and rows[template].name))
    }
    kept = {one: row.given_name or row.name or "" for one, row in rows.items() if one not in clues}
    names = kept | choose_names(clues, set(kept.values()))
    # One whose pages all fail keeps what it has, for when they are back.
    found: dict[int, dict[str, Any]] = {template: {} for template in rows if template not in sizes}
    named = sorted(
        selectors.of_site(store, site), key=lambda one: one.template is not None
    )  # its own come last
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
            given = {one.name: one.css for one in named if one.name and one.template in (None, template)}
            found[template]["parts"] = template_parts.measured(store, pages[template], elsewhere, given)
    return found


def _patterns(store: Store, site: str, pages: Mapping[int, Sequence[SampledPage]]) -> dict[int, UrlPattern]:
    sample: dict[int | None, list[str]] = defaultdict(list)
    for page in members.site_pages(store, site, _SITE_URLS):
        sample[page.template].append(page.url)
    urls = {template: sample[template] or [page.url for page in own] for template, own in pages.items()}
    found = url_patterns.learn({template: urls[template] for template in list(urls)[:_TOGETHER]})
    for template in list(urls)[_TOGETHER:]:
        found |= url_patterns.learn({template: urls[template]})
    return found
