"""Putting a page together with its stylesheets and images, wherever those are kept."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from pageshape.core import urls
from pageshape.core.limits import MAX_RESOURCE_BYTES
from pageshape.core.messages import Message
from pageshape.features import streaming
from pageshape.features.decoding import to_text
from pageshape.features.visual import references
from pageshape.features.visual.drawings import Job

_MAX_REDIRECTS = 5
_MAX_BYTES = 16 << 20  # for one page
_MAX_IMAGES = 1000  # that are looked up
# What a missing stylesheet is taken to have held, in characters, if it is the site's own and if it is another's.
_OWN_RULES, _OTHERS_RULES = 20_000, 2_000
_NEARLY_ALL = 0.8
_EMPTY = "it is empty"
_GONE = ("HTTP 404", "HTTP 410", _EMPTY)

Found = Message | str | None  # the response; why there is none; or None while it is being fetched


class Supply(Protocol):
    """The resources of one page."""

    url: str  # that the page is drawn at
    max_stylesheets: int

    def adapt(self, text: str) -> str:
        """HTML or CSS, with addresses that the browser can ask for."""

    def get(self, url: str, is_image: bool, is_needed: bool) -> Found:
        """Only what `is_needed` is worth a request."""


@dataclass(frozen=True)
class Sheets:
    """What a drawing was made with, whatever the stylesheets were called."""

    sizes: dict[str, int] = field(default_factory=dict)  # of the rules that were had, by their digests
    missing: int = 0

    def lacks_some_of(self, other: Sheets) -> bool:
        """Whether it has failed to get rules that the other had, and they matter or nothing else has changed."""
        is_much_less = sum(self.sizes.values()) < _NEARLY_ALL * sum(other.sizes.values())
        return self.missing > other.missing and (is_much_less or self.sizes.keys() <= other.sizes.keys())


@dataclass
class Gathered:
    job: Job = field(default_factory=lambda: Job("", "", {}))
    stylesheets: dict[str, str] = field(default_factory=dict)  # for each, why it is missing, or ""
    sheets: Sheets = field(default_factory=Sheets)
    styles: int = 0  # a digest of all the rules
    lacking: float = 0.0  # the share of its rules that visitors get and we do not, by a rough guess
    is_waiting: bool = False

    @property
    def missing(self) -> dict[str, str]:
        return {url: problem for url, problem in self.stylesheets.items() if problem}


def gather(html: str, supply: Supply, wanted_images: Iterable[str] = ()) -> Gathered:
    """`wanted_images` are those that the browser has asked for. Others are added only if they are at hand."""
    html = supply.adapt(streaming.as_shown(html))
    page, loader = references.of_page(html, supply.url), _Loader(supply)
    stylesheets, linked, images = _load_stylesheets(page.stylesheets, loader, supply.max_stylesheets)
    for url in wanted_images:
        loader.load(url, is_image=True, is_needed=True)
    for url in list(dict.fromkeys(page.images + images))[:_MAX_IMAGES]:
        if url not in stylesheets:
            loader.load(url, is_image=True, is_needed=False)
    rules, lacking = [*page.rules, *linked], _rules_lacking(stylesheets, supply.url)
    return Gathered(
        Job(supply.url, html, loader.loaded, tried=frozenset([*loader.loaded, *loader.failed])),
        stylesheets,
        Sheets(
            {f"{references.digest([css]):x}": len(css) for css in linked},
            sum(map(bool, stylesheets.values())),
        ),
        references.digest([*rules, page.theme]),
        lacking / max(lacking + sum(map(len, rules)), 1),
        loader.is_waiting,
    )


def _load_stylesheets(
    named: list[str], loader: _Loader, limit: int
) -> tuple[dict[str, str], list[str], list[str]]:
    """With those that they import: each one's problem, the CSS, and the images that it names."""
    problems: dict[str, str] = {}
    rules: list[str] = []
    images: list[str] = []
    pending = named[::-1]
    while pending:
        if (url := pending.pop()) in problems or references.is_for_fonts(url):
            continue
        if len(problems) >= limit:
            problems[url] = f"it and any more are past the first {limit}"
            break
        final, found = loader.load(url, is_image=False, is_needed=True)
        problems[url] = found if isinstance(found, str) else ""
        if isinstance(found, Message):
            rules.append(css := found.body.decode("utf-8", "replace"))
            pending += references.imports_of(css, final)[::-1]
            images += references.images_of(css, final) if len(images) < _MAX_IMAGES else []
    return problems, rules, images


def _rules_lacking(stylesheets: dict[str, str], page: str) -> int:
    """Visitors go without one that is gone too, so that counts only if there is no other."""
    has_any, site = "" in stylesheets.values(), urls.site_of(page)
    missing = [url for url, problem in stylesheets.items() if problem and not (has_any and problem in _GONE)]
    return sum(_OWN_RULES if urls.site_of(url) == site or not has_any else _OTHERS_RULES for url in missing)


class _Loader:
    def __init__(self, supply: Supply) -> None:
        self._supply, self._size = supply, 0
        self.loaded: dict[str, Message] = {}  # as the browser is to get them
        self.failed: set[str] = set()
        self.is_waiting = False

    def load(self, url: str, is_image: bool, is_needed: bool) -> tuple[str, Found]:
        """The URL that it ends at, and what is there."""
        steps: dict[str, Message] = {}
        for _ in range(_MAX_REDIRECTS + 1):
            found = self.loaded.get(url) or self._supply.get(url, is_image, is_needed)
            if not isinstance(found, Message) or not (
                target := found.location and urls.resolver(url)(found.location)
            ):
                break
            steps[url], url = Message(302, [("Location", target)], b""), target
        self.is_waiting |= found is None
        if isinstance(found, Message) and url not in self.loaded:
            found = self._problem(found) or self._for_browser(found, is_image)
        if isinstance(found, Message):
            self._size += len(found.body) * (url not in self.loaded)
            self.loaded |= {**steps, url: found}
        elif found and is_needed:
            self.failed.update(steps, [url])
        return url, found

    def _problem(self, response: Message) -> str:
        if response.location:
            return "its redirects lead nowhere"
        if not 200 <= response.status < 300:
            return f"HTTP {response.status}"
        if not response.body.strip():
            return _EMPTY
        if response.body[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
            return "the answer is an HTML page"
        if len(response.body) > MAX_RESOURCE_BYTES:
            return f"larger than {MAX_RESOURCE_BYTES >> 20} MB"
        return (
            f"past the page's first {_MAX_BYTES >> 20} MB"
            if self._size + len(response.body) > _MAX_BYTES
            else ""
        )

    def _for_browser(self, response: Message, is_image: bool) -> Message:
        if is_image:
            is_svg = "svg" in response.header("Content-Type") or b"<svg" in response.body[:500]
            return Message(200, [("Content-Type", "image/svg+xml" if is_svg else "image/png")], response.body)
        css = self._supply.adapt(to_text(response.body, response.header("Content-Type") or "text/css"))
        return Message(200, [("Content-Type", "text/css; charset=utf-8")], css.encode("utf-8", "replace"))
