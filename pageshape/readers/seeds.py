"""Seed lists: a URL or domain a line, a `rank,domain` list, a CSV with a URL column, a sitemap, bookmarks or JSON."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lxml import etree

from pageshape.core import urls
from pageshape.core.files import read_text
from pageshape.errors import InputError
from pageshape.readers.sitemaps import read_sitemap
from pageshape.readers.tables import Line, clean, read_table

log = logging.getLogger("pageshape")
_COLUMNS = [
    *"url urls link links website web homepage webpage seed seeds origin domain domains host hostname".split(),
    *("site", "address", "web address", "website url", "page url", "site url", "start url"),
]
_MARKUP = re.compile(r"\s*<(?:[?!]|[a-z][\w-]*(?::[\w-]+)?[\s>])", re.IGNORECASE)
_DECLARATION = re.compile(r"^\s*<\?xml\s[^>]*>")  # it may name an encoding that the text is no longer in
_NOT_A_PAGE = re.compile(
    r"^[$@](?:schema|context|type)$|^\w*(?:icon|image|logo|thumbnail|avatar)\w*$"
    r"|^(?:exclu|deny|disallow|ignore|skip|block)\w*$",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?:^|\s)#.*")
# A whole URL, up to where the next one begins.
_URL = re.compile(r"""https?://(?:(?![,;|]['"]?(?:https?://|www\.))[^\s<>"“”])+""", re.IGNORECASE)
# What ends a URL that follows a quote, Markdown's emphasis, or the start of a link in Slack or Jira.
_CLOSING = {"'": "'", "`": "`", "*": "*", "<": "|", "|": "]", "[": "]"}
_COLUMN_END = re.compile(r"[,;|](?![_%+])")
_WORD = re.compile(r""""([^"]+)"|([^\s"<>]+)""")
_FILE_NAME = re.compile(r"[^/]*\.(?:s?html?|php|aspx?|jsp|pdf)(?:[?#].*)?", re.IGNORECASE)


def read_seeds(path: Path) -> list[str]:
    """The seeds as written. A line with none, or one that is unclear, is named in a warning."""
    text = read_text(path)
    if (listed := _in_markup(path, text)) is None:
        listed = _in_json(text)
    if listed is not None:
        if not (seeds := [url for url in map(str.strip, listed) if _URL.match(url) and urls.from_user(url)]):
            raise InputError(path, "no URL in it")
        return list(dict.fromkeys(seeds))
    table = read_table(path, text, _COLUMNS)
    if table is None:
        lines = [(n, _COMMENT.sub("", line.strip("\ufeff \r"))) for n, line in enumerate(text.split("\n"), 1)]
        lines = [(n, line) for n, line in lines if line.strip(",;| \t") and not line.startswith("sep=")]
        has_columns = len(lines) > 1 and all(_COLUMN_END.search(line) for _, line in lines)
        found = [(n, line, _in_line(line, has_columns)) for n, line in lines]
    else:
        found = [(row.number, row.problem or ", ".join(row.cells.values()), _in_row(row)) for row in table]
    seeds = [seed for _, _, in_line in found for seed in in_line]
    if not seeds:
        raise InputError(path, "no URL or domain name in it")
    for number, line, in_line in found:
        if not in_line:
            log.warning("skipped %s line %d: no URL or domain name (%s)", path, number, line[:100])
        elif table is None and (doubt := _doubt(line, in_line[-1])):
            log.warning("%s line %d: took %s; %s", path, number, in_line[-1], doubt)
    return list(dict.fromkeys(seeds))


