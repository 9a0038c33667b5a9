"""What a URL's form suggests: a file, a combination of filters, a date. `trials` has the pages decide."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pageshape import urls

_FILE_EXTENSIONS = frozenset(
    """7z aac apk avi avif bin bmp bz2 css csv deb dmg doc docx eot epub exe flac flv gif gz ico ics
    iso jar jpeg jpg json m4a m4v mkv mov mp3 mp4 mpeg mpg msi odp ods odt ogg otf pdf png ppt pptx
    ps rar rpm svg tar tgz tif tiff ttf wav webm webp whl wma wmv woff woff2 xls xlsx xz zip
    zst""".split()
)
_FORMAT = re.compile(
    r"(?<![^&])(?:format|output)=(txt|csv|tab|tsv|json|xml|rss|atom|ics|pdf|zip)(?![^&])", re.I
)
_MAX_REPEATS = 3  # of one path segment
_MAX_SEGMENTS = 20
_DATED_STEP = 20  # a link to a dated URL counts as this many
_DATED = re.compile(
    r"(?<!\d)(?:19|2\d)\d\d[-/_]?(?:0?[1-9]|1[0-2])(?:[-/_]?[0-3]?\d)?(?!\d)|[?&](?:year|month"
    r"|week|date|day)=|calendar",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(2\d{3})[-/](?:0?[1-9]|1[0-2])(?![\d])|[?&](?:y|year)=(\d{4})")
_FACETS = re.compile(r"(?:/[a-z]+[-_:=,][a-z0-9]+)+/([a-z]+)[-_:=,]([a-z0-9]+)/?$")
_FACET = re.compile(r"/([a-z]+)[-_:=,]([a-z0-9]+)")
_PAGING = re.compile(
    r"(?:p|pg|pn|page|paged|page_?n(?:o|um|umber)|start|offset|from|skip)=[0-9]*", re.IGNORECASE
)
_PAGE_FOLDER = re.compile(r"/(?:page|p)[-/]?[0-9]+/?$", re.IGNORECASE)
_LIST_SEPARATOR = re.compile(r"[,;]|%2C|%7C|%3B")


def file_group(url: str) -> str | None:
    """The group of like URLs that it is in, if it seems to name a file that is no page.

    >>> [file_group(f"http://a.example/{path}") for path in ("wiki/File:Map.png", "img/a/b1/Map.png", "map")]
    ['wiki/File:*.png', 'img/*/*/*.png', None]
    >>> file_group("http://a.example/wiki/Map?format=txt&v=2")
    'wiki/*.txt?format&v'
    """
    path, _, query = url.partition("?")
    *folders, name = path.split("/")[3:] or [""]
    if (extension := path.rpartition(".")[2].lower()) not in _FILE_EXTENSIONS:
        if not (named := _FORMAT.search(query)):
            return None
        extension = named[1].lower()
    kept = [folder if len(folder) > 2 and not re.search(r"\d", folder) else "*" for folder in folders[:3]]
    namespace = re.match(r"(?:[^:]{1,30}:)?", name.replace("%3A", ":"))
    keys = "&".join(sorted({pair.partition("=")[0] for pair in query.split("&")}))
    return "/".join([*kept, f"{namespace[0] if namespace else ''}*.{extension}"]) + (keys and f"?{keys}")


def repeats_itself(url: str) -> bool:
    """
    >>> repeats_itself("http://a.example/products/products/products/products/")
    True
    """
    segments = url.partition("?")[0].split("/")[3:]
    if len(segments) <= _MAX_REPEATS:
        return False
    return len(segments) > _MAX_SEGMENTS or max(Counter(segments).values()) > _MAX_REPEATS


def pages_without_new_text_after(url: str, count: int, has_new_text: bool, this_year: int) -> int:
    """The `count` after one more link.

    A page has new text if no other page of its site has the same words, numbers aside.
    """
    year = _YEAR.search(url)
    in_future = year is not None and int(year[1] or year[2]) > this_year + 1
    if has_new_text and not in_future:
        return 0
    return count + (_DATED_STEP if in_future or is_dated(url) else 1)


def is_dated(url: str) -> bool:
    return bool(_DATED.search(url, len(urls.origin(url))))


def facet_keys(links: Iterable[str]) -> set[str]:
    """The filters that a page offers as path segments, such as `colour-red` and `size-m`."""
    values: dict[str, set[str]] = {}
    for url in links:
        if match := _FACETS.search(url):
            values.setdefault(match[1], set()).add(match[2])
    keys = {key for key, offered in values.items() if len(offered) > 1}
    return keys if len(keys) > 1 else set()


class Listing(NamedTuple):
    """A URL as a path and the choices made on it, page numbers aside."""

    path: str
    choices: frozenset[tuple[str, str]]


def listing(url: str, facets: Collection[str]) -> Listing:
    """
    >>> found = listing("http://a.example/shop/fit-slim/size-m?colour=red,blue&page=2", ["size"])
    >>> found.path, sorted(found.choices)
    ('/shop', [('colour', 'blue'), ('colour', 'red'), ('fit', 'slim'), ('size', 'm')])
    """
    path, _, query = url[len(urls.origin(url)) :].partition("?")
    path, choices = _PAGE_FOLDER.sub("", path), set()
    if facets and (match := _FACETS.search(path)) and match[1] in facets:
        path, choices = path[: match.start()], set(_FACET.findall(match[0]))
    for pair in query.split("&"):
        if pair and not _PAGING.fullmatch(pair):
            key, _, values = pair.partition("=")
            choices |= {(key, value) for value in _LIST_SEPARATOR.split(values)}
    return Listing(path, frozenset(choices))


def lengthens_a_value(before: Listing, after: Listing) -> bool:
    """As a link does that holds the address of its own page."""
    return any(
        key == old_key and old and value.startswith(old) and not value.isdigit()
        for key, value in after.choices - before.choices
        for old_key, old in before.choices - after.choices
    )


def family(url: str) -> str:
    """URLs of one family are put further back the more of them there are.

    >>> family("http://a.example/details/7"), family("http://a.example/docs/intro")
    ('/details/N', '/docs/*')
    """
    folder, _, last = urls.pattern(url).rpartition("/")
    return f"{folder}/{last if 'N' in last or '?' in last else '*'}"
