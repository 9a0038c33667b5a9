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
    """`base` is an imported model. `current` is the model after the user's labels, if there are any."""
    data = store.value("SELECT CAST(data AS BLOB) FROM model WHERE name = ?", [name])
    return None if data is None else bytes(data)


def save(store: Store, name: str, data: bytes | None) -> None:
    store.run("DELETE FROM model WHERE name = ?", [name])
    if data is not None:
        store.run("INSERT INTO model VALUES (?, ?)", [name, data])


def category_changes(store: Store) -> dict[str, str | None]:
    """What the user calls each category of the base model that they have changed; None if it is removed."""
    return store.pairs("SELECT original, name FROM category_change ORDER BY original")


def save_category_changes(store: Store, changes: Mapping[str, str | None]) -> None:
    store.run("DELETE FROM category_change")
    store.run_many("INSERT INTO category_change VALUES (?, ?)", changes.items())


def adapted(store: Store) -> dict[str, bytes]:
    return store.pairs("SELECT name, adapted FROM category")


def save_category(
    store: Store, name: str, counts: tuple[int, int], moments: bytes, tags: Mapping[str, Sequence[float]]
) -> None:
    """`counts` are labelled and self-assigned; `tags` holds mean, deviation and weight."""
    store.run("REPLACE INTO category VALUES (?, ?, ?, ?, ?)", [name, *counts, moments, json.dumps(tags)])


def save_snapshot(store: Store, name: str, day: str, pages: int, tags: Mapping[str, Sequence[float]]) -> None:
    brief = json.dumps({tag: [round(v, 5) for v in values] for tag, values in tags.items()})
    store.run("REPLACE INTO profile_snapshot VALUES (?, ?, ?, ?)", [name, day, pages, brief])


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
    for table in ("capture", "event", "template_shift"):
        store.run(f"UPDATE {table} SET category = ? WHERE category = ?", [new, old])
    if new is not None:
        store.run("UPDATE observation SET category = ? WHERE category = ?", [new, old])
    drop_profile(store, old)


def drop_profile(store: Store, name: str) -> None:
    store.run("DELETE FROM category WHERE name = ?", [name])


def label_of(store: Store, url: str) -> Row | None:
    sql = """SELECT url, category, digest, html IS NULL AS lacks_html FROM label
        WHERE url = ?1 OR canonical = ?1 ORDER BY url = ?1 DESC LIMIT 1"""
    return store.row(sql, [url])


def labels(store: Store) -> Iterator[Row]:
    return store.each("SELECT url, category, features, html FROM label ORDER BY id")


def labels_of_files(store: Store) -> Iterator[Row]:
    return store.each("SELECT url, category, taught_at, features FROM label WHERE url LIKE 'file:%'")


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


def update_label(
    store: Store, url: str, features: bytes, digest: int | None = None, html: bytes | None = None
) -> None:
    """What is None stays as it is."""
    sql = (
        "UPDATE label SET features = ?, digest = coalesce(?, digest), html = coalesce(?, html) WHERE url = ?"
    )
    store.run(sql, [features, digest, html, url])


def label_contents(store: Store, url: str) -> Row:
    return store.rows("SELECT features, html FROM label WHERE url = ?", [url])[0]


def delete_label(store: Store, url: str) -> bool:
    return store.run("DELETE FROM label WHERE url = ?", [url]).rowcount > 0


def synonyms(store: Store) -> dict[str, str]:
    return store.pairs("SELECT words, category FROM synonym")


def save_synonym(store: Store, words: str, category: str | None) -> None:
    store.run("DELETE FROM synonym WHERE words = ?", [words])
    if category is not None:
        store.run("INSERT INTO synonym VALUES (?, ?)", [words, category])
