"""`unavailable`, for some of a host's pages: they fail, are gone, have moved or ask visitors to sign in."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.times import describe, from_iso
from pageshape.drift import deploys
from pageshape.drift.deploys import ROLLOUT, Change, Deploy
from pageshape.drift.detector import Detector, Fetch
from pageshape.drift.detectors import availability
from pageshape.drift.evidence import ENOUGH_PAGES, FEW_PAGES
from pageshape.drift.part_changes import pages_of
from pageshape.store import hosts, kept_html, members, pages, templates
from pageshape.store.connection import Store
from pageshape.store.events import HIGH
from pageshape.store.pages import StoredPage
from pageshape.store.rows import EventId, PageId, TemplateId
from pageshape.store.selection import Selection
from pageshape.store.states import States
from pageshape.store.templates import StoredTemplate

SUBJECT = "pages"
STATES = States("lost_pages", "site")  # by host
_MOST = 0.8  # of a template's pages
_OF_A_HOST, _LEAST_OF_A_HOST = 0.25, 5  # a share of its pages, and a number
_MANY_REMOVED = 50  # expired pages come due together, so a few of them in a row say nothing of the rest
_REMEMBERED = 300  # pages of a host
_COUNTED = 10_000  # working pages, for a summary
_EXAMPLES = 3


class Cause(StrEnum):
    DOWN = "down"
    GONE = "gone"
    MOVED = "moved"
    SIGN_IN = "sign-in"


_HAPPENED = {  # to one page, and to several
    Cause.DOWN: ("has failed since {day}", "have failed since {day}"),
    Cause.GONE: ("is gone", "are gone"),
    Cause.MOVED: ("has moved to another URL", "have moved to other URLs"),
    Cause.SIGN_IN: ("now asks visitors to sign in", "now ask visitors to sign in"),
}


@dataclass
class Loss:
    """A page that worked, and does not now."""

    page: PageId
    template: TemplateId
    cause: str
    last_old_at: str
    began_at: str
    sights: int = 1  # in a row
    event: EventId | None = None
    seen_at: str = ""  # last


class LostPagesDetector(Detector):
    def update_all(self, fetches: Sequence[Fetch]) -> None:
        by_site: dict[str, dict[str, list[Fetch]]] = defaultdict(lambda: defaultdict(list))
        for fetch in fetches:
            if fetch.is_latest:
                by_site[fetch.site][fetch.host].append(fetch)
        for site, by_host in by_site.items():
            state = STATES.get(self.store, site)
            changed = {
                host: _Host(self.store, site, host, [Loss(**one) for one in state.get(host, [])]).see(own)
                for host, own in by_host.items()
                if host in state or any(one.is_revisit and not one.is_real for one in own)
            }
            if (new := {host: losses for host, losses in (state | changed).items() if losses}) != state:
                STATES.save(self.store, site, new)

    def forget(self, deleted: Selection) -> None:
        for site in deleted.sites:
            state = STATES.get(self.store, site).items()
            left = {
                host: [one for one in losses if one["page"] not in deleted.pages] for host, losses in state
            }
            STATES.save(self.store, site, {host: losses for host, losses in left.items() if losses})


class _Host:
    """One host's lost pages, while a few of its fetches are looked at."""

    def __init__(self, store: Store, site: str, host: str, losses: list[Loss]) -> None:
        self.store, self.site, self.host = store, site, host
        self.losses = {one.page: one for one in losses}

    def see(self, fetches: Sequence[Fetch]) -> list[dict[str, Any]]:
        """Returns the losses as they are to be stored."""
        now, back = fetches[-1], Counter[EventId | None]()
        for fetch in fetches:
            loss = self.losses.get(fetch.page)
            if fetch.state is PageState.OK and loss:
                back[self.losses.pop(fetch.page).event] += 1
            elif not fetch.is_real and fetch.previous and (loss or fetch.previous.template):
                self._note(fetch, loss)
        for deploy, change in list(deploys.standing(self.store, self.site, SUBJECT, self.host)):
            self._follow_up(deploy, change, now, back[EventId(deploy.event.id)])
        if not next(deploys.standing(self.store, self.site, availability.SUBJECT, self.host), None):
            for cause in Cause:
                self._check(cause, now)
        return list(map(vars, self.losses.values()))[-_REMEMBERED:]

    def _note(self, fetch: Fetch, loss: Loss | None) -> None:
        page, member = pages.by_ids(self.store, [fetch.page])[fetch.page], members.get(self.store, fetch.page)
        template = templates.get(self.store, member.template) if member else None
        cause = _cause(
            self.store, page, None if loss else template
        )  # its regex may have been learned anew since
        if cause is None:
            self.losses.pop(fetch.page, None)
        elif loss:
            loss.cause, loss.sights = loss.cause if loss.event else cause, loss.sights + 1
            loss.seen_at = fetch.at
        elif template and fetch.previous:
            self.losses[fetch.page] = Loss(
                fetch.page, template.id, cause, fetch.previous.fetched_at, fetch.at, seen_at=fetch.at
            )

    def _check(self, cause: Cause, now: Fetch) -> None:
        """Report the untold losses of one cause, if they are a whole template's or a large part of the host."""
        untold = [one for one in self.losses.values() if one.cause == cause and not one.event]
        if not untold:
            return
        # What failed during an outage has been told of, until it is seen to fail after it.
        outage_end = availability.last_end(self.store, self.site, self.host)
        untold = [one for one in untold if one.seen_at >= outage_end]
        for latest in {one.began_at[:10]: one.began_at for one in untold}.values():
            group = [
                one
                for one in untold
                if not one.event and 0 <= from_iso(latest) - from_iso(one.began_at) < ROLLOUT
            ]
            if not group:
                continue
            began = min(one.began_at for one in group)
            by_template = defaultdict(list)
            for one in group:
                by_template[one.template].append(one)
            told = [
                one for number, own in by_template.items() if self._is_lost(number, own, cause) for one in own
            ]
            working = hosts.count_working(
                self.store, self.site, self.host, round(len(group) / _OF_A_HOST), known_by=began
            )
            if len(group) >= max(_LEAST_OF_A_HOST, _OF_A_HOST * (len(group) + working)) and _has_lasted(
                group
            ):
                told = group
            # While nothing else has answered, it may be an outage of the whole host.
            is_apart = cause in (Cause.MOVED, Cause.SIGN_IN) or self._has_others(began)
            if told and is_apart:
                self._report(told, now)

    def _has_others(self, since: str) -> bool:
        store, site, host = self.store, self.site, self.host
        return bool(
            hosts.count_working(store, site, host, 1, since) or hosts.has_working_entry(store, site, host)
        )

    def _is_lost(self, number: TemplateId, losses: list[Loss], cause: Cause) -> bool:
        """Return True if most of a template is lost: of all its pages, or of enough that were fetched since."""
        if not _has_lasted(losses) or (template := templates.get(self.store, number)) is None:
            return False
        is_enough = len(losses) >= (_MANY_REMOVED if cause is Cause.GONE else ENOUGH_PAGES)
        began = min(one.began_at for one in losses)
        working = templates.count_pages(
            self.store, template.id, len(losses), began if is_enough else "", began
        )
        if len(losses) < _MOST * (len(losses) + working):
            return False
        if len(losses) > FEW_PAGES:
            return True
        # Single pages come and go. People depend on the front page, and on a listing.
        rows = pages.by_ids(self.store, [one.page for one in losses]).values()
        return any(row.is_entry for row in rows) or "link" in json.loads(template.parts)

    def _report(self, losses: list[Loss], now: Fetch) -> None:
        last_old, began = max(one.last_old_at for one in losses), min(one.began_at for one in losses)
        change = Change("unavailable", SUBJECT, losses[0].cause, HIGH, "", min(last_old, began), began, {})
        self._describe(change, losses)
        event = deploys.report(self.store, self.site, self.host, change, now.at)
        for one in losses:
            one.event = event

    def _follow_up(self, deploy: Deploy, change: Change, now: Fetch, back: int) -> None:
        """End a change once half of its pages are back. In its first week, add the pages that have followed them."""
        own = [
            one for one in self.losses.values() if one.cause == change.topic and one.event == deploy.event.id
        ]
        if back and 2 * len(own) <= min(change.details["pages"], _REMEMBERED):
            length = describe(now.moment - from_iso(change.began_at))
            deploy.end(change, now.at, f"{self._subject(change)} work again, after {length}", now.url)
            for one in own:
                del self.losses[one.page]
        elif own and not back and now.moment - from_iso(change.began_at) < ROLLOUT:
            later = [
                one
                for one in self.losses.values()
                if one.cause == change.topic and not one.event and one.last_old_at < change.began_at
            ]
            for one in later:
                one.event = EventId(deploy.event.id)
            if len(own + later) >= change.details["pages"]:
                before = change.summary
                self._describe(change, own + later)
                if change.summary != before:
                    deploy.save()

    def _describe(self, change: Change, losses: list[Loss]) -> None:
        """Set a change's summary and details."""
        store, cause = self.store, losses[0].cause
        rows = list(pages.by_ids(store, [one.page for one in losses]).values())
        moves = (
            _new_places(store, self.site, self.host, rows, change.last_old_at) if cause == Cause.GONE else {}
        )
        if 2 * len(moves) >= len(rows):
            cause, rows = Cause.MOVED, sorted(rows, key=lambda row: row.url not in moves)
        serves = [answer for answer, _ in Counter(_answer(row) for row in rows).most_common(2)]
        change.templates = [number for number, _ in Counter(one.template for one in losses).most_common()]
        examples = [_example(store, row, moves.get(row.url)) for row in rows[:_EXAMPLES]]
        change.details = {
            "template": change.templates[0],
            "cause": cause,
            "pages": len(rows),
            "serves": serves,
        }
        change.details["examples"] = examples

        if len(change.templates) == 1:
            others = templates.count_pages(
                store, change.templates[0], _COUNTED, change.began_at, change.began_at
            )
        else:
            others = hosts.count_working(
                store, self.site, self.host, _COUNTED, change.began_at, change.began_at
            )
        one, several = (text.format(day=change.began_at[:10]) for text in _HAPPENED[Cause(losses[0].cause)])
        if len(rows) == 1 and not others:
            change.summary = f"the {self._subject(change, 'page')} {one}: {serves[0]}"
        else:
            count = f"{len(rows):,} of {len(rows) + others:,}" if others else f"all {len(rows):,}"
            change.summary = f"{count} {self._subject(change)} {several}: {' or '.join(serves)}"
        if moves:
            change.summary += f". Of those, {len(moves):,} have moved to other URLs"

    def _subject(self, change: Change, noun: str = "pages") -> str:
        template = templates.get(self.store, change.templates[0]) if len(change.templates) == 1 else None
        return f"{pages_of(template.name, noun) if template and template.name else noun} on {self.host}"


