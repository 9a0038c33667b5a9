"""Each site's templates, and their descriptions. One that was merged away stays, to say where it went."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pageshape.records import Part, Template
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.rows import TemplateId

LARGEST, NEWEST = 100, 50  # the templates of a site that pages are compared with
_EXAMPLES = 3
_MAX_ID = 2**62


@dataclass(frozen=True)
class StoredTemplate:
    id: TemplateId
    site: str
    members: int
    pending: int  # pages that have come, gone or changed since it was grouped and described
    name: str | None  # None until it has been described
    given_name: str | None  # by the user
    keeps_name: bool  # because an event has used it
    pattern: str | None
    regex: str | None
    parts: str  # JSON
    version: int
    changed_at: str | None


@dataclass(frozen=True)
class CategoryCount:
    template: TemplateId
    category: str | None
    pages: int
    sure: int  # of those


def add(store: Store, site: str) -> TemplateId:
    return add_all(store, [site])[0]


def add_all(store: Store, sites: Sequence[str]) -> list[TemplateId]:
    """Add an empty template for each of these sites, which may repeat."""
    numbers = list(enumerate(sites, last_id(store) + 1))
    store.run_many("INSERT INTO template (id, site) VALUES (?, ?)", numbers)
    return [TemplateId(number) for number, _ in numbers]


def successors(store: Store, ids: Collection[int]) -> dict[int, int]:
    """Return the template that each of these ids stands for now."""
    return store.pairs(
        f"SELECT id, coalesce(merged_into, id) FROM template WHERE id {IN_LIST}", [as_list(ids)]
    )


def last_id(store: Store) -> int:
    """Return the highest id ever given. Deleted templates count, so that an id never names another."""
    return int(max(store.value("SELECT max(id) FROM template") or 0, store.setting("last_template", 0)))


def get(store: Store, template: int) -> StoredTemplate | None:
    """Return the template that an id stands for now."""
    sql = "SELECT * FROM template WHERE id = (SELECT coalesce(merged_into, id) FROM template WHERE id = ?)"
    return store.record(StoredTemplate, sql, [max(0, min(template, _MAX_ID))])


def with_name(store: Store, name: str, sites: Collection[str]) -> list[int]:
    """Return the templates that have this name on these sites, or with none on any."""
    sql = f"SELECT id FROM template WHERE name = ? AND (? OR site {IN_LIST}) ORDER BY id"
    return store.column(sql, [name, not sites, as_list(sites)])


def active(store: Store, site: str) -> list[int]:
    """Return a site's largest and newest templates. A site of unrelated pages can have thousands more."""
    living = "SELECT id FROM template WHERE site = ?1 AND merged_into IS NULL"
    return store.column(
        f"""SELECT * FROM ({living} ORDER BY members DESC, id DESC LIMIT ?2)
        UNION SELECT * FROM ({living} ORDER BY id DESC LIMIT ?3) ORDER BY id""",
        [site, LARGEST, NEWEST],
    )


def profiles(store: Store, ids: Collection[int]) -> dict[int, bytes]:
    return store.pairs(f"SELECT id, profile FROM template_profile WHERE id {IN_LIST}", [as_list(ids)])


def selectors(store: Store, template: int) -> bytes | None:
    """Return the text of a template's stable names, of which its profile has only the hashes."""
    found: bytes | None = store.value("SELECT selectors FROM template_profile WHERE id = ?", [template])
    return found


@dataclass(frozen=True)
class ProfileUpdate:
    id: int
    members: int
    profile: bytes
    selectors: bytes | None  # None if they are as they were
    changes: int  # pages that have come, gone or changed


def save_profiles(store: Store, updates: Sequence[ProfileUpdate]) -> None:
    rows = list(map(vars, updates))
    store.run_many(
        """UPDATE template SET members = :members, pending = pending + :changes * (merged_into IS NULL),
        unpooled = unpooled + :changes * (merged_into IS NULL) WHERE id = :id""",
        rows,
    )
    store.run_many("DELETE FROM template_profile WHERE id = :id", (row for row in rows if not row["members"]))
    store.run_many(
        """INSERT INTO template_profile VALUES (:id, :profile, coalesce(:selectors, x''))
        ON CONFLICT DO UPDATE SET profile = :profile, selectors = coalesce(:selectors, selectors)""",
        (row for row in rows if row["members"]),
    )


