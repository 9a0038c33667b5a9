"""Saved models, category profiles and the user's labels."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from pageshape import urls
from pageshape.records import Category
from pageshape.store.connection import Row, Store


def plain_name(text: str) -> str:
    """The form in which a category's name is stored and looked up."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(". ")


def version(store: Store) -> int:
    """Goes up whenever teaching changes the model."""
    return int(store.setting("model_version", 1))


def next_version(store: Store) -> int:
    store.set_setting("model_version", number := version(store) + 1)
    return number


def load(store: Store, name: str) -> bytes | None:
    """`base` is the model before the user's labels; `current`, if there are any, the one after."""
    data = store.value("SELECT CAST(data AS BLOB) FROM model WHERE name = ?", [name])
    return None if data is None else bytes(data)


def save(store: Store, name: str, data: bytes | None) -> None:
    store.run("DELETE FROM model WHERE name = ?", [name])
    if data is not None:
        store.run("INSERT INTO model VALUES (?, ?)", [name, data])


def adapted(store: Store) -> dict[str, bytes]:
    return store.pairs("SELECT name, adapted FROM category")


def save_category(
    store: Store,
    name: str,
    counts: tuple[int, int],
    moments: bytes,
    tags: Mapping[str, Sequence[float]],
    day: str,
) -> None:
    """`counts` are labelled and self-assigned; `tags` holds mean, deviation and weight."""
    store.run("REPLACE INTO category VALUES (?, ?, ?, ?, ?)", [name, *counts, moments, json.dumps(tags)])
    brief = json.dumps({tag: [round(v, 5) for v in values] for tag, values in tags.items()})
    store.run("REPLACE INTO profile_snapshot VALUES (?, ?, ?, ?)", [name, day, sum(counts), brief])


def names(store: Store) -> list[str]:
    return store.column("SELECT name FROM category ORDER BY name")


def names_by_age(store: Store) -> list[str]:
    """Those that the base model knows by name, then the user's own as they were first taught."""
    sql = """SELECT name FROM category LEFT JOIN
        (SELECT category AS name, count(*) AS taught, min(id) AS first FROM label GROUP BY 1) USING (name)
        ORDER BY iif(taught >= labelled, first, 0), name"""
    return store.column(sql)


def categories(store: Store) -> list[Category]:
    sql = """SELECT categories.*, tags FROM categories JOIN category ON name = categories.category
        ORDER BY name"""
    keys = ("mean", "deviation", "weight")
    return [
        Category(
            **{key: row[key] for key in ("category", "pages", "labelled", "self_assigned", "stored")},
            tags={tag: dict(zip(keys, v, strict=True)) for tag, v in json.loads(row["tags"]).items()},
        )
        for row in store.each(sql)
    ]


def history(store: Store, name: str) -> dict[str, dict[str, list[float]]]:
    days = store.pairs("SELECT day, tags FROM profile_snapshot WHERE category = ? ORDER BY day", [name])
    return {day: json.loads(tags) for day, tags in days.items()}


def rename(store: Store, old: str, new: str | None) -> None:
    """Move all that names a category to another name, or with None delete it."""
    for table in ("label", "influence", "synonym", "profile_snapshot"):
        if new is not None:
            store.run(f"UPDATE OR IGNORE {table} SET category = ? WHERE category = ?", [new, old])
        store.run(f"DELETE FROM {table} WHERE category = ?", [old])
    for table in ("capture", "event"):
        store.run(f"UPDATE {table} SET category = ? WHERE category = ?", [new, old])
    if new is not None:
        store.run("UPDATE observation SET category = ? WHERE category = ?", [new, old])
    store.run("DELETE FROM category WHERE name = ?", [old])


def label_of(store: Store, url: str) -> Row | None:
    sql = """SELECT url, category, digest, html IS NULL AS lacks_html FROM label
        WHERE url = ?1 OR canonical = ?1 ORDER BY url = ?1 DESC LIMIT 1"""
    return store.row(sql, [url])


def labels(store: Store) -> Iterator[Row]:
    return store.each("SELECT url, category, features, html FROM label ORDER BY id")


def count_labels(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM label"))


def save_label(
    store: Store, url: str, category: str, at: str, digest: int, features: bytes, html: bytes | None
) -> None:
    store.run(
        """REPLACE INTO label (url, category, taught_at, digest, features, canonical, html) VALUES
        (?1, ?2, ?3, ?4, ?5, ?7, coalesce(?6, (SELECT html FROM label WHERE url = ?1 AND digest = ?4)))""",
        [url, category, at, digest, features, html, urls.other_spelling(url)],
    )


def attach_html(store: Store, url: str, html: bytes) -> None:
    store.run("UPDATE label SET html = ? WHERE url = ?", [html, url])


def delete_label(store: Store, url: str) -> bool:
    return store.run("DELETE FROM label WHERE url = ?", [url]).rowcount > 0


def claim_influence(store: Store, site: str, category: str, period: int, digest: int, cap: int) -> bool:
    """Whether this version of a page may move a profile: once only, and `cap` a site and period."""
    cursor = store.run(
        """INSERT OR IGNORE INTO influence SELECT ?1, ?4, ?2, ?3 WHERE
        (SELECT count(*) FROM influence WHERE site = ?1 AND category = ?2 AND period = ?3) < ?5""",
        [site, category, period, digest, cap],
    )
    if cursor.rowcount:
        store.run("DELETE FROM influence WHERE site = ? AND period < ?", [site, period - 12])
    return cursor.rowcount > 0


def synonyms(store: Store) -> dict[str, str]:
    return store.pairs("SELECT words, category FROM synonym")


def save_synonym(store: Store, words: str, category: str | None) -> None:
    store.run("DELETE FROM synonym WHERE words = ?", [words])
    if category is not None:
        store.run("INSERT INTO synonym VALUES (?, ?)", [words, category])
