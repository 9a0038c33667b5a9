"""Dates, prices and authors' names, as people write them in any common language.

dateparser supplies each language's months and order, and price-parser reads amounts. Neither can say whether a text
is a date or a price at all ("3" is both), so that is decided here.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from importlib import resources
from typing import Any, NamedTuple

from price_parser.parser import parse_number

# A month is looked up in the page's language, and then in these.
_LANGUAGES = (
    "en de fr es pt it nl ru pl tr id sv da nb fi cs uk ro hu el sk bg hr sr sl ca et lv lt ms ar he fa hi bn th"
).split()
_MONTHS = "january february march april may june july august september october november december".split()
_DAY_FIRST_DOMAINS = tuple(".uk .ie .au .nz .in .za .sg .ng .ke .pk .eu".split())  # where pages say only "en"
_CENTURY_TURNS = 70  # of a year that has two digits
_YEAR = r"(?P<year>[12１２]\d{3})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|[º°.])?"
_NAME = r"(?P<name>[^\s\d.,/|:·•()-]{3,14}+)"
_GAP = r"[\s.,/-]{0,3}(?:(?:del?|of) |d['’])?"
_DATES = [
    re.compile(rf"(?<![\d.,]){form}(?![\d]|[.,]\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)",
        rf"(?P<first>\d\d?) ?(?P<mark>[-/.]) ?(?P<second>\d\d?) ?(?P=mark) ?{_YEAR}",
        r"(?<![-/])(?P<first>\d\d|\d(?=/))(?P<mark>[/.])(?P<second>\d\d|\d(?=/))(?P=mark)(?P<year>\d\d)(?!/)",
        rf"(?P<day>\d\d?) (?:tháng|thg) (?P<month>\d\d?),? (?:năm )?{_YEAR}",
        rf"{_DAY}{_GAP}{_NAME}{_GAP}{_YEAR}",
        rf"(?<!\w){_NAME}{_GAP}{_DAY}[\s,/-]{{1,3}}{_YEAR}",
        rf"{_YEAR}\.? (?:m\. )?{_NAME}\.? {_DAY}",
    )
]
_HAS_YEAR = re.compile(r"\d{4}|\d[/.]\d\d?[/.]\d\d")

_CURRENCIES = tomllib.loads(resources.files(__package__).joinpath("currencies.toml").read_text("utf-8"))
_CODES = {sign: sign for sign in _CURRENCIES["shared"].split()} | {
    sign: code for code, signs in _CURRENCIES["signs"].items() for sign in (code, *signs.split())
}
_SIGN = "|".join(map(re.escape, sorted(_CODES, key=len, reverse=True)))
_HAS_SIGN = re.compile(_SIGN)
# Cents that are set apart, as in `12<sup>99</sup>`, follow a space and end the amount.
_AMOUNT = (
    r"(?:\d{1,3}(?:(?:[ .,'’]\d{3}(?!\d))+|(?:,\d\d)+,\d{3})|\d{1,12})"
    rf"(?: ?[.,] ?\d\d?(?!\d)| \d\d(?= ?(?:$|{_SIGN})))?"
)
_PRICES = [
    re.compile(rf"(?<![^\W\d])(?<!\d)(?!PHP \d\b|R ?\d\b)(?P<sign>{_SIGN}) ?(?P<amount>{_AMOUNT})(?![\d%])"),
    re.compile(
        rf"(?<![\w.,:/])(?P<amount>{_AMOUNT})(?:[,.][-–])? ?(?P<sign>(?!R\b){_SIGN})(?![A-Za-zÀ-ɏа-я])"
    ),
]
_CODE = re.compile(rf"\b(?:{'|'.join(_CURRENCIES['signs'])})\b")
_BARE_AMOUNT = re.compile(rf"(?:\D{{0,20}}?:)? ?(?P<amount>{_AMOUNT})(?:[,.:][-–])?")
_FREE = frozenset("free gratis grátis gratuit gratuito kostenlos бесплатно 無料 免费".split())
_LONGEST = 300  # characters that are read of a text

_BY = "(?:von|par|por|door|av|di)"  # in other languages, where it may also be a part of a name
_BYLINE = re.compile(
    r"^(?:(?i:.{0,40}?\bby|(?:(?:geschrieben|écrit|publié|escrito|publicado|scritto) )?"
    rf"{_BY}|.{{0,50}}?\d(?: uhr)?[\s,.|·–-]+{_BY})(?: ?:|\s)|[\w ]{{2,14}}? ?[:：])\s*"
)
_AFTER_NAME = re.compile(r"\s(?:on|in|am|le|el|em|[|·•/–—-])(?:\s.*|$)|[,\s]+\d{1,4}\W.*")
_SAYS_BY = re.compile(
    rf"(?P<before>.{{0,40}}?)\b(?:(?:(?:posted|written|started|published) )?by|(?<=\d ){_BY})[ :]",
    re.IGNORECASE,
)
_NO_NAME = frozenset(
    "author autor auteur username user name none null nil undefined nan unknown by"
    " posted written published updated geschrieben veröffentlicht verfasst publié écrit publicado escrito pubblicato"
    " scritto geplaatst".split()
)
_NAME_WORDS = 8
_ASIDES = {
    part: re.compile(rf"\b(?:{'|'.join(re.escape(one.strip()) for one in words.split(','))})\b")
    for part, words in tomllib.loads(
        resources.files(__package__).joinpath("asides.toml").read_text("utf-8")
    ).items()
}


class Price(NamedTuple):
    amount: float
    currency: str | None  # an ISO 4217 code; or a sign that several share, such as "$"


def find_date(text: str, language: str = "", host: str = "") -> date | None:
    """Return the first whole date in a text: one with a day, a month and a year.

    `language` is the page's, such as "en-GB". With its `host`, it decides whether 03/04/2024 is in March.

    >>> [str(find_date(text)) for text in ("By Ann, 12. März 2024", "2024年3月12日", "14:30", "March 2024")]
    ['2024-03-12', '2024-03-12', 'None', 'None']
    """
    text = " ".join(text[:_LONGEST].split())
    if not _HAS_YEAR.search(text):
        return None
    matches = sorted((one for form in _DATES for one in form.finditer(text)), key=re.Match.start)
    return next((day for one in matches for day in _readings(one.groupdict(), language, host)), None)


def _readings(found: dict[str, str], language: str, host: str) -> Iterator[date]:
    """Yield the dates that a match can mean, the likeliest first."""
    if "name" in found:
        orders = [(_month_number(found["name"].lower(), language.partition("-")[0]), int(found["day"]))]
    elif "month" in found:
        orders = [(int(found["month"]), int(found["day"]))]
    else:
        orders = [(int(found["second"]), int(found["first"])), (int(found["first"]), int(found["second"]))]
        if found["mark"] != "." and _puts_month_first(language, host):
            orders.reverse()
    year = int(found["year"])
    if year < 100:
        year += 2000 if year < _CENTURY_TURNS else 1900
    for month, day in orders if year < 2200 else ():
        try:
            yield date(year, month, day)
        except ValueError:
            continue


def _puts_month_first(language: str, host: str) -> bool:
    if language in ("", "en") and host.endswith(_DAY_FIRST_DOMAINS):
        return False
    found = _locale(language) or _locale(language.partition("-")[0]) or _locale("en")
    return bool(found["date_order"] != "DMY")


@lru_cache(maxsize=2000)
def _month_number(word: str, language: str) -> int:
    """Return 0 for a word that is no month."""
    return next((months[word] for one in (language, *_LANGUAGES) if word in (months := _months(one))), 0)


@lru_cache(maxsize=200)
def _months(language: str) -> dict[str, int]:
    names = _locale(language)
    return {word.lower(): place for place, month in enumerate(_MONTHS, 1) for word in names.get(month, ())}


@lru_cache(maxsize=200)
def _locale(language: str) -> dict[str, Any]:
    """Return what dateparser knows of a language, or nothing. It is imported here, as few pages need it."""
    from dateparser.languages.loader import default_loader

    try:
        return dict(default_loader.get_locale(language).info)
    except ValueError:
        return {}


def find_price(text: str, is_named: bool = False) -> Price | None:
    """Return the first amount of money in a text. Where the markup `is_named` a price, a bare number will do.

    >>> find_price("2 for 1 290 Kč"), find_price("$12.90 AUD"), find_price("50% off", is_named=True)
    (Price(amount=1290.0, currency='CZK'), Price(amount=12.9, currency='AUD'), None)
    """
    text = " ".join(text[:_LONGEST].split())
    forms = _PRICES if _HAS_SIGN.search(text) else ()  # which is far quicker to rule out
    found = min(filter(None, (form.search(text) for form in forms)), key=re.Match.start, default=None)
    found = found or (_BARE_AMOUNT.fullmatch(text) if is_named else None)
    if not found:
        return Price(0.0, None) if is_named and text.lower().strip("!. ") in _FREE else None
    digits = re.sub(r"(?<=\d) (?=\d\d$)", "." if "." not in found["amount"] else ",", found["amount"])
    if (amount := parse_number(re.sub("[ '’]", "", digits))) is None:
        return None
    currency = _CODES.get(found.groupdict().get("sign", ""))
    if currency not in _CURRENCIES["signs"] and (code := _CODE.search(text)):
        currency = code[0]
    return Price(float(amount), currency)


def find_author(text: str) -> str | None:
    """Return the name in a byline.

    >>> find_author("Posted by Ann Lee on 3 May"), find_author("Autor: Jo"), find_author("Author:")
    ('Ann Lee', 'Jo', None)
    >>> find_author("Geschrieben am 4. April 2023 von Jörg Weiß"), find_author("Publié le 4 avril 2023")
    ('Jörg Weiß', None)
    """
    text = " ".join(text[:_LONGEST].split())
    if "://" in text:
        return None
    name = _AFTER_NAME.sub("", _BYLINE.sub("", text, count=1)).strip(" ,;:|·•-–—")
    is_name = any(map(str.isalpha, name)) and len(name.split()) <= _NAME_WORDS and not find_date(name)
    return name if is_name and name.lower() not in _NO_NAME else None


def is_byline(text: str) -> bool:
    """
    >>> [is_byline(one) for one in ("By Ann Lee", "3 May 2024 by Ann", "Started by ann", "Stand by me")]
    [True, True, True, False]
    """
    found = _SAYS_BY.match(text.strip())
    return bool(found and (not found["before"] or find_date(found["before"])))


def is_aside(part: str, text: str) -> bool:
    """Return True if the words before a "date" or a "price" show that it is not the page's own, or is "former".

    >>> is_aside("date", "Joined: 5 May 2010"), is_aside("price", "£50, with free delivery")
    (True, False)
    """
    return bool(_ASIDES[part].search(re.split(r"\d", text.lower(), maxsplit=1)[0]))


def is_one(part: str, text: str) -> bool:
    """Return True if a text that is meant as a "price", "date" or "author" holds one."""
    if part == "price":
        return find_price(text, is_named=True) is not None
    return (find_date(text) if part == "date" else find_author(text)) is not None