def add_pending(store: Store, template: int) -> None:
    """Note that one of its pages has come, gone or changed since it was grouped and described."""
    store.run("UPDATE template SET pending = pending + 1, unpooled = unpooled + 1 WHERE id = ?", [template])


def pending_sites(store: Store) -> list[str]:
    return store.column("SELECT DISTINCT site FROM template WHERE pending")


def count_pending(store: Store, site: str) -> int:
    return int(store.value("SELECT total(pending) FROM template WHERE site = ? AND pending", [site]))


def count_members(store: Store, site: str) -> int:
    return int(store.value("SELECT total(members) FROM template WHERE site = ?", [site]))


def living(store: Store, site: str) -> list[StoredTemplate]:
    return store.records(
        StoredTemplate, "SELECT * FROM template WHERE site = ? AND merged_into IS NULL ORDER BY id", [site]
    )


def retire(store: Store, template: int, successor: int, anchor: int) -> None:
    """Merge a template's id into its successor. If the page `anchor` splits off again, the id comes back."""
    store.run("UPDATE template SET merged_into = ? WHERE merged_into = ?", [successor, template])
    # The user's name for it goes with it, as does a change that is under way.
    store.run(
        """UPDATE template SET given_name = (SELECT given_name FROM template WHERE id = ?2)
        WHERE id = ?1 AND given_name IS NULL""",
        [successor, template],
    )
    store.run("UPDATE OR IGNORE detector_state SET template = ? WHERE template = ?", [successor, template])
    for table in ("detector_state", "template_overlap"):
        store.run(f"DELETE FROM {table} WHERE template = ?", [template])
    store.run(
        """UPDATE template SET merged_into = ?, anchor = ?, pending = 0, name = NULL, given_name = NULL, pattern = NULL,
        regex = NULL, parts = '{}', verdict = NULL, unpooled = 0 WHERE id = ?""",
        [successor, anchor, template],
    )


def anchored_at(store: Store, site: str, pages: Collection[int]) -> int | None:
    """Return the oldest retired template that one of these pages is the anchor of."""
    sql = f"""SELECT min(id) FROM template INDEXED BY template_by_anchor WHERE anchor {IN_LIST}
        AND anchor NOT NULL AND site = ?"""
    found: int | None = store.value(sql, [as_list(pages), site])
    return found


def revive(store: Store, template: int) -> None:
    store.update("template", template, {"merged_into": None, "anchor": None})


def is_empty(store: Store, template: int) -> bool:
    sql = "SELECT 1 FROM member WHERE template = ?1 UNION ALL SELECT 1 FROM page WHERE template = ?1 LIMIT 1"
    return not store.value(sql, [template])


def drop_unused(store: Store, sites: Collection[str]) -> None:
    """Delete these sites' templates that have no pages, with their former ids."""
    store.set_setting("last_template", last_id(store))
    gone = [row.id for site in sites for row in living(store, site) if is_empty(store, row.id)]
    store.run(f"DELETE FROM template WHERE id {IN_LIST}", [as_list(gone)])


def clear_descriptions(store: Store, pages: Collection[int], sites: Collection[str]) -> None:
    """Erase the descriptions that may quote or name these pages, which are being deleted."""
    own = (
        f"SELECT template FROM page WHERE id {IN_LIST} UNION SELECT template FROM member WHERE page {IN_LIST}"
    )
    store.run(f"UPDATE template SET name = NULL, parts = '{{}}' WHERE id IN ({own})", [as_list(pages)] * 2)
    store.run(
        f"""UPDATE template SET pending = pending + 1, pattern = NULL, regex = NULL
        WHERE site {IN_LIST} AND merged_into IS NULL""",
        [as_list(sites)],
    )


def next_version(store: Store, template: int, last_old_at: str, began_at: str) -> int:
    """Returns its version. If one has begun since the old was last seen, this is the same change."""
    store.run(
        "UPDATE template SET version = version + 1, changed_at = ? WHERE id = ? AND coalesce(changed_at, '') <= ?",
        [began_at, template, last_old_at],
    )
    return int(store.value("SELECT version FROM template WHERE id = ?", [template]))