def _has_lasted(losses: list[Loss]) -> bool:
    """Return True unless it may be one odd visit. Several pages that give a definite answer need no second."""
    if any(one.sights > 1 for one in losses):
        return 2 * sum(one.sights > 1 for one in losses) >= min(len(losses), ENOUGH_PAGES)
    if losses[0].cause != Cause.DOWN:
        return len(losses) > FEW_PAGES
    times = [from_iso(one.began_at) for one in losses]
    return len(losses) >= ENOUGH_PAGES and max(times) - min(times) >= availability.LONG_ENOUGH


def _cause(store: Store, page: StoredPage, template: StoredTemplate | None) -> Cause | None:
    """Return why a page gives no content. None if it only has another spelling, or is not asked for."""
    if page.state in (PageState.OK, PageState.DISALLOWED):
        return None
    if page.state != PageState.REDIRECT:
        if page.status == 401:
            return Cause.SIGN_IN
        return Cause.GONE if page.state in availability.REMOVED else Cause.DOWN
    target = pages.final(store, page.url)
    url = target.url if target else page.redirect or ""
    if urls.is_sign_in(url) or (target and _is_sign_in_form(store, page, target)):
        return Cause.SIGN_IN
    if target and target.state not in availability.NOT_FAILURES:
        return _cause(store, target, template)
    if url and urls.place_key(url) == urls.place_key(page.url):
        return None
    fits_regex = template and template.regex and re.search(template.regex, url)
    return (
        None
        if fits_regex and urls.host_of(url, page.site) == urls.host_of(page.url, page.site)
        else Cause.MOVED
    )


