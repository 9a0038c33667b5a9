"""A template's name and parts, from what its pages have in common."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from pageshape.templates.parts import ROLES, Proposal

Proposals = Mapping[str, Proposal]  # one page's, by role

_LEAST_VOTES = {"next": 0.15}  # a list's last page has no such link, and many lists have one page
_USUAL_LEAST_VOTES = 0.3
_AS_GOOD = 0.9  # of the most votes
_VALUES, _OTHER_FORM = ("price", "date", "author"), 0.1  # the share of pages that earns a second selector
_MAY_BE_FRAME = ("record", "link", "price", "author")
_ACTIONS = frozenset("add create new edit delete view show list index all".split())
_SURE = 0.6  # mean confidence, for a category to serve as a name
_COMMON = 0.8
_NAME_LENGTH = 40


def choose_parts(pages: Sequence[Proposals], elsewhere: Collection[Proposals]) -> dict[str, tuple[str, str]]:
    """The selector that most pages offer for each part, and a sample of what it finds.

    `elsewhere` has a page of each of the site's other templates.
    """
    chosen: dict[str, tuple[str, str]] = {}
    for role in ROLES:
        offers = [page[role] for page in pages if role in page]
        if not offers or len(offers) < _LEAST_VOTES.get(role, _USUAL_LEAST_VOTES) * len(pages):
            continue
        if role in _MAY_BE_FRAME and _is_frame(offers, [page[role] for page in elsewhere if role in page]):
            continue
        start = chosen.get("record", ("",))[0] if role == "link" else None
        if (best := _most_offered(offers, start)) is None:
            continue
        rest = [offer for offer in offers if best not in offer.selectors]
        forms = best.split(", ")
        if role in _VALUES and len(rest) >= max(2, _OTHER_FORM * len(offers)):  # as a price that is on sale
            forms += (_most_offered(rest, None) or best).split(", ")
        chosen[role] = (
            ", ".join(dict.fromkeys(forms)),
            next(one.sample for one in offers if best in one.selectors),
        )
    return chosen


def _most_offered(offers: Sequence[Proposal], record: str | None) -> str | None:
    """Of the selectors that nearly as many pages offer as any, the one that they rank highest.

    With a `record`, only those that begin with it.
    """
    ranks = defaultdict(list)
    for offer in offers:
        for rank, selector in enumerate(offer.selectors):
            if record is None or f"{selector} ".startswith(f"{record} "):
                ranks[selector].append(rank)
    most = max(map(len, ranks.values()), default=0)
    good = [selector for selector, found in ranks.items() if len(found) >= _AS_GOOD * most]
    return min(
        good, key=lambda selector: (sum(ranks[selector]) / len(ranks[selector]), selector), default=None
    )


def _is_frame(offers: Sequence[Proposal], elsewhere: Sequence[Proposal]) -> bool:
    """As a basket's total is: the same on all of these pages, and on other kinds of page too."""
    samples = {offer.sample for offer in offers}
    return len(offers) > 2 and len(samples) == 1 and sum(one.sample in samples for one in elsewhere) >= 2


@dataclass(frozen=True)
class Clues:
    """What a name can be made from."""

    words: Sequence[str]  # of the URLs, the most particular first
    category: str | None
    confidence: float
    pattern: str
    is_list: bool = False  # its pages have records with links
    name: str | None = None  # that it has had so far


def choose_names(clues: Mapping[int, Clues], taken: Collection[str]) -> dict[int, str]:
    """Distinct names. The templates that come first get first choice.

    >>> shop = {1: Clues(["shop"], "product", 0.9, "/shop/…"), 2: Clues(["shop"], "collection", 0.9, "/shop/…")}
    >>> choose_names(shop | {3: Clues(["add", "reviews", "shop"], "service", 0.4, "/shop/…")}, [])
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
    """A word of the URLs is never wrong, and a category may be."""
    pair = " ".join(reversed(words[:2]))
    if clues.pattern == "/":
        yield "home"
    if words and clues.category and words[0] in (clues.category, f"{clues.category}s"):
        yield clues.category
    if words and words[0] in _ACTIONS:
        yield pair
    elif words and leading[words[0]] == 1:
        yield words[0]
    if clues.category and clues.confidence >= _SURE and clues.category != "homepage":
        yield clues.category
    yield from filter(None, (*words[:1], pair))
    if words and "{" not in clues.pattern:
        yield f"{words[0]} index"
    if not words:
        yield clues.category if clues.category and clues.category != "homepage" else "other"


def _plain(word: str) -> str:
    """Empty for a script's name, a language, or a mere letter or two."""
    if re.fullmatch(r"(?:index|default)\.\w+|[a-z]{2}-[a-zA-Z]{2}", word):
        return ""
    stem = re.sub(r"\.[A-Za-z]{2,5}$", "", unquote(word))
    plain = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem))).lower()
    return plain[:_NAME_LENGTH].strip() if len(plain) > 2 or not plain.isascii() else ""
