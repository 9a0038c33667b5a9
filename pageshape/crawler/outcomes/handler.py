"""What an answer changes: the page, its links and its place in the frontier, in one transaction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pageshape import urls
from pageshape.crawler.fetches import PAGE, ROBOTS, SITEMAP, FetchResult
from pageshape.crawler.links import traps
from pageshape.crawler.links.discovery import Discovery, LinkSource
from pageshape.crawler.links.focus import Focus
from pageshape.crawler.politeness import Host
from pageshape.crawler.scheduler import MAX_HOST_WAIT, Scheduler
from pageshape.crawler.settings import CrawlSettings
from pageshape.pipeline.extraction import NOT_MODIFIED, Capture, Source
from pageshape.pipeline.writer import PageWriter
from pageshape.store import frontier, pages
from pageshape.store.connection import Row

MAX_ATTEMPTS = 3
_BEHIND = 30.0  # in priority: a second try waits for the pages that have had none
_MAX_SITEMAP_NESTING = 4
_MAX_SITEMAPS = 50  # named by one robots.txt


def next_interval(before: float | None, changed: bool, front: bool, settings: CrawlSettings) -> float:
    """Halve the wait after a change and lengthen it by half after none, within the user's bounds.

    A new page starts midway between the bounds, and a seed or sitemap at the lower one.
    """
    low, high = settings.min_interval, settings.max_interval
    if before is None:
        return low if front else float((low * high) ** 0.5)
    return min(max(before * (0.5 if changed else 1.5), low), high)


class OutcomeHandler:
    def __init__(
        self,
        writer: PageWriter,
        schedule: Scheduler,
        discovery: Discovery,
        settings: CrawlSettings,
        focus: Focus | None,
    ) -> None:
        self._store, self._writer = writer.store, writer
        self._schedule, self._discovery = schedule, discovery
        self._settings, self._focus = settings, focus
        self._redirects: dict[str, str] = {}  # seen lately

    def is_final(self, visit: FetchResult) -> bool:
        """False if the URL stays due, to be tried again."""
        row = self._schedule.hosts[visit.job.host].busy[visit.job.url]
        again = (visit.transient and (visit.retry_after or 0) <= MAX_HOST_WAIT) or visit.insisted
        return not visit.untried and not (again and row["attempts"] + 1 < MAX_ATTEMPTS)

    def settle(self, visits: Sequence[FetchResult]) -> None:
        hosts = self._schedule.hosts
        captures: dict[str, Capture] = {}
        finished: list[tuple[Host, Row, FetchResult]] = []
        for visit in visits:
            host = hosts[visit.job.host]
            if visit.job.kind == ROBOTS:
                captures |= self._after_robots(host, visit)
                continue
            final, row = self.is_final(visit), host.busy.pop(visit.job.url)
            if not final:
                again = {
                    "attempts": row["attempts"] + (not visit.untried),
                    "priority": row["priority"] + _BEHIND * visit.transient,
                }
                frontier.update(self._store, "frontier", row["id"], again)
                host.exhausted = False
                if visit.insisted and host.rules.allow(visit.insisted[0]):
                    host.insisted[visit.job.url] = visit.insisted
                continue
            finished.append((host, row, visit))
            if visit.capture and visit.job.kind == PAGE:
                captures[row["url"]] = self._vetted(visit.capture, row, visit.location)
        changed = dict(zip(captures, self._writer.record(list(captures.values())), strict=True))
        for host, row, visit in finished:
            self._acknowledge(row, visit, changed.get(row["url"], bool(visit.listed)))
            self._follow(host, row, visit)
        for number in {visit.job.host for visit in visits}:
            host = hosts[number]
            state = {"ready_at": host.pace.ready_at, "failures": host.failures, "problem": host.problem}
            frontier.update(self._store, "host", number, state)

    def _vetted(self, capture: Capture, row: Row, location: str) -> Capture:
        """A redirect that comes back round to where it started, in this run, is an error."""
        trail = [row["url"]]
        self._redirects.pop(row["url"], None)
        if location:
            self._redirects = self._redirects if len(self._redirects) < 10_000 else {}
            self._redirects[row["url"]] = location
        while location and location not in trail and len(trail) <= traps.MAX_REDIRECTS:
            trail.append(location)
            if (
                pages.redirect_of(pages.find(self._store, location)) == row["url"]
                and location not in self._redirects
            ):
                frontier.make_url_due(self._store, location)  # it may have turned round since
                self._discovery.touched.add(row["host"])
            location = self._redirects.get(location, "")
        if location == row["url"] or (len(trail) > 1 and row["hops"] >= traps.MAX_REDIRECTS):
            return replace(capture, state="error", detail="redirects in a loop")
        return capture

    def _after_robots(self, host: Host, visit: FetchResult) -> dict[str, Capture]:
        if host.down:  # no page may be asked for, so the one at the front stands for them
            seeds = [url for url in self._schedule.scope.seeds if urls.origin(url) == host.origin]
            state = visit.capture.state if visit.capture else "error"
            named = seeds or [row["url"] for row in frontier.due(self._store, host.id, None, 1)]
            for url in named:
                frontier.drop_validators(self._store, url)
            return {url: Capture(Source(url, at=visit.at), state, host.problem) for url in named}
        if not host.needs_robots(visit.at):
            frontier.update(
                self._store, "host", host.id, {"robots": host.rules.text, "robots_at": host.robots_at}
            )
            found = list(filter(None, map(urls.resolver(f"{host.origin}/"), host.rules.sitemaps)))
            self._add_sitemaps(host, found[:_MAX_SITEMAPS] or [f"{host.origin}/sitemap.xml"], visit.at)
        return {}

    def _add_sitemaps(self, host: Host, found: Sequence[str], now: float) -> None:
        seed = self._schedule.scope.roots.get(host.root)
        ours = seed is not None and (seed.scope != "web" or urls.site_of(host.origin) == host.root)
        if self._settings.sitemaps and ours and seed and seed.depth is None:
            self._discovery.add(LinkSource(host.root, "", 1, SITEMAP), [(url, "") for url in found], now)

    def _acknowledge(self, row: Row, visit: FetchResult, changed: bool) -> None:
        front = row["depth"] == 0 or (row["kind"] == SITEMAP and bool(visit.listed))
        interval = next_interval(row["interval"], changed, front, self._settings)
        values: dict[str, object] = {"interval": interval, "attempts": 0}
        # A failure is looked at again soon, to learn whether it lasts.
        soon = (visit.transient and (changed or row["interval"] is None)) or not (
            visit.capture or visit.status
        )
        values["due_at"] = visit.at + (self._settings.min_interval if soon else interval)
        if visit.retry_after:
            values["due_at"] = visit.at + max(visit.retry_after, MAX_HOST_WAIT)
        state = visit.capture.state if visit.capture else "ok"
        if state != NOT_MODIFIED and visit.status != 304:
            keep = state == "ok"
            values |= {"etag": visit.etag if keep else None, "modified": visit.modified if keep else None}
        frontier.update(self._store, "frontier", row["id"], values)

    def _follow(self, host: Host, row: Row, visit: FetchResult) -> None:
        add, url, capture = self._discovery.add, row["url"], visit.capture
        if host.root not in self._schedule.scope.roots:
            return
        here = LinkSource(host.root, url, row["depth"], row["kind"], row["barren"], novel=not row["barren"])
        if visit.location and row["hops"] < traps.MAX_REDIRECTS:
            if row["depth"] == 0:
                self._seed_moved(host.root, visit.location)
            add(replace(here, hops=row["hops"] + 1), [(visit.location, row["anchor"])], visit.at)
        elif visit.listed:
            listed = LinkSource(host.root, url, row["depth"] + 1)
            add(listed, [(to, "") for to, kind in visit.listed if kind == PAGE], visit.at)
            if row["depth"] <= _MAX_SITEMAP_NESTING:
                add(
                    replace(listed, kind=SITEMAP),
                    [(to, "") for to, kind in visit.listed if kind == SITEMAP],
                    visit.at,
                )
        elif capture:
            links = capture.links
            if self._focus:
                links = self._focus.learn(row, links)
            if links:
                alike, identical = pages.count_duplicates(
                    self._store, capture.site, url, capture.wording, capture.digest
                )
                if identical < traps.MAX_IDENTICAL:
                    add(replace(here, depth=row["depth"] + 1, novel=not alike), links, visit.at)
            if capture.feeds and row["depth"] == 0:
                self._add_sitemaps(host, capture.feeds, visit.at)

    def _seed_moved(self, root: str, target: str) -> None:
        """The place that a seed redirects to is the site that the user meant."""
        moved = self._store.setting("moved_seeds", {})
        if self._schedule.scope.root_for(root, target) is None:
            moved.setdefault(root, []).append(target)
            self._store.set_setting("moved_seeds", moved)
            self._schedule.scope.extend(root, target)
