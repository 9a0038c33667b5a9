"""Saved models, and the categories with their profiles."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pageshape.records import Category
from pageshape.store import verdicts
from pageshape.store.connection import Store


def plain_name(text: str) -> str:
    """Return the form in which a category's name is stored and looked up."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(". ")


def version(store: Store) -> int:
    """Return a number that rises whenever teaching changes the model."""
    return int(store.setting("model_version", 1))


def oldest_valid_version(store: Store) -> int:
    """Return the oldest version whose categories still hold, because the labels since have not reached its pages."""
    oldest, newest = store.setting("valid_versions", (0, None))
    return int(oldest) if newest == version(store) else version(store)


def keep_valid(store: Store, oldest: int, newest: int) -> None:
    """Record that pages classified since version `oldest` need no update while the model is at `newest`."""
    store.set_setting("valid_versions", (oldest, newest))


def next_version(store: Store) -> int:
    store.set_setting("model_version", number := version(store) + 1)
    return number


def load(store: Store, name: str) -> bytes | None:
    """Return a stored model.

    `base` is an imported model. `current` is the base with labels trained into it, if any are.
    """
    data = store.value("SELECT CAST(data AS BLOB) FROM model WHERE name = ?", [name])
    return None if data is None else bytes(data)


def save(store: Store, name: str, data: bytes | None) -> None:
    store.run("DELETE FROM model WHERE name = ?", [name])
    if data is not None:
        store.run("INSERT INTO model VALUES (?, ?)", [name, data])


def category_changes(store: Store) -> dict[str, str | None]:
    """Return the user's name for each base category that they have changed; None if it is removed."""
    return store.pairs("SELECT original, name FROM category_change ORDER BY original")


def save_category_changes(store: Store, changes: Mapping[str, str | None]) -> None:
    store.run("DELETE FROM category_change")
    store.run_many("INSERT INTO category_change VALUES (?, ?)", changes.items())


def adapted(store: Store) -> dict[str, bytes]:
    return store.pairs("SELECT name, adapted FROM category")


@dataclass(frozen=True)
class ProfileRow:
    """A category's profile. It joins the history as of `day`, if that is given."""

    name: str
    labelled: int
    self_assigned: int
    adapted: bytes
    tags: str  # each one's mean, deviation and weight, as JSON
    day: str | None
    rounded_tags: str  # the same, for the history

    @classmethod
    def of(
        cls,
        name: str,
        counts: tuple[int, int],
        adapted: bytes,
        tags: Mapping[str, Sequence[float]],
        day: str | None,
    ) -> ProfileRow:
        return cls(name, *counts, adapted, _rounded(tags, 10), day, _rounded(tags, 4) if day else "")


def save_profiles(store: Store, rows: Sequence[ProfileRow]) -> None:
    store.run_many(
        """INSERT INTO category (name, labelled, self_assigned, adapted, tags)
        VALUES (:name, :labelled, :self_assigned, :adapted, :tags) ON CONFLICT DO UPDATE
        SET labelled = :labelled, self_assigned = :self_assigned, adapted = :adapted, tags = :tags""",
        map(vars, rows),
    )
    store.run_many(
        "REPLACE INTO profile_snapshot VALUES (:name, :day, :labelled + :self_assigned, :rounded_tags)",
        (vars(row) for row in rows if row.day),
    )


def save_descriptions(store: Store, descriptions: Mapping[str, str]) -> None:
    """Store the descriptions that the model came with."""
    store.run_many("UPDATE category SET description = ?2 WHERE name = ?1", descriptions.items())


def save_telling_terms(
    store: Store, name: str, terms: Iterable[Sequence[float]], languages: Iterable[str]
) -> None:
    text = json.dumps([list(terms), sorted(languages)], separators=(",", ":"))
    store.run("UPDATE category SET telling = ? WHERE name = ?", [text, name])


