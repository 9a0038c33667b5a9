"""What a URL's form suggests: a file, a date, one of many like it, or a known URL with a fresh token."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.store import frontier
from pageshape.store.connection import Store
from pageshape.store.frontier import Answer

_FILE_EXTENSIONS = frozenset(
    """7z aac apk avi avif bin bmp bz2 css csv deb dmg doc docx eot epub exe flac flv gif gz ico ics
    iso jar jpeg jpg json m4a m4v mkv mov mp3 mp4 mpeg mpg msi odp ods odt ogg otf pdf png ppt pptx
    ps rar rpm svg tar tgz tif tiff ttf wav webm webp whl wma wmv woff woff2 xls xlsx xz zip
    zst""".split()
)
_FORMAT = re.compile(
    r"(?<![^&])(?:format|output)=(txt|csv|tab|tsv|json|xml|rss|atom|ics|pdf|zip)(?![^&])", re.I
)
_DATED_STEP = 20  # a link to a dated URL counts as this many
_DATED = re.compile(
    r"(?<!\d)(?:19|2\d)\d\d[-/_]?(?:0?[1-9]|1[0-2])(?:[-/_]?[0-3]?\d)?(?!\d)|[?&](?:year|month"
    r"|week|date|day)=|calendar",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(2\d{3})[-/](?:0?[1-9]|1[0-2])(?![\d])|[?&](?:y|year)=(\d{4})")
_COMPARED = 20  # known URLs of one form
_INCONCLUSIVE = (PageState.ERROR, PageState.NEEDS_JAVASCRIPT)  # different pages look alike in these states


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


def family(url: str) -> str:
    """URLs of one family are put further back the more of them there are.

    >>> family("http://a.example/details/7"), family("http://a.example/docs/intro")
    ('/details/N', '/docs/*')
    """
    folder, _, last = urls.pattern(url).rpartition("/")
    return f"{folder}/{last if 'N' in last or '?' in last else '*'}"


def token_repeats(store: Store, links: Iterable[str], is_unchanged: bool) -> set[str]:
    """Return the links that differ from queued ones only in a token.

    A form's token is known by its name. Any other random value may be an id, so it takes two things:
    the page that offers it `is_unchanged`, and the URLs with other values have all given one answer.
    """
    by_form: dict[str, list[str]] = {}
    for url in links:
        if (is_unchanged or urls.has_form_token(url)) and (form := urls.token_form(url)):
            by_form.setdefault(form, []).append(url)
    found: set[str] = set()
    for form, members in by_form.items():
        known = frontier.answers_by_token_form(store, form, _COMPARED)
        if urls.has_form_token(members[0]):
            found.update(members if known else members[1:])
        elif _are_one_answer([row for row in known if row.is_judged]):
            found.update(members)
    return found


def _are_one_answer(rows: Sequence[Answer]) -> bool:
    answers = {
        (
            row.state,
            row.digest,
            row.redirect and (urls.token_form(row.redirect) or row.redirect),
        )
        for row in rows
    }
    return len(rows) > 1 and len(answers) == 1 and rows[0].state not in _INCONCLUSIVE
