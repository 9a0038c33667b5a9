"""What the drift detectors have put off until the stream pauses. It is stored so that a kill does not lose it."""

from __future__ import annotations

from collections.abc import Collection

from pageshape.store.connection import IN_LIST, Store, as_list


def late_pages(store: Store) -> list[int]:
    """Return the pages whose history has gained captures out of order."""
    return store.column("SELECT page FROM late_page")


def add_late_page(store: Store, page: int) -> None:
    store.run("INSERT OR IGNORE INTO late_page VALUES (?)", [page])


def sites(store: Store) -> list[str]:
    return store.column("SELECT site FROM unchecked_site")


def add_site(store: Store, site: str) -> None:
    store.run("INSERT OR IGNORE INTO unchecked_site VALUES (?)", [site])


def clear(store: Store, pages: Collection[int], checked_sites: Collection[str]) -> None:
    store.run(f"DELETE FROM late_page WHERE page {IN_LIST}", [as_list(pages)])
    store.run(f"DELETE FROM unchecked_site WHERE site {IN_LIST}", [as_list(checked_sites)])
