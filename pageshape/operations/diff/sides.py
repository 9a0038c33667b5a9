"""One side of a comparison: a host's pages by their paths, now or at a date."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.times import DAY, parse_since, to_iso
from pageshape.errors import NotFoundError, UsageError
from pageshape.store import sites, whole_sites
from pageshape.store.connection import Store
from pageshape.store.whole_sites import PageThen

_LATEST = "9999"
_INDEX = re.compile(r"(?<=/)index\.html?(?=\?|$)")


@dataclass(frozen=True)
class Side:
    """`root` is what its URLs begin with after the scheme: a host, and any folder."""

    name: str
    site: str
    root: str
    moment: str | None
    pages: dict[str, PageThen]  # by path
    unfetched: frozenset[str]  # paths that its crawl has come upon and left out, so far

    @classmethod
    def named(cls, store: Store, text: str, now: float) -> Side:
        """Read "host", "host/folder" or "host@date". A folder of saved files goes by its site's name."""
        place, moment = _split(text.strip(), now)
        site = sites.named(store, place)
        every = whole_sites.at(store, site, moment or _LATEST)
        root = _root(place, site, every)
        pages: dict[str, PageThen] = {}
        for page in sorted(
            every, key=lambda one: one.state == PageState.OK
        ):  # of two spellings, the real one
            if path := path_in(root, page.url):
                pages[path] = page
        if not pages:
            raise NotFoundError(_why_empty(store, place, site, moment, every))
        left_out = () if moment else whole_sites.unfetched(store, site, root.partition("/")[0])
        unfetched = frozenset(filter(None, (path_in(root, url) for url in left_out))) - pages.keys()
        name = root if urls.is_web(every[0].url) else site
        return cls(
            f"{name} at {moment}" if moment else name,
            site,
            root,
            moment,
            dict(sorted(pages.items())),
            unfetched,
        )

    @property
    def real(self) -> dict[str, PageThen]:
        return {path: page for path, page in self.pages.items() if page.state == PageState.OK}


def path_in(root: str, url: str) -> str | None:
    """Return a URL's path and query below a root, in one spelling.

    >>> [path_in("a.example/v2", f"https://a.example/{rest}") for rest in ("v2/b/index.html?z=1&a=2", "v22/b")]
    ['/b/?a=2&z=1', None]
    """
    rest = (urls.sorted_query(url) or url).partition("://")[2]
    rest = f"{rest}/" if rest == root else rest
    return _INDEX.sub("", rest[len(root) :]) if rest.startswith(f"{root}/") else None


def _split(text: str, now: float) -> tuple[str, str | None]:
    """A day stands for its end."""
    place, mark, when = text.rpartition("@")
    if not mark or (place.endswith("/") and "/" in when) or urls.from_user(when):
        return text, None
    try:
        moment = parse_since(when, now)
    except ValueError as error:
        raise UsageError(f"the date of {place}: {error}") from None
    if not place:
        raise UsageError(f"{text}: name the host too, as in example.com{text}")
    return place, to_iso(moment + DAY - 1 if moment % DAY == 0 and ":" not in when else moment)


def _root(place: str, site: str, every: list[PageThen]) -> str:
    """A host stands for its twin with or without "www." if only that has real pages."""
    rests = [one.url.partition("://")[2] for one in every if one.state == PageState.OK]
    if every and not urls.is_web(every[0].url):
        return posixpath.commonpath([posixpath.dirname(one.url.partition("://")[2]) for one in every])
    url = _INDEX.sub("", urls.from_user(place) or f"https://{place}/")
    root = url.partition("://")[2].partition("?")[0].rstrip("/")
    twin = root.removeprefix("www.") if root.startswith("www.") else f"www.{root}"
    return next((one for one in (root, twin) if any(rest.startswith(f"{one}/") for rest in rests)), root)


def _why_empty(store: Store, place: str, site: str, moment: str | None, every: list[PageThen]) -> str:
    if moment and not every:
        first = whole_sites.fetch_times(store, site)[0]
        return f"no page of {place} had been fetched by {moment}; the first was at {first}"
    hosts = sorted({urls.host_of(one.url, site) for one in every})
    when = f" from before {moment}" if moment else ""
    return f"no pages under {place} are stored{when}; its site has {', '.join(hosts[:5])}"
