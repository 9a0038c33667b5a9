"""Which class names and ids a person wrote, and so may be relied on, and which a build tool made up."""

from __future__ import annotations

import re
from enum import IntEnum
from operator import itemgetter
from typing import NamedTuple

from pageshape.features.arrays import Memo

# In any script. Such a name needs no escape in a selector.
_PLAIN = re.compile(
    r"[A-Za-z_][\w\xa1-\U0010ffff-]{1,59}|[\xa1-\U0010ffff][\w\xa1-\U0010ffff-]{0,59}", re.ASCII
)
_TEST_ID = re.compile(r' (\[data-[a-z-]+="([\w:./-]{2,60})"\])$')
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_GENERATED_START = re.compile(
    r"(?:css|sc|jsx|jss|svelte|astro|emotion|styled|makeStyles|ng-tns|_ng\w+|ember|yui)[-_\d]"
    r"|_[\w-]{4,}$|e[a-z\d]{5,8}\d$"
)
_GENERATED_DIGITS = re.compile(r"\d[a-zA-Z]+\d|\d{3}|[a-z]\d+[a-z]|[A-Z]\d+[A-Za-z]|[-_]\d+[a-zA-Z]{3}")
DIGITS = re.compile(r"\d+")
_RANDOM_LETTERS = re.compile(r"[A-Za-z]{6}|[a-z]*[A-Z][A-Za-z]{0,6}")
_CONSONANTS = re.compile(r"[bcdfghjklmnpqrstvwxz]{6}|q[^ul]", re.IGNORECASE)
# A CSS module's name and hash. Without a capital or digit in the hash, only its usual form tells it from BEM.
_MODULE = re.compile(
    r"([A-Za-z]+_[A-Za-z\d]+__)(?![a-z]{5}$)[\w-]{5}"
    r"|([A-Za-z][\w-]*?[a-z\d](?:___?|--))(?![A-Z][a-z]+$)(?=.*[A-Z\d])[\w-]{5,8}",
    re.ASCII,
)
_STATE = re.compile(
    r"""(?:is|has|js|no|not|tag|category|cat|status|lang|language|author|term|postid|page-id)[-_].*
    |active|current|selected|open|closed|disabled|first|last|(?:.*-)?(?:odd|even)|row\d|hidden|show|collapsed|loaded|lazy\w*""",
    re.VERBOSE,
)
_NAMES_A_PART = re.compile(
    r"(?:author|category|tag|status)[-_](?:name|link|box|bio|info|list|page|title|card)s?"
)
_STYLING = re.compile(
    r"""(?:col|offset|order|[mp][trblxyse]?|[wh]|d|g[xy]?|z|bg|text|font|fw|fs|flex|grid|gap|space|align|justify
        |items|self|float|pull|push|border|rounded|shadow|overflow|position|leading|tracking|min|max|opacity
        |top|bottom|left|right|fa|icon|glyphicon|bi|u|uk|tw|span)-.*
    |row|col|columns?|container(?:-fluid)?|clearfix|clear|group|flex|grid|block|inline(?:-\w+)?|relative|absolute
    |fa[srb]?|btn(?:-(?:sm|lg|xs|block|primary|secondary|default|success))?|small|large|left|right|center|bold
    |list-unstyled|sr-only|truncate|wrap(?:per)?|inner|ui|muted|one|two|three|four|five|six|eight|nine|ten|twelve|sixteen|wide""",
    re.VERBOSE,
)


class Naming(NamedTuple):
    """What an element's class attribute and id say."""

    classes: tuple[str, ...]  # without generated names, and without states such as "active"
    stems: tuple[str, ...]  # the written beginnings of generated names, as in `Card_price__x7Gh2`
    id: str
    first: str  # the one class that best stands for the element, with its digits blanked
    stable: tuple[str, ...]  # endings of selectors that are likely to outlast a new build or a new look
    styling: tuple[str, ...]  # last resorts: classes that only say how it looks, and then generated ones
    words: frozenset[str]  # in the stable names


_NAMELESS = Naming((), (), "", "", (), (), frozenset())


class _Sort(IntEnum):
    """Of a class name, the most useful first."""

    TELLING = 0
    NUMBERED = 1  # as in "level2"
    STEM = 2
    STYLING = 3
    GENERATED = 4
    USELESS = 5


