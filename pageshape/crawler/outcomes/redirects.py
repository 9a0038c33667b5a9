"""Decides how far a chain of redirects is followed, and which of its steps are stored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.crawler.fetches import FetchResult, Hop, RequestType
from pageshape.crawler.links.discovery import Discovery
from pageshape.crawler.links.sessions import needs_second_look
from pageshape.crawler.outcomes.retry import MAX_HOST_WAIT
from pageshape.crawler.politeness import Lease
from pageshape.crawler.scheduler import Scheduler
from pageshape.pipeline.prepare import Record
from pageshape.store import deleted, frontier, pages
from pageshape.store.connection import Store

_REMEMBERED = 10_000  # redirects
_MAX_RETURNS = 3  # to one URL in a chain, each time with new cookies
_LOOP = "redirects in a loop"


class RedirectPolicy:
    """A chain is one request. It ends early only at a URL that has its own place in the frontier."""

    def __init__(self, store: Store, scheduler: Scheduler, discovery: Discovery) -> None:
        self._store, self._scheduler = store, scheduler
        self._scope, self._sessions, self._touched = discovery.scope, discovery.sessions, discovery.touched
        self._recent: dict[str, str] = {}  # where URLs have led in this run
        self._tried: set[tuple[str, str]] = set()  # URLs, and the cookies that they were fetched again for
        self._gates: dict[str, bool] = {}  # origins out of scope, and whether a chain has come back from them

    def advance(self, lease: Lease, result: FetchResult) -> bool:
        """Add a result to its chain, and queue the next request. False if there is none."""
        steps = lease.steps if lease.probe is None else lease.probe
        steps.append(self._respelled(result, steps))
        hop = self._next_hop(lease, steps) if result.location else self._look_again(lease)
        return hop is not None and self._scheduler.extend(lease, hop, result.at + (result.retry_after or 0))

    def conclude(self, lease: Lease) -> list[FetchResult]:
        """One result for each URL of a finished chain. Detours that came back are left out."""
        for step in lease.steps[:-1]:
            if (origin := urls.origin(step.request.url)) in self._gates:
                self._gates[origin] |= bool(
                    self._scope.root_for(lease.host.root, lease.steps[-1].request.url)
                )
        kept: list[FetchResult] = []
        for step in lease.steps:
            earlier = [one.request.url for one in kept]
            kept[earlier.index(step.request.url) if step.request.url in earlier else len(kept) :] = [step]
        last = kept[-1]
        if (
            lease.probe
            and last.item
            and self._sessions.compare(last.request.host, last.item, _pages(lease.probe))
        ):
            plain = next(step for step in reversed(lease.probe) if _pages([step]))
            before = [_leading_to(step, plain.request.url) for step in kept[-2:-1]]
            return [*kept[:-2], *before, replace(last, item=None, location=plain.request.url), plain]
        for step in kept:
            if len(self._recent) >= _REMEMBERED:
                self._recent.clear()
            self._recent[step.request.url] = step.location
        if last.item and (problem := self._problem(lease, last)):
            item = replace(last.item, redirect="").failed(PageState.ERROR, problem)
            kept[-1] = replace(last, item=item, location="", problem=problem)
        return kept

    def _respelled(self, result: FetchResult, steps: Sequence[FetchResult]) -> FetchResult:
        """A redirect that adds a session id leads to the URL without it, and is asked for with it."""
        if not urls.session_parameter(result.location):
            return result
        plain = urls.without_session(result.location)
        is_return = plain in (step.request.url for step in (*steps, result))
        return _leading_to(result, plain) if is_return or self._sessions.verdict(result.location) else result

    def _next_hop(self, lease: Lease, steps: Sequence[FetchResult]) -> Hop | None:
        last = steps[-1]
        if (
            self._hops(lease, steps) > lease.host.settings.max_redirects
            or (last.retry_after or 0) > MAX_HOST_WAIT
        ):
            return None
        visits = [place for place, step in enumerate(steps) if step.request.url == last.location]
        if visits:
            asked = steps[visits[-1]].request
            has_cookies = lease.host.settings.cookies and any(step.cookies for step in steps[visits[-1] :])
            is_other = has_cookies or (last.spelling or last.location) != (asked.spelling or asked.url)
            return last.hop if is_other and len(visits) < _MAX_RETURNS else None
        if lease.probe is not None:
            return None
        if last.request.kind is RequestType.SITEMAP:
            return None if self._has_own_fetch(last, is_seed=False) else last.hop
        if not self._scope.wants(lease.host.root, last.location, is_link=False) or deleted.among(
            self._store, [last.location]
        ):
            return None
        if self._scope.forbids(last.location):
            return None
        is_seed = lease.entry.url in self._scope.seeds
        if self._scope.root_for(lease.host.root, last.location):
            return None if self._has_own_fetch(last, is_seed) else last.hop
        return last.hop if is_seed or self._may_come_back(lease, last) else None

    def _has_own_fetch(self, step: FetchResult, is_seed: bool) -> bool:
        """Whether the target can be left to its own turn. One that redirects again may be a gate to pass."""
        target = step.location
        entry = frontier.entry_of(self._store, target)
        if entry is None or entry.due_at is None:
            return self._scheduler.is_leased(target) and not step.cookies
        if not (step.is_temporary or is_seed):
            return True
        if target in self._scope.seeds and self._is_new_cookie(step, target):  # as "I am over 18" does
            return False
        stored = pages.find(self._store, target)
        return not self._recent.get(target, stored and stored.redirect)

    def _may_come_back(self, lease: Lease, step: FetchResult) -> bool:
        """A gate on another site is told the way back. Each origin gets one chance to show that it is one."""
        origin = urls.origin(step.location)
        if not step.is_temporary or self._gates.get(origin):
            return step.is_temporary
        if origin == urls.origin(step.request.url):
            return True
        if (
            origin in self._gates
            or urls.hostname(lease.entry.url) not in unquote(step.location).partition("?")[2]
        ):
            return False
        if len(self._gates) >= _REMEMBERED:
            self._gates.clear()
        self._gates[origin] = False
        return True

    def _look_again(self, lease: Lease) -> Hop | None:
        """After a page that reloads itself with a cookie; or to see it without what may be a session id."""
        last = lease.steps[-1]
        if (item := last.item) is None:
            return None
        if lease.probe is not None:
            seen = _pages(lease.probe)
            is_open = len(seen) == 1 and _pages(lease.probe[-1:]) and needs_second_look(item, seen[0])
            return Hop(seen[0].url) if is_open else None
        if item.navigation.reloads and self._is_new_cookie(last, item.url):
            return Hop(item.url, last.request.spelling)
        is_in_doubt = item.url not in self._scope.seeds and self._sessions.verdict(item.url) is not False
        if item.state is not PageState.OK or not is_in_doubt:
            return None
        lease.probe = []
        return Hop(urls.without_session(item.url))

    def _is_new_cookie(self, step: FetchResult, target: str) -> bool:
        """Whether the step sets one that may change what `target` shows. Each is tried once in a run."""
        names = {(target, cookie.partition("=")[0]) for cookie in step.cookies} - self._tried
        if len(self._tried) >= _REMEMBERED:
            self._tried.clear()
        self._tried |= names
        return self._scope.settings_at(target).cookies and bool(names)

    def _hops(self, lease: Lease, steps: Sequence[FetchResult]) -> int:
        return int(lease.entry.hops) + sum(step.status is not None for step in steps)

    def _problem(self, lease: Lease, last: FetchResult) -> str:
        """Why a chain that ends in a redirect leads nowhere. It may go round through others of this run."""
        url, location, trail = last.request.url, last.location, [last.request.url]
        if not location or (last.retry_after or 0) > MAX_HOST_WAIT:
            return ""
        if any(step.request.url == location for step in lease.steps):
            return _LOOP
        if self._hops(lease, lease.steps) > lease.host.settings.max_redirects:
            return f"more than {lease.host.settings.max_redirects} redirects; see max_redirects"
        while location and location not in trail:
            trail.append(location)
            stored = pages.find(self._store, location)
            if stored and stored.redirect == url and location not in self._recent:
                frontier.make_url_due(self._store, location)  # it may have turned round since
                self._touched.add(lease.host.id)
            location = self._recent.get(location, "")
        return _LOOP if location == url else ""


def _pages(steps: Sequence[FetchResult]) -> list[Record]:
    return [step.item for step in steps if step.item and step.item.state is PageState.OK]


def _leading_to(step: FetchResult, url: str) -> FetchResult:
    item = step.item and replace(step.item, redirect=url, detail=step.item.detail.replace(step.location, url))
    return replace(step, item=item, location=url, spelling=step.spelling or step.location)
