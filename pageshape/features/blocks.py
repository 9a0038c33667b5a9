"""The blocks of sparse features that the learner reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto

from pageshape.core.urls import is_web
from pageshape.features import cues, identity, signals
from pageshape.features.arrays import Ints, hash_texts, places_of
from pageshape.features.names import name_words
from pageshape.features.page import PageFeatures
from pageshape.features.parsed import ParsedPage
from pageshape.features.text import phrases

_URL_CHARACTERS = 100
_MAX_FIELDS = 40


class Half(Enum):
    """The side of the distance that a block counts towards."""

    STRUCTURE = auto()
    CONTENT = auto()


@dataclass(frozen=True)
class Block:
    """A bag of hashed terms for each page, which the learner reads as one unit-length vector.

    Parameters
    ----------
    salt
        Hashed into each term, to keep blocks apart. Take the next free one, and never change or reuse it.
    name
        Its key in stored features and in model files, so it is fixed too.
    meaning
        What an explanation calls it.
    weight
        The squared length that its vector is scaled to.
    extract
        Reads the terms from the parsed page, each as often as it occurs. They are stored with its features.
    derive
        In place of `extract`: works the terms out from features that are stored anyway.
    field
        In place of either: its terms are the page's words in this one of `text.FIELDS`. So it takes part in the
        tf-idf cosine.
    is_url
        Its terms come from the URL, so it is left out when the URL is hidden.
    version
        As for `Measure`.
    """

    salt: int
    name: str
    meaning: str
    half: Half
    weight: float
    _: KW_ONLY
    extract: Callable[[ParsedPage], Ints] | None = None
    derive: Callable[[PageFeatures], Ints] | None = None
    field: str = ""
    is_url: bool = False
    version: int = 1


def _nesting(page: PageFeatures) -> Ints:
    """Each element's tag, paired with its parent's."""
    tags = page.skeleton.tags
    return tags[page.skeleton.parents] * 256 + tags


def _main_names(page: ParsedPage) -> Ints:
    return page.names.terms[page.tree.main[page.names.owners]]


def _declared(page: ParsedPage) -> Ints:
    types = (f"schema:{name}" for name in page.notes.schema_types)
    tokens = (*types, *page.names.declared, *signals.declarations(page.document))
    return hash_texts([token.lower()[:60] for token in tokens])


def _phrases(page: ParsedPage) -> Ints:
    hashes, owners = phrases(page.words)
    return hashes[page.tree.main[owners]]


def _fields(page: ParsedPage) -> Ints:
    """The main region's form fields: how many there are of each type, and the words of their names."""
    fields = places_of(page.where("input select textarea") & page.tree.main)[:_MAX_FIELDS].tolist()
    elements, tags = list(map(page.document.attributes, fields)), map(page.document.tag, fields)
    types = [
        one.get("type", "text").lower() if tag == "input" else tag
        for one, tag in zip(elements, tags, strict=True)
    ]
    shown = [one for one, kind in zip(elements, types, strict=True) if kind != "hidden"]
    counts = [f"{kind} {min(count, 4)}" for kind, count in Counter(types).items()]
    words = [word for one in shown for word in name_words(one.get("name", "")[:60])]
    return hash_texts({f"{min(len(shown), 9)}", *types, *counts, *(f"name {word}" for word in words)})


def _url_words(page: PageFeatures) -> Ints:
    return hash_texts(signals.url_tokens(page.url))


def _url_grams(page: PageFeatures) -> Ints:
    """Each run of four characters after the host."""
    path = f"/{page.url.split('/', 3)[-1][:_URL_CHARACTERS].lower()}$" if is_web(page.url) else ""
    return hash_texts(path[start : start + 4] for start in range(len(path) - 3))


# Those of weight 0 add nothing to accuracy. Models of format 1 read them, and lessons know a site's frame by `names`.
_DECLARED = (
    Block(0, "nesting", "how its tags nest", Half.STRUCTURE, 0.7, derive=_nesting),
    Block(1, "main_names", "its class names", Half.STRUCTURE, 1.0, extract=_main_names),
    Block(2, "names", "its class names", Half.STRUCTURE, 0, extract=lambda page: page.names.terms),
    Block(3, "declared", "its metadata", Half.STRUCTURE, 1.0, extract=_declared),
    Block(4, "content", "its words", Half.CONTENT, 1.0, field="content"),
    Block(5, "main", "its words", Half.CONTENT, 1.0, field="main"),
    Block(6, "lead", "its title", Half.CONTENT, 1.5, field="lead"),
    Block(7, "heading", "its headings", Half.CONTENT, 0, field="heading"),
    Block(8, "control", "its links and buttons", Half.CONTENT, 1.0, field="control"),
    Block(9, "phrases", "its short labels", Half.CONTENT, 1.0, extract=_phrases),
    Block(10, "links", "where its links lead", Half.CONTENT, 0, extract=lambda page: page.links.shapes),
    Block(11, "url", "its URL", Half.CONTENT, 1.1, derive=_url_words, is_url=True),
    Block(12, "url_grams", "its URL", Half.CONTENT, 0.9, derive=_url_grams, is_url=True),
    Block(13, "fields", "its form fields", Half.STRUCTURE, 0.6, extract=_fields, version=2),
    Block(14, "cues", "what it calls itself", Half.CONTENT, 0.4, derive=cues.in_markup),
    Block(15, "url_cues", "its URL", Half.CONTENT, 0.4, derive=cues.in_url, is_url=True),
    Block(16, "wrappers", "its class names", Half.STRUCTURE, 0.5, extract=identity.wrappers, version=3),
    Block(
        17,
        "holdings",
        "what it declares and embeds",
        Half.STRUCTURE,
        0.5,
        extract=identity.holdings,
        version=3,
    ),
    Block(
        18,
        "relations",
        "where its links lead",
        Half.STRUCTURE,
        0.5,
        extract=identity.link_relations,
        is_url=True,
        version=3,
    ),
    Block(19, "name", "its title", Half.CONTENT, 0.8, extract=identity.name, version=3),
    Block(20, "name_cues", "what it calls itself", Half.CONTENT, 0.4, extract=identity.name_cues, version=3),
    Block(21, "opening", "its opening words", Half.CONTENT, 0.5, extract=identity.opening, version=3),
    Block(22, "url_end", "its URL", Half.CONTENT, 0.6, derive=identity.url_end, is_url=True),
    Block(23, "url_end_cues", "its URL", Half.CONTENT, 0.25, derive=identity.url_end_cues, is_url=True),
    # Only a page that is read within its site has these: see `classifier.sites`.
    Block(24, "place", "its place in the site", Half.CONTENT, 0.8),
    Block(25, "anchors", "the links to it", Half.CONTENT, 0.6),
    Block(26, "site_words", "its site's words", Half.CONTENT, 0.4),
)
# Structure comes first, so that each half of a page's terms is one slice.
BLOCKS = tuple(sorted(_DECLARED, key=lambda block: block.half is Half.CONTENT))
