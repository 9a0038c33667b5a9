"""What class names, ids and ARIA roles say about elements."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np

from pageshape.features.arrays import TERM_BITS, TERM_MASK, Ints, Mask, Memo, hash_text
from pageshape.features.parsing import Document
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.tags import INLINE, TAG_ID, TAGS, tag_set
from pageshape.features.words import BREAK

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_GENERATED = re.compile(r"\d[a-zA-Z]+\d")
_STYLE_VALUE = re.compile(r"\[[^\s\x00]*")  # as in top-[var(--header-height)]
_SEPARATE = bytes(b if b == 0 or (b < 128 and chr(b).isalnum()) else 32 for b in range(256))
_DECLARING = ("role", "itemprop", "itemtype")
_STATING = frozenset(("hidden", *_DECLARING))
TEST_IDS = ("data-testid", "data-test-id", "data-test", "data-cy", "data-qa")
_NOTABLE = _STATING | {"id", *TEST_IDS}
_CLASS_ALONE = ["class"]
_MODIFIER = 15
_BY_WORD = {
    word: role
    for role, words in {
        Role.HEADER: "header masthead topbar",
        Role.NAVIGATION: "nav navbar navigation menu megamenu breadcrumb breadcrumbs navheader",
        Role.FOOTER: "footer navfooter",
        Role.SIDEBAR: "sidebar aside sidenav sphinxsidebar",
        Role.OVERLAY: "cookie cookies consent gdpr modal popup drawer onetrust",
        Role.PAGINATION: "pagination pager paging paginator pagenav",
        Role.COMMENTS: "comments",
        _MODIFIER: "has with no is without show",
    }.items()
    for word in words.split()
}
_BY_ARIA = {
    "banner": Role.HEADER,
    "navigation": Role.NAVIGATION,
    "contentinfo": Role.FOOTER,
    "complementary": Role.SIDEBAR,
    "dialog": Role.OVERLAY,
    "alertdialog": Role.OVERLAY,
    "main": Role.MAIN,
}
_BY_TAG = np.zeros(len(TAGS), np.int64)
_BY_TAG[[TAG_ID[tag] for tag in ("header", "nav", "footer", "aside", "dialog", "main")]] = range(1, 7)
_NEVER_A_REGION = INLINE | tag_set("html head body img button input label svg h1 h2 h3 h4 h5 h6 th")


@dataclass(frozen=True)
class Names:
    """Each word of each class and id as a term, with the element that carries it."""

    terms: Ints
    owners: Ints
    roles: Ints
    declared: list[str]  # ARIA roles and microdata
    # Each distinct class attribute, with " #" and the id after it, and then any test id as a selector.
    labels: list[str]
    label_of: Ints  # each element's place in those
    itemprops: dict[int, str]  # by element

    def having(self, words: str) -> Mask:
        """Marks the elements that have any of these words in a class or id."""
        marks = np.zeros(len(self.roles), dtype=bool)
        marks[self.owners[(self.terms == _terms_of(words)[:, None]).any(axis=0)]] = True
        return marks


@cache
def _terms_of(words: str) -> Ints:
    return np.array([hash_text(word) & TERM_MASK for word in words.split()])


def name_words(token: str) -> list[str]:
    """
    >>> name_words("productCard"), name_words("1x9b2k")
    (['product', 'card'], [])
    """
    if len(token) > 1 and token.islower() and token.isalpha():
        return [token]
    return [] if _GENERATED.search(token) else [word.lower() for word in _WORD.findall(token)]


def _read_token(token: str) -> bytes:
    """Terms, each with the role that it suggests in its high bits."""
    if token == BREAK:
        return struct.pack("<q", -1)
    words = name_words(token[:60])
    return struct.pack(
        f"<{len(words)}q", *[hash_text(w) & TERM_MASK | _BY_WORD.get(w, 0) << TERM_BITS for w in words]
    )


_TOKENS = Memo(_read_token)


def read_names(document: Document) -> Names:
    elements = document.elements
    names, declared, stated, itemprops = [""] * len(elements), [], dict[int, int](), {}
    for index, keys in enumerate(map(type(document.root).keys, elements)):
        if "class" in keys:
            names[index] = elements[index].get(b"class")
        if keys and keys != _CLASS_ALONE and not _NOTABLE.isdisjoint(keys):
            get = elements[index].get
            names[index] += f" #{get(b'id', '')}"
            for key in filter(keys.__contains__, TEST_IDS):
                # In brackets and without spaces, it gives no terms.
                names[index] += f' [{key}="{get(key)}"]' if len(get(key).split()) == 1 else ""
                break
            if not _STATING.isdisjoint(keys):
                declared += [f"{k}:{get(k).rpartition('/')[2]}" for k in _DECLARING if k in keys]
                role = Role.OVERLAY if "hidden" in keys else _BY_ARIA.get(get("role", "").lower())
                stated |= {index: role} if role else {}
                if "itemprop" in keys:
                    itemprops[index] = get("itemprop")
    distinct = dict(zip(dict.fromkeys(names), count()))
    chosen = np.fromiter(map(distinct.__getitem__, names), np.int64, len(names))

    # Each distinct name is read once, into terms that carry a suggested role in their high bits.
    source = _STYLE_VALUE.sub("", f" {BREAK} ".join(distinct)).encode().translate(_SEPARATE).decode()
    coded = np.frombuffer(b"".join(map(_TOKENS.__getitem__, source.split())), "<i8")
    places = np.flatnonzero(coded >= 0)
    name_of = places - np.arange(len(places))
    suggested = np.maximum(coded, 0) >> TERM_BITS
    suggested[1:][suggested[:-1] == _MODIFIER] = 0  # "has-sidebar" is no sidebar
    named = np.zeros(len(distinct), np.int64)
    np.maximum.at(named, name_of, suggested[places] % _MODIFIER)

    tags = document.tags
    roles = np.where(_NEVER_A_REGION[tags], 0, named[chosen])
    paging = roles == Role.PAGINATION
    roles = np.where(_BY_TAG[tags] > 0, _BY_TAG[tags], roles)
    roles[list(stated)] = list(stated.values())
    for index in np.flatnonzero(tags == TAG_ID["input"]).tolist():
        if elements[index].get("type", "").lower() == "hidden":
            roles[index] = Role.OVERLAY
    roles[paging] = Role.PAGINATION
    # Repeat each distinct name's terms for every element that has that name.
    sizes = np.bincount(name_of, minlength=len(distinct))
    counts = sizes[chosen]
    owners = np.repeat(np.arange(len(elements)), counts)
    shift = (np.cumsum(sizes) - sizes)[chosen] - (np.cumsum(counts) - counts)
    terms = coded[places[np.arange(len(owners)) + shift[owners]]] & TERM_MASK
    return Names(terms, owners, roles, declared, list(distinct), chosen, itemprops)


def clear_false_roles(skeleton: Skeleton) -> None:
    """Clear, in place, the roles that cannot be the page's frame whatever they are called."""
    roles = skeleton.roles
    frame = (roles > 0) & (roles <= Role.OVERLAY)
    if not frame.any():
        return
    prose = skeleton.totals(skeleton.words * ~skeleton.inside(skeleton.where("a")))
    wraps_page = (prose > 0.6 * prose[0]) & (skeleton.text > 0.5 * skeleton.text[0])
    wraps_page &= roles != Role.OVERLAY
    wraps_page |= (skeleton.totals(roles == Role.MAIN) > 0) | (skeleton.text > 0.95 * skeleton.text[0])
    in_content = skeleton.inside((roles == Role.MAIN) | skeleton.where("article"))
    own_trim = in_content & ((roles == Role.HEADER) | (roles == Role.FOOTER))
    headers = (roles == Role.HEADER) & ~own_trim & ~wraps_page
    if headers.any():  # a header that starts late belongs to a card or a post
        before = np.cumsum(skeleton.words * ~skeleton.inside(frame & ~wraps_page))
        own_trim |= headers & (before > 60)
    roles[frame & (wraps_page | own_trim)] = Role.NONE
