"""Decides whether each response is retried, redirected or stored, and applies that to the database."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.times import MINUTE, from_iso
from pageshape.crawler.fetches import FetchResult, RequestType
from pageshape.crawler.links import traps, trials
from pageshape.crawler.links.discovery import Discovery
from pageshape.crawler.links.focus import Focus
from pageshape.crawler.links.left_out import Reason
from pageshape.crawler.outcomes import retry
from pageshape.crawler.outcomes.follow import LinkFollower
from pageshape.crawler.outcomes.redirects import RedirectPolicy
from pageshape.crawler.outcomes.soft_404s import Soft404Policy
from pageshape.crawler.politeness import Host, Lease
from pageshape.crawler.scheduler import Scheduler
from pageshape.crawler.settings import CrawlSettings
from pageshape.pipeline.prepare import Record
from pageshape.store import deleted, frontier, pages
from pageshape.store.connection import Store
from pageshape.store.frontier import StoredEntry

_OF_FILES = (PageState.NOT_HTML, PageState.TOO_LARGE, PageState.DISALLOWED, PageState.EMPTY)
_ANSWERS = (PageState.OK, PageState.NOT_MODIFIED, PageState.REDIRECT, PageState.DISALLOWED)
_FRONT_PAGE_PAUSE = 5 * MINUTE


@dataclass
class Sorted:
    """A batch of responses, once it is known which are stored."""

    stored: dict[str, FetchResult] = field(default_factory=dict)  # as their pages' latest, by URL
    others: list[FetchResult] = field(default_factory=list)  # that are done with
    finished: list[tuple[Lease, list[FetchResult]]] = field(default_factory=list)  # each with its chain

    def records(self) -> list[Record]:
        """Return the records to store, without those whose URL has been deleted since they were sorted."""
        for lease, steps in self.finished:
            for step in steps if lease.is_cancelled else ():
                self.stored.pop(step.request.url, None)
        return [step.item for step in self.stored.values() if step.item]


class OutcomeHandler:
    """`sort` comes before a batch is planned. `settle` joins the transaction that stores its pages, so that
    a page, its links and its place in the frontier commit together.
    """

    def __init__(
        self,
        store: Store,
        scheduler: Scheduler,
        discovery: Discovery,
        settings: CrawlSettings,
        focus: Focus | None,
    ) -> None:
        self._store = store
        self._scheduler, self._discovery, self._settings = scheduler, discovery, settings
        self._scope = discovery.scope
        self._redirects = RedirectPolicy(self._store, scheduler, discovery)
        self._soft_404s = Soft404Policy(self._store, scheduler.prober)
        self._links = LinkFollower(self._store, discovery, focus)

    def sort(self, results: Sequence[FetchResult]) -> Sorted:
        """Retry or redirect those that need it, and return the rest. Needs a transaction."""
        hosts, found = self._scheduler.hosts, Sorted()
        stored, others, finished = found.stored, found.others, found.finished
        for result in results:
            if result.request.kind is RequestType.ROBOTS:
                stored |= self._after_robots(hosts[result.request.host], result)
                others.append(result)
                continue
            if result.request.kind is RequestType.PROBE:
                self._after_probe(hosts[result.request.host], result)
                others.append(result)
                continue
            lease = self._scheduler.leases[result.request.lease]
            self._ask_for_front_page(lease, result)
            is_down = hosts[result.request.host].down and lease.entry.interval is not None
            if lease.probe is None and retry.will_retry(result, lease.entry.attempts, is_down):
                self._requeue(lease, result)
                others += [*lease.steps, result]
            elif not self._redirects.advance(lease, result):
                steps = self._redirects.conclude(lease)
                steps[-1] = self._soft_404s.judge(lease.entry, steps[-1])
                finished.append((lease, steps))
                stored |= {step.request.url: step for step in steps if self._is_page(lease, step)}
                others += [*lease.steps, *(lease.probe or ())]
        for number in {result.request.host for result in results}:
            frontier.update_host(self._store, number, hosts[number].health())
        written = {id(step.raw) for step in stored.values()}
        found.others = [result for result in others if id(result.raw) not in written]
        return found

    def settle(self, batch: Sorted, changed: dict[str, bool]) -> None:
        """Give the URLs their next visits, and follow their links. `changed` says of each page whether it has."""
        for lease, steps in batch.finished:
            if not lease.is_cancelled:
                self._settle(lease, steps, changed)
            last = steps[-1]
            self._scheduler.end(lease, is_page=last.request.url in batch.stored and not last.location)
            self._store.meanwhile()

    def _ask_for_front_page(self, lease: Lease, result: FetchResult) -> None:
        """When a page that worked fails, make its host's seed due. That tells a lost page from a failing host."""
        item, host = result.item, lease.host
        if result.untried or lease.entry.interval is None or not item or item.state in _ANSWERS:
            return
        if (failing := pages.find(self._store, lease.entry.url)) is None or failing.state != PageState.OK:
            return
        front = pages.final(self._store, self._scope.seeds_at.get(host.origin, [f"{host.origin}/"])[0])
        if front and front.id != failing.id and result.at - from_iso(front.fetched_at) >= _FRONT_PAGE_PAUSE:
            frontier.make_url_due(self._store, front.url)
            self._discovery.touched.add(host.id)

    def _requeue(self, lease: Lease, result: FetchResult) -> None:
        """Put a lease back, so that its chain starts again from the first URL."""
        entry = lease.entry
        values = {
            "attempts": entry.attempts if result.untried else entry.attempts + 1,
            "priority": entry.priority + retry.priority_penalty(result, entry),
        }
        frontier.update_entry(self._store, entry.id, values)
        self._scheduler.end(lease, is_page=False)
        if (
            values["priority"] == entry.priority and not result.untried
        ):  # so it goes before those that are waiting
            lease.host.queue.clear()

    def _after_robots(self, host: Host, result: FetchResult) -> dict[str, FetchResult]:
        """Store a host's robots.txt. If the host is down, return failures for its seeds or its first URL."""
        if host.down:
            seeds = self._scope.seeds_at.get(host.origin, [])
            due = [
                entry.url
                for entry in frontier.due(self._store, host.id, None, 1)
                if entry.kind == RequestType.PAGE
            ]
            failing = [url for url in seeds or due if url not in host.leased]
            if not (seeds or due or host.hops):
                self._links.report_host(host)
            return {
                url: FetchResult(
                    replace(result.request, url=url),
                    result.at,
                    item=Record(url, fetched_at=result.at).failed(host.failure_state, host.problem),
                )
                for url in failing
            }
        if not host.needs_robots(result.at):
            frontier.update_host(
                self._store, host.id, {"robots": host.rules.text, "robots_at": host.robots_at}
            )
            self._links.from_robots(host, result.at)
        return {}

    def _after_probe(self, host: Host, result: FetchResult) -> None:
        self._scheduler.prober.on_answer(host, result)
        if result.fingerprint and self._soft_404s.revisit_matches(host):
            self._discovery.touched.add(host.id)

    def _is_page(self, lease: Lease, step: FetchResult) -> bool:
        """Return False for a file that was only tried, and for what a link's detour out of scope met."""
        url, item = step.request.url, step.item
        if item is None or step.request.kind is not RequestType.PAGE:
            return False
        if lease.entry.url in self._scope.seeds:
            return True
        is_file = item.state in _OF_FILES and traps.file_group(url)
        is_ours = url == lease.entry.url or self._scope.root_for(lease.host.root, url)
        return bool((is_ours and not is_file) or pages.find(self._store, url))

    def _settle(self, lease: Lease, steps: Sequence[FetchResult], changed: dict[str, bool]) -> None:
        """Give each URL of a chain its next visit, and follow where the last one leads."""
        root, first, last = lease.host.root, lease.entry, steps[-1]
        entry: StoredEntry | None = first
        previous, new_links, notices = first, 0, []
        for place, step in enumerate(steps):
            if place:
                entry = self._discovery.add_target(root, previous, step.request.url)
            if entry is None:
                continue
            previous = entry
            if step.location and step.item is None and step.request.kind is RequestType.PAGE:
                frontier.remove_entry(self._store, entry.id)  # it only had a session id more
                if step.status:
                    self._discovery.left_out.add(Reason.SESSION, [step.request.url])
            elif step.item or step.status or not place:
                has_changed = changed.get(
                    step.request.url, bool(step.listed) and step.checksum != entry.checksum
                )
                frontier.update_entry(
                    self._store, entry.id, retry.next_visit(entry, step, has_changed, self._settings)
                )
            if root not in self._scope.roots:
                return
            if step.location and step.item and step.item.navigation.links:
                notices.append((entry, step))
            if lease.is_seed and step.status and not retry.is_transient(step) and step.status != 304:
                self._scope.note_move(root, entry, None if step.is_temporary else step.location or None)
        if last.location:
            self._leave_to_frontier(lease, previous, last)
        elif entry is not None:
            new_links = self._follow(lease, entry, last, changed.get(last.request.url, True))
        elif first.url in self._scope.seeds:
            self._discovery.left_out.note(
                f"{first.url} redirects for now to {last.request.url}, which is out of scope."
                " To crawl there, give that as a seed."
            )
        for notice in notices:  # pages that refresh, and offer links meanwhile
            self._follow(lease, *notice)
        if self._discovery.trials.judge(first, last.item, new_links):
            self._discovery.touched.add(first.host)

    def _leave_to_frontier(self, lease: Lease, entry: StoredEntry, step: FetchResult) -> None:
        left_out, due_at = self._discovery.left_out, step.at + step.retry_after if step.retry_after else 0.0
        if step.request.kind is RequestType.PAGE and not self._scope.wants(
            lease.host.root, step.location, is_link=False
        ):
            left_out.add(Reason.PATTERNS, [step.location])
        elif self._scope.forbids(step.location):
            left_out.add(Reason.ACTION, [step.location])
        elif deleted.among(self._store, [step.location]) and not pages.find(self._store, step.location):
            left_out.add(Reason.DELETED, [step.location])
        elif not self._discovery.add_target(lease.host.root, entry, step.location, due_at):
            left_out.add(Reason.SCOPE, [step.location])

    def _follow(self, lease: Lease, entry: StoredEntry, step: FetchResult, has_changed: bool = True) -> int:
        host = self._scheduler.hosts.get(step.request.host, lease.host)
        if host.root not in self._scope.roots:
            host = lease.host
        self._discovery.left_out.add_gaps(step.request.url, step.gaps)
        if step.listed:
            self._links.from_sitemap(host, entry, step)
        if step.request.kind is RequestType.SITEMAP or step.listed is not None:
            self._links.report_sitemap(lease.host, lease.entry, step)
            return 0
        if step.item and step.item.state in _OF_FILES and trials.kind_of(entry.trial) == trials.FILES:
            self._discovery.left_out.files += 1
        if (item := step.item) is None:
            return 0
        if lease.probe and entry.interval is not None:  # or each look at it would bring another id to try
            links = tuple(link for link in item.navigation.links if urls.without_session(link[0]) != item.url)
            item = replace(item, navigation=replace(item.navigation, links=links))
        return self._links.from_page(host, entry, item, step.at, has_changed)