def _in_markup(path: Path, text: str) -> list[str] | None:
    """Return what a sitemap, a feed or a page of links leads to, and none of its namespaces, icons or scripts."""
    if not _MARKUP.match(text):
        return None
    if sitemap := read_sitemap(_DECLARATION.sub("", text).encode("utf-8", "replace"), ""):
        if sitemap.problem:
            log.warning("%s: %s", path, sitemap.problem)
        return list(sitemap.listed)
    root: Any = etree.fromstring(
        text.encode("utf-8", "replace"), etree.HTMLParser(encoding="utf-8", huge_tree=True)
    )
    links = (
        []
        if root is None
        else root.xpath("//a/@href | //outline/@htmlurl | //outline[not(@htmlurl)]/@xmlurl")
    )
    texts = [] if links or root is None else root.xpath("//text()[not(ancestor::script | ancestor::style)]")
    return [*map(str, links), *(url for one in texts for url in _whole_urls(one, False))]


def _in_json(text: str) -> list[str] | None:
    """Return the URLs among its values, without those of schemas and pictures. None if it is no JSON with any."""
    if not text.lstrip().startswith(("[", "{")):
        return None
    for documents in ([text], text.strip().split("\n")):  # JSON, or JSON Lines
        with suppress(ValueError, RecursionError):
            values = list(_strings([json.loads(one) for one in documents if one.strip()]))
            return [url for value in values for url in _whole_urls(value, False)] or None
    return None


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if not _NOT_A_PAGE.search(key):
                yield from _strings([key, inner])


def _in_row(row: Line) -> list[str]:
    """From the first URL column that has any. A name or a street may be under "site" or "address"."""
    if row.problem:
        return []
    named = [_in_line(row.cells[name], False) for name in _COLUMNS if row.cells.get(name)]
    whole = [seeds for seeds in named if any(map(_URL.match, seeds))]
    return next(filter(None, [*whole, *named]), []) or _whole_urls(" ".join(row.cells.values()), False)


def _in_line(line: str, has_columns: bool) -> list[str]:
    """Before a whole URL, what merely looks like a domain is its name."""
    first = _URL.search(line)
    rest = _URL.sub(" ", line[first.start() :]) if first else line
    words = [word for found in _WORD.finditer(rest) for word in _cells(found, has_columns or bool(first))]
    domains = [word for word in words if urls.from_user(word) and not (first and _FILE_NAME.fullmatch(word))]
    is_list = first is None or len(domains) == len(words)  # and not a URL with a remark
    return _whole_urls(line, has_columns) + (domains if is_list else [])


def _cells(found: re.Match[str], has_columns: bool) -> list[str]:
    word = clean(found[found.lastindex or 0]).strip(",;|[]()")
    is_whole = (found[1] or not has_columns) and urls.from_user(word)
    return [word] if is_whole else list(filter(None, map(clean, _COLUMN_END.split(word))))


def _whole_urls(line: str, has_columns: bool) -> list[str]:
    seeds = []
    for found in _URL.finditer(line):
        url, before = clean(found[0]), line[: found.start()][-1:]
        if closing := _CLOSING.get(before):
            url = url.partition(closing)[0]
        is_column = before != '"' and (has_columns or before in (",", ";", "|"))
        if is_column or not urls.from_user(url):
            url = _COLUMN_END.split(url)[0]
        url = url.rstrip(",;|") if found.start() == 0 else _without_punctuation(url)
        seeds.append(url)
    return [url for url in seeds if urls.from_user(url)]


def _without_punctuation(url: str) -> str:
    """For a URL within a sentence or a Markdown link."""
    url = url.partition("](")[0].rstrip(".,;:!?|")
    while url.endswith(")") and url.count(")") > url.count("("):
        url = url[:-1].rstrip(".,;:!?")
    return url


def _doubt(line: str, url: str) -> str:
    """Whether the line could have meant a longer or a shorter URL."""
    path, after = "/".join(url.split("/")[3:]), line.rpartition(url)[2]
    if not (path and _URL.match(url)) or f'"{url}"' in line:
        return ""
    if after.startswith(" ") and _FILE_NAME.fullmatch(after.strip()):
        return "if it has a space, write that as %20"
    if re.match(r"[,;|]\w", after) or re.search(r",[A-Z]", path):
        return "to be clear where it ends, put it in quotes, or give the file a header with a `url` column"
    return ""
