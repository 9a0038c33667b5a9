"""`--render`: handing a response to the browser, and reading what its scripts make of it."""

from __future__ import annotations

import asyncio
import re
from dataclasses import replace
from itertools import count
from typing import Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.limits import MAX_LINKS
from pageshape.core.messages import Message
from pageshape.core.times import HOUR
from pageshape.crawler.fetches import FetchRequest, FetchResult, Gap
from pageshape.crawler.links import actions
from pageshape.crawler.scrapy.responses import cookies_of, moved_by_script, read_response, to_message
from pageshape.crawler.scrapy.subresources import AssetCache, SubresourceFetcher
from pageshape.crawler.settings import CrawlSettings
from pageshape.features.decoding import NotAPageError, decode, is_html_type
from pageshape.pipeline.prepare import Record
from pageshape.screenshots import chromium
from pageshape.screenshots.guard import RequestGuard
from pageshape.screenshots.scripted_page import STALL_SECONDS, Rendered, ScriptedPage

_TABS = 6  # in each worker
_MUCH_TEXT = 25  # words of its own, with which a served page is more than a stand-in
_HAS_SCRIPTS = re.compile(rb"<script|\son(?:click|load) ?=", re.IGNORECASE)
_ROUTE = re.compile(r"#(?:!/?|/)[^/]\S{0,500}")
_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"


def browser_settings() -> dict[str, Any]:
    return {
        "DOWNLOAD_HANDLERS_BASE": {"http": _HANDLER, "https": _HANDLER},
        "PLAYWRIGHT_LAUNCH_OPTIONS": chromium.launch_options(),
    }


class Renderer:
    def __init__(self, spider: Spider, settings: CrawlSettings) -> None:
        self._spider, self._settings = spider, settings
        self._cache = AssetCache(min(settings.min_interval, HOUR))
        self._tabs = asyncio.Semaphore(_TABS)
        self._numbers = count()

    async def read(self, wanted: FetchRequest, response: Response) -> FetchResult:
        """Return the result as it is after the page's scripts have run, unless it had more before."""
        message, served = to_message(response), read_response(wanted, response, self._settings)
        scripted = response.status == 200 and _HAS_SCRIPTS.search(response.body)
        if not scripted or not is_html_type(message.header("Content-Type")):
            return served
        async with self._tabs:  # the time limit starts when a tab is free
            fetcher = SubresourceFetcher(self._spider, wanted, self._settings, self._cache)
            fetcher.cookies.keep(wanted.url, cookies_of(response))
            guard = RequestGuard(wanted.url, _with_charset(message), fetcher.fetch)
            try:
                page = await self._run_scripts(wanted, guard, fetcher)
            except Exception as error:
                if not _own_words(served):
                    raise
                return replace(
                    served, gaps={Gap.FAILED: str(error).partition("\n")[0][:200] or "it timed out"}
                )
        if guard.moved_to and _own_words(served) < _MUCH_TEXT:
            return moved_by_script(served, guard.moved_to)
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        body = page.html.encode("utf-8", "replace")
        after = HtmlResponse(
            wanted.url, headers=headers, body=body, request=response.request, flags=response.flags
        )
        return _with_the_most(served, read_response(wanted, after, self._settings), page, guard)

    async def _run_scripts(
        self, wanted: FetchRequest, guard: RequestGuard, fetcher: SubresourceFetcher
    ) -> Rendered:
        """Each page has a context of its own, so that nothing which it stores or opens outlives it."""
        meta = {
            "playwright": True,
            "playwright_include_page": True,
            "playwright_context": f"page {next(self._numbers)}",
            "playwright_context_kwargs": {"service_workers": "block", "accept_downloads": False},
            "playwright_page_init_callback": guard.attach,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},  # `load` may never come
            "download_slot": "browser",
        }
        request = Request(wanted.url, meta=meta)
        engine: Any = self._spider.crawler.engine
        seconds = self._settings.timeout + (fetcher.max_wait if wanted.delay else 0)
        try:
            async with asyncio.timeout(seconds + STALL_SECONDS):
                await engine.download_async(request)
                return await ScriptedPage(guard, wanted.delay, seconds).read(wanted.url.partition("#")[0])
        except Exception:
            if guard.moved_to:  # leaving can break off whatever was being asked of the page
                return Rendered()
            raise
        finally:
            fetcher.close()
            if guard.page:
                await guard.page.context.close()