def _is_sign_in_form(store: Store, page: StoredPage, target: StoredPage) -> bool:
    """A password field alone is no sign of it, since some sites have one on every page."""
    has_form = bool(pages.traits(store, [target.id])[target.id].get("login_forms"))
    return has_form and (target.category == "login" or page.status not in (301, 308))


def _new_places(store: Store, site: str, host: str, gone: list[StoredPage], since: str) -> dict[str, str]:
    """Return, for those pages that have turned up elsewhere under the same last step of the path, their new URLs."""

    def last_step(url: str) -> str:
        return urls.place_key(url).rpartition("/")[2]

    new = {last_step(url): url for url in hosts.new_urls(store, site, host, since, 10 * _REMEMBERED)}
    return {page.url: new[last_step(page.url)] for page in gone if last_step(page.url) in new}


def _answer(page: StoredPage) -> str:
    return (
        f"a redirect (HTTP {page.status})" if page.state == PageState.REDIRECT else page.detail or page.state
    )


def _example(store: Store, page: StoredPage, new_url: str | None) -> dict[str, Any]:
    real = [version.id for version in kept_html.versions(store, page.id) if version.is_real]
    example = {"url": page.url, "html_before": real[-1] if real else None, "html_after": page.html}
    return example | ({"moved_to": to} if (to := new_url or page.redirect) else {})


DETECTOR = LostPagesDetector