def telling_terms(store: Store) -> tuple[dict[str, dict[int, float]], set[str]]:
    """Return each category's telling terms, and the languages that they were stemmed in."""
    found = store.pairs("SELECT name, telling FROM category WHERE telling NOT NULL")
    saved = {name: json.loads(text) for name, text in found.items()}
    languages = {"en", *(language for _, own in saved.values() for language in own)}
    return {name: dict(terms) for name, (terms, _) in saved.items()}, languages


def notes(store: Store) -> dict[str, str]:
    """Return the user's own descriptions of categories."""
    return store.pairs("SELECT category, description FROM category_note")


def save_note(store: Store, name: str, description: str) -> None:
    store.run("DELETE FROM category_note WHERE category = ?", [name])
    if description:
        store.run("INSERT INTO category_note VALUES (?, ?)", [name, description])


def descriptions(store: Store) -> dict[str, str]:
    return store.pairs("SELECT name, description FROM category") | notes(store)


def save_snapshot(store: Store, name: str, day: str, pages: int, tags: Mapping[str, Sequence[float]]) -> None:
    store.run("REPLACE INTO profile_snapshot VALUES (?, ?, ?, ?)", [name, day, pages, _rounded(tags, 4)])


def _rounded(tags: Mapping[str, Sequence[float]], digits: int) -> str:
    import numpy as np

    rounded = dict(zip(tags, np.round(list(tags.values()), digits).tolist(), strict=True))
    return json.dumps(rounded, separators=(",", ":"))


def names(store: Store) -> list[str]:
    return store.column("SELECT name FROM category ORDER BY name")


def categories(store: Store) -> list[Category]:
    sql = """SELECT categories.*, tags FROM categories JOIN category ON name = categories.category
        ORDER BY name"""
    keys = ("mean", "deviation", "weight")
    return [
        Category(
            **{
                key: row[key]
                for key in (
                    "category",
                    "pages",
                    "labelled",
                    "self_assigned",
                    "stored",
                    "description",
                    "unsure",
                )
            },
            tags={tag: dict(zip(keys, v, strict=True)) for tag, v in json.loads(row["tags"]).items()},
        )
        for row in store.each(sql)
    ]


def history(store: Store, name: str) -> dict[str, dict[str, list[float]]]:
    days = store.pairs("SELECT day, tags FROM profile_snapshot WHERE category = ? ORDER BY day", [name])
    return {day: json.loads(tags) for day, tags in days.items()}


def rename(store: Store, old: str, new: str | None) -> None:
    """Move all that names a category to another name, or with None delete it."""
    for table in ("label", "influence", "synonym", "profile_snapshot", "category_note"):
        if new is not None:
            store.run(f"UPDATE OR IGNORE {table} SET category = ? WHERE category = ?", [new, old])
        store.run(f"DELETE FROM {table} WHERE category = ?", [old])
    if new is None:
        sql = (
            "UPDATE event SET ended_at = coalesce(ended_at, detected_at) WHERE category = ? AND site IS NULL"
        )
        store.run(f"{sql} AND NOT accepted", [old])
    store.run("UPDATE OR IGNORE site_drift SET category = ? WHERE category = ?", [new, old])
    store.run("DELETE FROM site_drift WHERE category = ?", [old])
    for table in ("capture", "event", "baseline"):
        store.run(f"UPDATE {table} SET category = ? WHERE category = ?", [new, old])
    if new is not None:
        store.run("UPDATE observation SET category = ? WHERE category = ?", [new, old])
    verdicts.rename(store, old, new)
    drop_profile(store, old)


def drop_profile(store: Store, name: str) -> None:
    store.run("DELETE FROM category WHERE name = ?", [name])


def synonyms(store: Store) -> dict[str, str]:
    return store.pairs("SELECT words, category FROM synonym")


def save_synonym(store: Store, words: str, category: str | None) -> None:
    store.run("DELETE FROM synonym WHERE words = ?", [words])
    if category is not None:
        store.run("INSERT INTO synonym VALUES (?, ?)", [words, category])
