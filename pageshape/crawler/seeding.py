"""Saving seeds, and deciding which of the stored ones a run takes."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Mapping

from pageshape.core import credentials, urls
from pageshape.crawler import seed_settings
from pageshape.crawler.links.shards import is_in_shard
from pageshape.crawler.secret_headers import PASSWORD, PROXY, SecretHeaders
from pageshape.crawler.settings import CrawlSettings
from pageshape.records import Seed, Summary
from pageshape.store import deleted, frontier, seeds
from pageshape.store.connection import Store
from pageshape.store.frontier import Entry

log = logging.getLogger("pageshape")

_WORTH_A_WARNING = ("include", "render")  # when a seed is named without them


def add_seeds(
    store: Store,
    texts: Iterable[str],
    scope: str,
    depth: int | None,
    is_trusted: bool = True,
    is_guest: bool = False,
) -> list[Seed]:
    """Save seeds and queue them. One that is no URL is named and left out. One that is there keeps its settings."""
    added = []
    with store.transaction():
        known = {seed.url: seed for seed in seeds.listed(store)}
        for text in texts:
            if (url := urls.from_user(text)) is None:
                log.warning("skipped %s: not an http(s) URL or a domain name", text)
                continue
            seed = Seed(url, urls.site_of(url), scope, depth)
            before = known.get(url, seed)
            if before.scope != scope:  # links that were out of scope are not kept
                frontier.refresh(store, [seed.site], in_full=True)
            elif before.depth is not None and depth is None:  # a depth had ruled out its sitemaps
                frontier.reread_robots(store, seed.site)
            seeds.save(store, seed, is_trusted, is_guest)
            frontier.add(store, [Entry(url, frontier.save_host(store, urls.origin(url), seed.site).id)])
            frontier.move_up(store, url, 0, refetch=depth is not None)
            frontier.retry_failed(store, url)
            added.append(seed)
        for url in sorted(deleted.among(store, [seed.url for seed in added])):
            log.warning("%s had been deleted; as a seed it is let in again", url)
        deleted.readmit(store, [seed.url for seed in added])
    return added


def add_for_later(store: Store, texts: Collection[str], scope: str, depth: int | None) -> list[Seed]:
    """Save seeds for another run, which will ask for the password of any that has one."""
    with store.transaction():
        added = add_seeds(store, texts, scope, depth)
        for url in filter(None, (urls.from_user(text) for text in texts if credentials.login_of(text))):
            seeds.add_secrets(store, {urls.site_of(url): {"Authorization": PASSWORD}})
            log.warning("the password of %s is not stored; give it to `crawl` with the seed", url)
    return added


def needs_browser(store: Store, settings: CrawlSettings) -> bool:
    """Return True if this run, or the stored settings of a seed that it takes, asks for rendering."""
    if "render" in settings.given or settings.render or settings.forget_settings:
        return settings.render
    rendered = {url for url, stored in seeds.settings(store).items() if stored.get("render")}
    guarded, named = dict(seeds.secrets(store)), set(map(urls.from_user, settings.seeds))
    rendered = {url for url in rendered if url not in named or urls.site_of(url) in guarded}
    return bool(
        rendered
        if settings.takes_all_seeds
        else rendered & {*named, *map(urls.from_user, settings.guest_seeds)}
    )


def start_run(
    store: Store, settings: CrawlSettings, only_site: str | None, summary: Summary
) -> tuple[SecretHeaders, set[str]]:
    """Save the run's seeds with its settings. Returns its secrets, and the stored seeds that it leaves out.

    A watch, or a run that names none, takes all; or with `only_site`, all those of that site.
    """
    secrets = SecretHeaders(store, settings)
    with store.transaction():
        earlier = seeds.listed(store)
        named = _add_own_share(store, settings, summary, is_guest=False)
        guests = _add_own_share(store, settings, summary, is_guest=True)
        stored = seeds.listed(store)
        if settings.takes_all_seeds:
            taken = [seed for seed in stored if only_site in (None, seed.site)]
        else:
            taken = [*named, *guests]
        if settings.seeds or settings.guest_seeds:
            _remember(store, named, settings, secrets, earlier)
        else:
            _remember(store, taken, settings, secrets, earlier)
            _warn_of_other_scopes(taken, settings)
    _note_other_shards(stored, settings, summary)
    secrets.warn_of_unused(seed.site for seed in stored)
    return secrets, {seed.url for seed in stored}.difference(seed.url for seed in taken)


def note_waiting(waiting: Mapping[str, str], summary: Summary, other_way: str) -> None:
    """Ask for what these sites lack. Fetching them without it would replace their pages by refusals."""
    by_need: dict[str, list[str]] = {}
    for site in waiting.keys() - set(summary.unread):
        by_need.setdefault(waiting[site], []).append(site)
    for need, sites in by_need.items():
        summary.unread += sorted(sites)
        names = min(sites) + (f" and {len(sites) - 1:,} more" if len(sites) > 1 else "")
        log.warning("left out %s, last crawled with %s. Give that again, or %s", names, need, other_way)


def note_refusal(store: Store, seed: str, summary: Summary) -> None:
    """A seed has answered 401 or 403. If it was given a secret, that is wrong and the run has failed there."""
    site = urls.site_of(seed)
    if site not in summary.unread and dict(seeds.secrets(store)).get(site, {}).keys() - {PROXY}:
        summary.unread.append(site)
        log.warning("%s refused the password or header that it was given", site)


def _add_own_share(store: Store, settings: CrawlSettings, summary: Summary, is_guest: bool) -> list[Seed]:
    own = []
    for text in settings.guest_seeds if is_guest else settings.seeds:
        if (url := urls.from_user(text)) is None:
            summary.skipped["invalid"] = summary.skipped.get("invalid", 0) + 1
            summary.unread.append(credentials.hide(text))
        if url is None or is_in_shard(urls.site_of(url), settings.shard):
            own.append(text)
    return add_seeds(store, own, settings.scope, settings.depth, settings.trust_seeds, is_guest)


def _remember(
    store: Store,
    chosen: Collection[Seed],
    settings: CrawlSettings,
    secrets: SecretHeaders,
    earlier: Collection[Seed],
) -> None:
    """Store the run's settings with these seeds. `earlier` are all that were stored before the run.

    Naming a seed replaces its settings. But that is the only way to give a password again, so there it resumes.
    """
    if settings.forget_settings:
        seeds.forget_rules(store, {seed.site for seed in chosen})
    missing, guarded = secrets.missing(), dict(seeds.secrets(store))
    chosen = [seed for seed in chosen if seed.site not in missing]  # those wait, as they are
    is_named = bool(settings.seeds) or settings.forget_settings
    replaced = {seed.url for seed in chosen if is_named and seed.site not in guarded}
    restated = {seed.site for seed in earlier} - {seed.site for seed in earlier if seed.url not in replaced}
    _remember_exclusions(store, {seed.site for seed in chosen}, settings.exclude, restated)

    stored, of_the_run = seeds.settings(store), seed_settings.to_store(settings)
    new = {
        seed.url: of_the_run
        if seed.url in replaced or seed.url not in stored
        else seed_settings.to_store(seed_settings.apply(stored[seed.url], settings))
        for seed in chosen
    }
    # A seed that has none of its own follows the others of its site, until a run gives it some.
    seeds.save_settings(
        store, {url: one for url, one in new.items() if url in replaced or one or url in stored}
    )
    for name in _WORTH_A_WARNING:
        if dropped := [url for url, one in new.items() if name in stored.get(url, ()) and name not in one]:
            others = f" and {len(dropped) - 1:,} more" if len(dropped) > 1 else ""
            log.warning("%s%s had the setting %s, which this run drops", dropped[0], others, name)
    if marks := {seed.site: found for seed in chosen if (found := secrets.marks_for(seed.site))}:
        store.make_private()  # it is about to hold pages that are not public
        seeds.add_secrets(store, marks)
        for seed in (seed for seed in chosen if seed.site in marks):
            frontier.retry_blocked(store, seed.url)


def _remember_exclusions(store: Store, sites: set[str], given: Collection[str], restated: set[str]) -> None:
    """A site's exclusions add up, unless the run has `restated` it by naming all the seeds that it had."""
    stored = seeds.exclusions(store)
    if dropped := [site for site in restated if not set(stored.get(site, ())) <= set(given)]:
        others = f" and {len(dropped) - 1:,} more" if len(dropped) > 1 else ""
        log.warning("%s%s had the setting exclude, which this run drops", min(dropped), others)
    kept = {
        site: () if site in restated else stored.get(site, ()) for site in sites if given or site in stored
    }
    seeds.save_exclusions(store, {site: [*patterns, *given] for site, patterns in kept.items()})


def _warn_of_other_scopes(taken: Collection[Seed], settings: CrawlSettings) -> None:
    if "scope" in settings.given and (others := sum(seed.scope != settings.scope for seed in taken)):
        log.warning("scope is for the seeds that a run names, so %d stored ones keep their own", others)


def _note_other_shards(stored: Collection[Seed], settings: CrawlSettings, summary: Summary) -> None:
    if not settings.shard:
        return
    given = filter(None, map(urls.from_user, [*settings.seeds, *settings.guest_seeds]))
    sites = list(map(urls.site_of, given)) or [seed.site for seed in stored]
    if others := sum(not is_in_shard(site, settings.shard) for site in sites):
        summary.notes.append(
            f"This is shard {settings.shard}, so it leaves {others:,} of the {len(sites):,} seeds to others."
        )
