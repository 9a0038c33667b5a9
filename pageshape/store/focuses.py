"""What each focused crawl has learned: a weight and a count for each word of its links."""

from __future__ import annotations

from collections.abc import Collection

from pageshape.store.connection import Store

Words = dict[str, list[float]]
_KEY, _HOST = "focus ", "host:"
_MAX_WORDS = 20_000


def host_word(origin: str) -> str:
    """Return the word that all links to this origin have."""
    return _HOST + origin


def load(store: Store, name: str) -> Words | None:
    words: Words | None = store.setting(_KEY + name)
    return words


def save(store: Store, name: str, words: Words) -> Words:
    """Returns those that are kept. The hosts always are, because `forget` goes by them."""
    if len(words) > _MAX_WORDS:
        strongest = sorted(words.items(), key=lambda item: -abs(item[1][0]))
        hosts = [item for item in strongest if item[0].startswith(_HOST)]
        words = dict(strongest[: _MAX_WORDS // 2] + hosts)
    store.set_setting(_KEY + name, words)
    return words


def forget(store: Store, origins: Collection[str]) -> None:
    """Reset each focus that has learned from a link to one of these origins."""
    for key in store.column("SELECT key FROM setting WHERE key LIKE ? || '%'", [_KEY]):
        if not store.setting(key).keys().isdisjoint(map(host_word, origins)):
            store.run("DELETE FROM setting WHERE key = ?", [key])
