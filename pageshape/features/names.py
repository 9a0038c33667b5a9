"""What class names, ids and ARIA roles say about elements."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from functools import cache

import numpy as np

from pageshape.features.arrays import TERM_BITS, TERM_MASK, Ints, Mask, Memo, expanded, hash_text, numbered
from pageshape.features.document import Document
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.tags import INLINE, TAG_ID, TAGS, tag_set
from pageshape.features.words import BREAK

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_GENERATED = re.compile(r"\d[a-zA-Z]+\d")
_STYLE_VALUE = re.compile(r"\[[^\s\x00]*")  # as in top-[var(--header-height)]
_SEPARATE = bytes(b if b == 0 or (b < 128 and chr(b).isalnum()) else 32 for b in range(256))
_DECLARING = ("role", "itemprop", "itemtype")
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
    labels: list[str]  # the distinct class attributes and ids, after an empty one
    class_of: Ints  # each element's place in those
    id_of: Ints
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
    (classed, classes), (identified, ids) = document.column("class"), document.column("id")
    labels, chosen = numbered(classes + ids)
    class_of, id_of = np.zeros((2, len(document)), np.int64)
    class_of[classed], id_of[identified] = chosen[: len(classes)], chosen[len(classes) :]

    # Each distinct label is read once, into terms that carry a suggested role in their high bits.
    source = _STYLE_VALUE.sub("", f" {BREAK} ".join(labels)).encode().translate(_SEPARATE).decode()
    coded = np.frombuffer(b"".join(map(_TOKENS.__getitem__, source.split())), "<i8")
    places = (coded >= 0).nonzero()[0]
    label_of = places - np.arange(len(places))
    suggested = np.maximum(coded, 0) >> TERM_BITS
    suggested[1:][suggested[:-1] == _MODIFIER] = 0  # "has-sidebar" is no sidebar
    telling = suggested.take(places).nonzero()[0]
    named = np.zeros(len(labels), np.int64)
    np.maximum.at(named, label_of.take(telling), suggested.take(places.take(telling)) % _MODIFIER)

    stated = {name: document.values(name) for name in _DECLARING}
    roles = _roles(document, np.maximum(named.take(class_of), named.take(id_of)), stated["role"])
    declared = [
        f"{name}:{one.rpartition('/')[2]}" for name, found in stated.items() for one in found.values()
    ]
    members, choices = expanded(np.bincount(label_of, minlength=len(labels)), chosen)
    terms, owners = (coded.take(places) & TERM_MASK).take(members), np.concatenate((classed, identified))
    return Names(terms, owners.take(choices), roles, declared, labels, class_of, id_of, stated["itemprop"])


def _roles(document: Document, named: Ints, aria: dict[int, str]) -> Ints:
    """What an element states counts before its tag, and that before its names. But a pager is always one."""
    tags = document.tags
    named *= ~_NEVER_A_REGION.take(tags)
    by_tag = _BY_TAG.take(tags)
    roles = np.where(by_tag, by_tag, named)
    stated = {index: role for index, value in aria.items() if (role := _BY_ARIA.get(value.lower()))}
    types = document.values("type", tags == TAG_ID["input"])
    hidden = (*document.values("hidden"), *(index for index, one in types.items() if one.lower() == "hidden"))
    stated |= dict.fromkeys(hidden, Role.OVERLAY)
    roles[list(stated)] = list(stated.values())
    roles[named == Role.PAGINATION] = Role.PAGINATION
    return roles


def clear_false_roles(skeleton: Skeleton) -> None:
    """Clear, in place, the roles that cannot be the page's frame whatever they are called."""
    roles = skeleton.roles
    frame = (roles > 0) & (roles <= Role.OVERLAY)
    if not frame.any():
        return
    prose = skeleton.totals(skeleton.words * ~skeleton.within("a"))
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
