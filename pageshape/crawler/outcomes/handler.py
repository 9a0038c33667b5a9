"""Decides whether each response is retried, redirected or stored, and applies that to the database."""

from __future__ import annotations

from collections.abc import Sequence

from pageshape import urls
from pageshape.crawler.fetches import FetchResult, Kind
from pageshape.crawler.links.discovery import Discovery, LinkSource
from pageshape.crawler.links.focus import Focus
from pageshape.crawler.outcomes import retry, revisits
from pageshape.crawler.outcomes.follow import LinkFollower
from pageshape.crawler.outcomes.redirects import RedirectPolicy
from pageshape.crawler.politeness import Host
from pageshape.crawler.scheduler import Scheduler
from pageshape.crawler.settings import CrawlSettings
from pageshape.items import PageItem, PageState
from pageshape.pipeline.writer import PageWriter
from pageshape.store import frontier
from pageshape.store.connection import Row


class OutcomeHandler:
    """The caller's transaction makes a page, its links and its place in the frontier commit together."""

    def __init__(
        self,
        writer: PageWriter,
        scheduler: Scheduler,
        discovery: Discovery,
        settings: CrawlSettings,
        focus: Focus | None,
    ) -> None:
        self._store, self._writer = writer.store, writer
        self._scheduler, self._settings = scheduler, settings
        self._redirects = RedirectPolicy(self._store, discovery)
        self._links = LinkFollower(self._store, discovery, focus, settings.sitemaps)

    def handle(self, results: Sequence[FetchResult]) -> None:
        hosts = self._scheduler.hosts
        items: dict[str, PageItem] = {}
        finished: list[tuple[Host, Row, FetchResult]] = []
        for result in results:
            request, host = result.request, hosts[result.request.host]
            if request.kind is Kind.ROBOTS:
                items |= self._after_robots(host, result)
                continue
            entry = host.leased.pop(request.url)
            if retry.will_retry(result, entry["attempts"]):
                self._requeue(host, entry, result)
                continue
            finished.append((host, entry, result))
            if result.item and request.kind is Kind.PAGE:
                items[request.url] = self._redirects.check_loop(result.item, entry)
        changed = dict(zip(items, self._writer.write(list(items.values())), strict=True))
        for host, entry, result in finished:
            has_changed = changed.get(entry["url"], bool(result.listed))
            frontier.update_entry(
                self._store, entry["id"], revisits.next_visit(entry, result, has_changed, self._settings)
            )
            self._follow(host, entry, result)
        for number in {result.request.host for result in results}:
            frontier.update_host(self._store, number, hosts[number].health())

    def _requeue(self, host: Host, entry: Row, result: FetchResult) -> None:
        values = {
            "attempts": entry["attempts"] if result.untried else entry["attempts"] + 1,
            "priority": entry["priority"] + retry.priority_penalty(result),
        }
        frontier.update_entry(self._store, entry["id"], values)
        host.exhausted = False
        if result.self_redirect and host.rules.allow(result.self_redirect.spelling):
            host.self_redirects[entry["url"]] = result.self_redirect

    def _after_robots(self, host: Host, result: FetchResult) -> dict[str, PageItem]:
        """If the host is down no page may be asked for, so its seeds, or its first URL, record the failure."""
        if host.down:
            seeds = [url for url in self._scheduler.scope.seeds if urls.origin(url) == host.origin]
            failing = seeds or [entry["url"] for entry in frontier.due(self._store, host.id, None, 1)]
            for url in failing:
                frontier.drop_validators(self._store, url)
            state = result.item.state if result.item else PageState.ERROR
            return {url: PageItem(url, fetched_at=result.at).failed(state, host.problem) for url in failing}
        if not host.needs_robots(result.at):
            frontier.update_host(
                self._store, host.id, {"robots": host.rules.text, "robots_at": host.robots_at}
            )
            self._links.from_robots(host, result.at)
        return {}

    def _follow(self, host: Host, entry: Row, result: FetchResult) -> None:
        if host.root not in self._scheduler.scope.roots:
            return
        count = entry["pages_without_new_text"]
        source = LinkSource(host.root, entry["url"], entry["depth"], Kind(entry["kind"]), count, not count)
        if result.location:
            self._redirects.follow(source, entry, result)
        elif result.listed:
            self._links.from_sitemap(source, result)
        elif result.item:
            self._links.from_page(host, source, entry, result.item, result.at)
