"""Splitting a crawl between coordinators, by site."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Sequence

from pageshape.errors import UsageError
from pageshape.store import seeds, sites
from pageshape.store.connection import Store

log = logging.getLogger("pageshape")
_NAMED = 5


def is_in_shard(site: str, shard: str | None) -> bool:
    """`shard` is "K/N". Shards run on different machines and releases, so the hash never changes.

    >>> [is_in_shard("example.com", f"{k}/3") for k in (1, 2, 3)], is_in_shard("example.com", None)
    ([False, True, False], True)
    """
    if shard is None:
        return True
    number, count = map(int, shard.split("/"))
    return int.from_bytes(hashlib.sha256(site.encode()).digest()[:8]) % count == number - 1


def claim(store: Store, wanted: str | None) -> str | None:
    """The shard for a crawl of this database: the first that it was given, so that shards never overlap."""
    stored: str | None = store.setting("shard")
    if stored and wanted not in (None, stored):
        raise UsageError(f"{store.path} holds shard {stored}; give shard {wanted} a database of its own")
    if wanted and not stored:
        others = (seed.site for seed in seeds.listed(store) if not is_in_shard(seed.site, wanted))
        if crawled := next((site for site in others if sites.is_stored(store, site)), None):
            raise UsageError(
                f"{store.path} has crawled {crawled}, which shard {wanted} would never visit again;"
                " give the shard a database of its own"
            )
        store.set_setting("shard", wanted)
    return stored or wanted


def join(store: Store, others: Sequence[Store]) -> None:
    """After a merge, which leaves no shard. Warns of the shards of their crawl that have yet to come."""
    found = set[str]()
    for one in (store, *others):
        found.update(one.setting("merged_shards", []), filter(None, [one.setting("shard")]))
    if not found:
        return
    with store.transaction():
        store.set_setting("merged_shards", sorted(found))
        store.set_setting("shard", None)
    for count in sorted({int(shard.partition("/")[2]) for shard in found}):
        if lacking := [shard for k in range(1, count + 1) if (shard := f"{k}/{count}") not in found]:
            more = f" and {len(lacking) - _NAMED} more" if len(lacking) > _NAMED else ""
            log.warning("%s still lacks shard %s%s", store.path, ", ".join(lacking[:_NAMED]), more)