def is_generated(name: str) -> bool:
    """
    >>> [name for name in "css-1x9b2k kXqPzR post-1042 price_color productCard h2".split() if is_generated(name)]
    ['css-1x9b2k', 'kXqPzR', 'post-1042']
    """
    if (
        _GENERATED_START.match(name)
        or "-sc-" in name
        or (DIGITS.search(name) and _GENERATED_DIGITS.search(name))
    ):
        return True
    return any(map(_IS_RANDOM.__getitem__, name.replace("_", "-").split("-")))


def _is_random(word: str) -> bool:
    pieces = _PIECES.findall(word) if word.isascii() else []
    is_chopped = len(pieces) > 2 and sum(map(len, pieces)) < 2.7 * len(pieces)
    return is_chopped or (len(word) < 9 and bool(_CONSONANTS.search(word)))


def has_generated(selector: str) -> bool:
    return any(map(is_generated, re.findall(r"\.([\w-]+)", selector)))


def _is_plain(name: str) -> bool:
    return name.isprintable() and bool(_PLAIN.fullmatch(name))


def _read_class(name: str) -> tuple[_Sort, Naming]:
    """Its sort, and what it says on its own."""
    if not _is_plain(name) or (_STATE.fullmatch(name) and not _NAMES_A_PART.fullmatch(name)):
        return _Sort.USELESS, _NAMELESS
    module = ("__" in name or "--" in name) and _MODULE.fullmatch(name)
    if module and not is_generated(stem := module[1] or module[2]):
        return _Sort.STEM, Naming(
            (), (stem,), "", DIGITS.sub("0", stem), (f'[class*="{stem}"]',), (), _words(stem)
        )
    first, ending = DIGITS.sub("0", name), (f".{name}",)
    if is_generated(name):
        return _Sort.GENERATED, Naming((), (), "", first, (), ending, _NAMELESS.words)
    if _STYLING.fullmatch(name):
        return _Sort.STYLING, Naming((name,), (), "", first, (), ending, _NAMELESS.words)
    sort = _Sort.NUMBERED if name[-1].isdigit() else _Sort.TELLING
    return sort, Naming((name,), (), "", first, ending, (), _words(name))


def _words(name: str) -> frozenset[str]:
    return frozenset(map(str.lower, _PIECES.findall(name) if name.isascii() else re.split("[-_]", name)))


def _read_attribute(attribute: str) -> Naming:
    """What its classes say, joined with the most useful first."""
    written = list(dict.fromkeys(attribute.split()[:30]))
    if "sc-" in attribute and any(name.startswith("sc-") or "-sc-" in name for name in written):
        # styled-components adds a second class of random letters, which can look like a word.
        written = [name for name in written if not _RANDOM_LETTERS.fullmatch(name)]
    if len(written) < 2:
        return _CLASSES[written[0]][1] if written else _NAMELESS
    _, namings = zip(*sorted(map(_CLASSES.__getitem__, written), key=itemgetter(0)), strict=True)
    classes, stems, _, firsts, stable, styling, words = zip(*namings, strict=True)
    return Naming(
        sum(classes, ()),
        sum(stems, ()),
        "",
        firsts[0],
        sum(stable, ()),
        sum(styling, ()),
        frozenset().union(*words),
    )


def _is_written(identifier: str) -> bool:
    """Return False for an id that is made up, or that has a number and so is an item's own."""
    return not (DIGITS.search(identifier) or is_generated(identifier))


def _read_label(label: str) -> Naming:
    if label.endswith('"]') and " [data-" in label:
        naming, test_id = NAMINGS[label.rpartition(" [data-")[0]], _TEST_ID.search(label)
        if not test_id or not _is_written(test_id[2]):
            return naming
        stems, stable = (*naming.stems, test_id[2]), (test_id[1], *naming.stable)
        return naming._replace(stems=stems, stable=stable, words=naming.words | _words(test_id[2]))
    attribute, mark, identifier = label.partition(" #")
    if not mark:
        return _read_attribute(attribute)
    naming = NAMINGS[attribute]
    if not (_is_plain(identifier) and _is_written(identifier)):
        return naming
    stable = (*naming.stable, f"#{identifier}")
    words = naming.words | _words(identifier)
    return Naming(naming.classes, naming.stems, identifier, naming.first, stable, naming.styling, words)


_IS_RANDOM = Memo(_is_random, 20_000)
_CLASSES = Memo(_read_class, 20_000)
NAMINGS: Memo[Naming] = Memo(_read_label, 10_000)  # by the text of `Names.labels`
