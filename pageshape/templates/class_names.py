"""Which class names and ids a person wrote, and so may be relied on, and which a build tool made up."""

from __future__ import annotations

import re
from operator import itemgetter
from typing import NamedTuple

from pageshape.features.arrays import Memo

# In any script. Such a name needs no escape in a selector.
_PLAIN = re.compile(
    r"[A-Za-z_][\w\xa1-\U0010ffff-]{1,59}|[\xa1-\U0010ffff][\w\xa1-\U0010ffff-]{0,59}", re.ASCII
)
TEST_IDS = ("data-testid", "data-test-id", "data-test", "data-cy", "data-qa")
_TEST_ID = re.compile(r"[\w:./-]{2,60}")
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


class Sort:
    """Of a name, the most useful first. Up to `ID` they are stable: likely to outlast a new build or a new look."""

    TEST_ID = 0
    TELLING = 1
    NUMBERED = 2  # as in "level2"
    STEM = 3  # the written beginning of a generated name, as in `Card_price__x7Gh2`
    ID = 4
    STYLING = 5  # it only says how the element looks
    GENERATED = 6
    USELESS = 7  # a state such as "active", or a name that would need an escape


class Name(NamedTuple):
    """One class, id or test id."""

    sort: int
    text: str  # of a generated one, only any stem
    form: str  # with its digits blanked
    ending: str  # of a selector
    words: tuple[str, ...] = ()  # if it is stable


NAMELESS = Name(Sort.USELESS, "", "", "")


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


def _read_class(name: str) -> Name:
    if not _is_plain(name) or (_STATE.fullmatch(name) and not _NAMES_A_PART.fullmatch(name)):
        return NAMELESS
    module = ("__" in name or "--" in name) and _MODULE.fullmatch(name)
    if module and not is_generated(stem := module[1] or module[2]):
        return Name(Sort.STEM, stem, DIGITS.sub("0", stem), f'[class*="{stem}"]', _words(stem))
    form = DIGITS.sub("0", name)
    if is_generated(name):
        return Name(Sort.GENERATED, "", form, f".{name}")
    if _STYLING.fullmatch(name):
        return Name(Sort.STYLING, name, form, f".{name}")
    return Name(Sort.NUMBERED if name[-1].isdigit() else Sort.TELLING, name, form, f".{name}", _words(name))


def _read_id(name: str) -> Name:
    is_stable = _is_written(name) and _is_plain(name)
    return Name(Sort.ID, name, "", f"#{name}", _words(name)) if is_stable else NAMELESS


def read_test_id(attribute: str, name: str) -> Name:
    is_stable = _TEST_ID.fullmatch(name) and _is_written(name)
    return Name(Sort.TEST_ID, name, "", f'[{attribute}="{name}"]', _words(name)) if is_stable else NAMELESS


def _words(name: str) -> tuple[str, ...]:
    return tuple(map(str.lower, _PIECES.findall(name) if name.isascii() else re.split("[-_]", name)))


def _is_written(identifier: str) -> bool:
    """Return False for an id that is made up, or that has a number and so is an item's own."""
    return not (DIGITS.search(identifier) or is_generated(identifier))


def classes_in(attribute: str) -> list[str]:
    """Return the classes that count in a class attribute."""
    written = attribute.split()[:30]
    if "sc-" in attribute and any(name.startswith("sc-") or "-sc-" in name for name in written):
        # styled-components adds a second class of random letters, which can look like a word.
        return [name for name in written if not _RANDOM_LETTERS.fullmatch(name)]
    return written


def names_of(classes: str, identifier: str, *others: Name) -> list[Name]:
    """Return the names that a selector could find an element by, the most useful first."""
    found = (*others, *map(CLASSES.__getitem__, dict.fromkeys(classes_in(classes))), IDS[identifier])
    return sorted((one for one in found if one.ending), key=itemgetter(0))


_IS_RANDOM = Memo(_is_random, 20_000)
CLASSES, IDS = Memo(_read_class, 20_000), Memo(_read_id, 20_000)
