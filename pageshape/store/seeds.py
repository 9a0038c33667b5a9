"""Where crawls start, and with which settings.

A site's exclusions and the names of its secrets are in `site_rule`, so that they outlive any one seed.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import astuple
from functools import lru_cache
from typing import Any

from pageshape.records import Seed
from pageshape.store.connection import IN_LIST, Store, as_list

_parsed = lru_cache(maxsize=256)(json.loads)  # the seeds of one list all have the same


def listed(store: Store) -> list[Seed]:
    return [Seed(*row) for row in store.each("SELECT url, root, scope, max_depth FROM seed")]


def trusted(store: Store) -> set[str]:
    """Return the seeds whose hosts may have private addresses."""
    return set(store.column("SELECT url FROM seed WHERE is_trusted"))


def own_sites(store: Store) -> set[str]:
    """Return the sites that have a seed which is not a guest's."""
    return set(store.column("SELECT root FROM seed WHERE NOT is_guest"))


def saved_since(store: Store, version: int) -> set[str]:
    """Return the seeds that were saved after the setting `seeds_version` had this value."""
    return set(store.column("SELECT url FROM seed WHERE version > ?", [version]))


def unvisited(store: Store, among: Collection[str]) -> list[str]:
    sql = f"SELECT url FROM seed JOIN frontier USING (url) WHERE url {IN_LIST} AND due_at = 0"
    return store.column(sql, [as_list(among)])


def depths(store: Store) -> dict[str, int | None]:
    """Return the depth that each root's seeds allow."""
    return store.pairs(
        "SELECT root, iif(count(max_depth) = count(*), max(max_depth), NULL) FROM seed GROUP BY root"
    )


def save(store: Store, seed: Seed, is_trusted: bool, is_guest: bool) -> None:
    store.run(
        """INSERT INTO seed (url, root, scope, max_depth, is_trusted, is_guest, version)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE
        SET root = ?2, scope = ?3, max_depth = ?4, is_trusted = ?5, is_guest = is_guest AND ?6, version = ?7""",
        [*astuple(seed), is_trusted, is_guest, next_version(store)],
    )


def next_version(store: Store) -> int:
    """Raise the number by which a running crawl knows that it has to read the seeds again."""
    store.set_setting("seeds_version", version := int(store.setting("seeds_version", 0)) + 1)
    return version


def remove(store: Store, url: str) -> bool:
    next_version(store)
    return store.run("DELETE FROM seed WHERE url = ?", [url]).rowcount > 0


def settings(store: Store) -> dict[str, Mapping[str, Any]]:
    """Return the settings of each seed that has any stored, the oldest seed first."""
    found = store.pairs("SELECT url, settings FROM seed WHERE settings NOT NULL ORDER BY version")
    return {url: _parsed(text) for url, text in found.items()}


def save_settings(store: Store, by_url: Mapping[str, Mapping[str, Any]]) -> None:
    rows = ((json.dumps(values), url) for url, values in by_url.items())
    store.run_many("UPDATE seed SET settings = ?1 WHERE url = ?2 AND settings IS NOT ?1", rows)


def secrets(store: Store) -> list[tuple[str, Mapping[str, str]]]:
    """Return sites with the names and marks of the secrets that they were crawled with."""
    found = store.pairs("SELECT site, secrets FROM site_rule WHERE secrets != '{}'")
    return [(site, _parsed(text)) for site, text in found.items()]


def add_secrets(store: Store, by_site: Mapping[str, Mapping[str, str]]) -> None:
    store.run_many(
        """INSERT INTO site_rule (site, secrets) VALUES (?1, ?2)
        ON CONFLICT DO UPDATE SET secrets = json_patch(secrets, ?2)""",
        ((site, json.dumps(marks)) for site, marks in by_site.items()),
    )


def exclusions(store: Store) -> dict[str, list[str]]:
    """Return the `exclude` patterns of each site that has any."""
    found = store.pairs("SELECT site, exclusions FROM site_rule WHERE exclusions != '[]'")
    return {site: _parsed(text) for site, text in found.items()}


def save_exclusions(store: Store, by_site: Mapping[str, Collection[str]]) -> None:
    store.run_many(
        "INSERT INTO site_rule (site, exclusions) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET exclusions = ?2",
        ((site, as_list(dict.fromkeys(patterns))) for site, patterns in by_site.items()),
    )


def forget_rules(store: Store, sites: Collection[str]) -> None:
    store.run(f"DELETE FROM site_rule WHERE site {IN_LIST}", [as_list(sites)])


def join_rules(store: Store, other: Store) -> None:
    """Add another database's exclusions and secrets to those that these sites have here."""
    ours = exclusions(store)
    save_exclusions(
        store, {site: [*ours.get(site, ()), *theirs] for site, theirs in exclusions(other).items()}
    )
    add_secrets(store, dict(secrets(other)))