def _with_charset(message: Message) -> Message:
    """Tell the browser the encoding that a plain crawl reads the page in. It would guess another."""
    try:
        encoding = decode(message.body, message.header("Content-Type")).encoding
    except NotAPageError:
        return message
    if not encoding.startswith(
        "utf-8"
    ):  # Python's other names are not the browser's, which guesses those well
        return message
    others = [one for one in message.headers if one[0].lower() != "content-type"]
    return replace(message, headers=[*others, ("Content-Type", "text/html; charset=utf-8")])


def _own_words(result: FetchResult) -> int:
    """Return at least 1 for a real page."""
    return max(result.item.content.data.main_words, 1) if result.item and result.item.content else 0


def _with_the_most(
    served: FetchResult, rendered: FetchResult, page: Rendered, guard: RequestGuard
) -> FetchResult:
    """Choose between a page as it was served and as it was rendered, and give that the links of both."""
    before, after = _own_words(served), _own_words(rendered)
    is_route = "#" in served.request.url  # then what was served is another view
    has_shrunk = not is_route and (2 * after < before if before >= _MUCH_TEXT else before and not after)
    result = served if has_shrunk else rendered
    found = {
        Gap.SHRUNK: has_shrunk,
        Gap.DROPPED: guard.dropped,
        Gap.ENDLESS: page.is_endless,
        Gap.UNCLICKED: page.unclicked,
    }
    if (item := result.item) is None:
        return result
    if item.state is PageState.NEEDS_JAVASCRIPT:
        cause = guard.error or (guard.dropped and f"{guard.dropped} was dropped")
        item = replace(item, detail=": ".join(filter(None, ("still empty after its scripts ran", cause))))
    if item.content or item.navigation.links or item.state is PageState.NEEDS_JAVASCRIPT:
        item = _with_links(item, served.item, page, guard.moved_to)
    return replace(result, item=item, gaps={gap: str(detail) for gap, detail in found.items() if detail})


def _with_links(item: Record, served: Record | None, page: Rendered, moved_to: str) -> Record:
    own, other = item.navigation, (served or item).navigation
    clicked = [(url, text, False) for url, text in page.clicked if not actions.is_action(url, text)]
    seen = [(url, text, url in one.nofollow) for one in (own, other) for url, text in one.links]
    seen += [
        (_with_route(url), text, nofollow)
        for url, text, nofollow in (*page.links, *clicked, (moved_to, "", False))
    ]
    links: dict[str, str] = {}
    for url, text, _ in seen:
        if url and url != item.url:
            links[url] = links.get(url) or text
    navigation = replace(
        own,
        links=tuple(links.items())[:MAX_LINKS],
        nofollow=frozenset(links.keys() - {url for url, _, nofollow in seen if not nofollow}),
        confirmed=own.confirmed | other.confirmed,
        unread=max(own.unread, len(links) - MAX_LINKS),
    )
    return replace(item, navigation=navigation)


def _with_route(url: str) -> str:
    """Return a URL in its usual form, with its fragment if that names a view of an application.

    >>> [_with_route(f"http://a.example/{rest}") for rest in ("#/users/7", "#top", "#/")]
    ['http://a.example/#/users/7', 'http://a.example/', 'http://a.example/']
    """
    plain, fragment = urls.normalize(url) or "", "".join(url.partition("#")[1:])
    return plain + fragment if plain and _ROUTE.fullmatch(fragment) else plain