def save_description(store: Store, template: int, values: Mapping[str, Any]) -> None:
    """Store those fields of a `Template` that were worked out, and mark it as up to date."""
    stored: dict[str, Any] = {**values, "pending": 0}
    if "parts" in values:
        stored["parts"] = json.dumps({role: vars(part) for role, part in values["parts"].items()})
    if "overlaps" in values:
        store.run("DELETE FROM template_overlap WHERE template = ?", [template])
        rows = [(template, place, other) for place, other in enumerate(stored.pop("overlaps"))]
        store.run_many("INSERT INTO template_overlap VALUES (?, ?, ?)", rows)
    store.update("template", template, stored)


def count_pages(store: Store, template: int, up_to: int, since: str = "", known_by: str | None = None) -> int:
    """Count its real pages: those that have been fetched `since`, and were first seen before any `known_by`."""
    sql = """SELECT count(*) FROM (SELECT 1 FROM page INDEXED BY page_by_template
        WHERE template = ? AND fetched_at >= ? AND coalesce(first_seen_at < ?, 1) LIMIT ?)"""
    return int(store.value(sql, [template, since, known_by, up_to]))


def categories(store: Store, site: str | None) -> dict[int, list[CategoryCount]]:
    """Return each template's pages by category, the commonest first."""
    sql = f"""SELECT template, category, count(*) AS pages, count(*) FILTER (WHERE NOT unsure) AS sure FROM page
        WHERE template NOT NULL {"AND site = ?" if site else ""} GROUP BY 1, 2 ORDER BY pages DESC, category"""
    found: dict[int, list[CategoryCount]] = defaultdict(list)
    for row in store.each_record(CategoryCount, sql, [site] if site else []):
        found[row.template].append(row)
    return found


def is_sure(counts: Sequence[CategoryCount]) -> bool:
    """Return True if at least half of a template's pages are surely of its commonest category."""
    return 2 * counts[0].sure >= sum(one.pages for one in counts)


def give_name(store: Store, template: int, name: str | None) -> None:
    """Store the user's name for a template, or with None drop it, and have the template described again."""
    sql = (
        "UPDATE template SET given_name = ?1, name = coalesce(?1, ''), keeps_name = 0, pending = pending + 1"
    )
    sql += " WHERE id = ?2"
    store.run(sql, [name, template])


def keep_name(store: Store, template: int) -> None:
    store.run("UPDATE template SET keeps_name = 1 WHERE id = ? AND name != '' AND NOT keeps_name", [template])


def of_site(store: Store, site: str | None) -> list[Template]:
    """Return templates by site, the largest first. One that has not been described yet has no name."""
    found = []
    former = defaultdict(list)
    sql = f"""SELECT id, merged_into FROM template
        WHERE merged_into NOT NULL {"AND site = ?" if site else ""} ORDER BY id"""
    for old, new in store.each(sql, [site] if site else []):
        former[new].append(old)
    for template, counts in categories(store, site).items():
        row = store.rows("SELECT * FROM template WHERE id = ?", [template])[0]
        category = counts[0].category
        sql = "SELECT url FROM page INDEXED BY page_by_template WHERE template = ? AND category IS ? LIMIT ?"
        examples = store.column(sql, [template, category, _EXAMPLES])
        found.append(
            Template(
                int(template),
                row["site"],
                sum(one.pages for one in counts),
                category,
                row["pattern"] or "",
                examples[0],
                name=row["name"] or "",
                regex=row["regex"] or "",
                regex_f1=row["regex_f1"] or 0.0,
                overlaps=store.column(
                    "SELECT other FROM template_overlap WHERE template = ? ORDER BY place", [template]
                ),
                examples=examples,
                parts={role: Part(**part) for role, part in json.loads(row["parts"]).items()},
                version=row["version"],
                changed_at=row["changed_at"],
                former_ids=former[template],
                unsure=category is not None and not is_sure(counts),
                mixed=2 * counts[0].pages < sum(one.pages for one in counts),
            )
        )
    return sorted(found, key=lambda one: (one.site, -one.pages, one.template))
