"""Copying another database's rows into this one.

A row that is here already, such as a page with the same URL, keeps our id. Any other gets its own id plus a
shift, which puts it after all that this database has ever given. Foreign keys say which columns to renumber, and
which rows come along: so a table needs a rule below only where that is wrong for it.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pageshape.store import events, members, mentions, pages, peaks, schema, seeds, templates
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.pages import StoredPage
from pageshape.store.states import SITE_MIX, States

# Given a page's row here, and its signature and selectors there, it returns the template that it has joined.
Place = Callable[[StoredPage, bytes, bytes], int]

# The tables whose ids others refer to, and what a row of ours has in common with one of theirs if it is the same.
_SAME = {
    "page": "ours.url = theirs.url",
    "capture": """ours.page = {page} AND ours.fetched_at = theirs.fetched_at AND ours.state = theirs.state
        AND coalesce(ours.checksum = theirs.checksum, 1)""",
    "html": "ours.page = {page} AND ours.fetched_at = theirs.fetched_at AND ours.checksum = theirs.checksum",
    "look": "ours.page = {page} AND ours.shows_at = theirs.shows_at AND ours.styles = theirs.styles",
    "event": """ours.site IS theirs.site AND ours.host IS theirs.host AND ours.kind = theirs.kind
        AND ours.began_at = theirs.began_at AND ours.detected_at = theirs.detected_at
        AND (ours.site NOT NULL OR ours.summary = theirs.summary)""",
    "selector": "ours.site = theirs.site AND ours.css = theirs.css",
    "source": "ours.path = theirs.path",
    "host": "ours.origin = theirs.origin",
    "receiver": "ours.url = theirs.url",
}
_LEFT_OUT = {
    *("setting", "model", "category", "category_change", "lesson"),  # the model is this database's own
    *("archive_progress", "feed_queue"),  # of the runs on the other file
    *(
        "site_tally",
        "site_drift",
        "mention",
        "detector_state",
        "simhash_block",
        "trait_peak",
        "site_rule",
    ),  # worked out, or joined
}
_MODEL_SETTINGS = ("base_model", "base_categories", "merged_categories", "alpha")
_OF_NEW_SITES = "site NOT IN temp.shared_site"
_TAKEN = "IN temp.taken_page"  # their pages that are new here, or were fetched later than ours

_ROWS = {
    "page": f"id {_TAKEN}",
    "template": _OF_NEW_SITES,
    "member": f"page IN (SELECT id FROM other.page WHERE {_OF_NEW_SITES})",
    "dictionary": "id IN (SELECT dictionary FROM other.html WHERE id NOT IN (SELECT theirs FROM temp.same_html))",
    "menu": f"digest IN (SELECT menu FROM other.page_link WHERE id {_TAKEN})",
    "site_dictionary": _OF_NEW_SITES,
    "observation": """NOT EXISTS (SELECT 1 FROM temp.same_page JOIN main.observation AS own ON own.page = ours
        WHERE theirs = observation.page AND own.period = observation.period)""",
    "label": "url IN (SELECT value FROM json_each(:labels))",
    **dict.fromkeys(("frontier", "influence", "dictionary_source", "late_page", "selector_page"), "1"),
}
_VALUES = {
    "page": {
        "template": f"iif({_OF_NEW_SITES}, template + :template, NULL)",
        "copy_group": "copy_group + :copy_group",
        "model_version": "iif(model_version = :their_version, :version, model_version * 0)",
        "moved_by": "NULL",
    },
    "capture": {
        "has_current_layout": f"has_current_layout AND page {_TAKEN}",
        "layout": f"""iif(has_current_layout AND page NOT {_TAKEN},
            (SELECT layout FROM other.page_shape WHERE id = capture.page), layout)""",
    },
    "dictionary": {"id": "id"},
    "site_dictionary": {"last_html": "last_html + :html"},
    "seed": {"version": ":seeds_version"},
    "label": {"model_version": "NULL"},
}
_IS_UNCHANGED = "(digest, state) = (excluded.digest, excluded.state)"
# What a page keeps when a later fetch of theirs takes its place.
_KEPT = {
    "site": "site",
    "template": "template",
    "first_seen_at": "first_seen_at",
    "changed_at": f"iif({_IS_UNCHANGED}, min(changed_at, excluded.changed_at), excluded.changed_at)",
    "html": f"coalesce(excluded.html, iif({_IS_UNCHANGED}, html, NULL))",
    "look": f"coalesce(excluded.look, iif({_IS_UNCHANGED}, look, NULL))",
}


@dataclass(frozen=True)
class Influence:
    category: str
    pages: int
    day: str


@contextmanager
def attached(store: Store, other: Store) -> Iterator[None]:
    """Attach another database as `other`, for reading only."""
    store.run("ATTACH ? AS other", [other.read_only_uri()])
    try:
        yield
    finally:
        store.run("DETACH other")


def shared_sites(store: Store) -> list[str]:
    """Return the attached database's sites that have pages here too, under any site's name."""
    return store.column(
        """SELECT DISTINCT site FROM other.page WHERE site IN (SELECT site FROM main.page)
        OR url IN (SELECT url FROM main.page) ORDER BY 1"""
    )


def model_choices(store: Store) -> tuple[object, ...]:
    """Return what the model is made of, labels aside."""
    changes = store.pairs("SELECT original, name FROM category_change")
    base = store.value("SELECT data FROM model WHERE name = 'base'")
    return *(store.setting(key) or None for key in _MODEL_SETTINGS), changes, base


def copy_model_choices(store: Store) -> None:
    sql = f"REPLACE INTO main.setting SELECT * FROM other.setting WHERE key {IN_LIST}"
    store.run(sql, [as_list(_MODEL_SETTINGS)])
    store.run("REPLACE INTO main.category_change SELECT * FROM other.category_change")
    store.run("REPLACE INTO main.model SELECT * FROM other.model WHERE name = 'base'")


def known_urls(store: Store) -> Iterator[str]:
    """Yield the URLs that only the attached database has, as a page, a label or an entry of the frontier."""
    sql = """SELECT url FROM other.page UNION SELECT url FROM other.frontier UNION SELECT url FROM other.label
        EXCEPT SELECT url FROM main.page"""
    return (row["url"] for row in store.each(sql))


def copy_rows(
    store: Store, shared: Collection[str], labels: Collection[str], is_classified_alike: bool, place: Place
) -> None:
    """Copy all that is not here yet, and of the labels only these. Needs a transaction.

    A page that both have gets both histories, and the state of the later fetch. The `shared` sites keep the
    templates that they have here. Unless the two models are the same, the pages are left as outdated.
    """
    store.run("PRAGMA defer_foreign_keys = ON")
    theirs = set(store.column("SELECT name FROM other.sqlite_master")) - _LEFT_OUT
    copied = [table for table in schema.tables(store) if table in theirs]
    ids = _Renumbering(store, copied)
    _note_what_differs(store, shared)
    store.run(f"DELETE FROM main.label WHERE url {IN_LIST}", [as_list(labels)])
    values = ids.shifts | {
        "copy_group": store.value("SELECT min(copy_group) FROM main.page WHERE copy_group NOT NULL") or 0,
        "their_version": _their_setting(store, "model_version") if is_classified_alike else None,
        "version": store.setting("model_version"),
        "seeds_version": seeds.next_version(store),
        "labels": as_list(labels),
    }
    _make_room_for_later_fetches(store)
    # The pages of shared sites get their templates only once they are here, and other rows may name those.
    for table in ("template", "page"):
        _copy_table(store, table, ids, values)
        copied.remove(table)
    _place_pages(store, ids, place)
    for table in copied:
        _copy_table(store, table, ids, values)
    _copy_simhashes(store, ids)
    peaks.note(store)
    _join_events(store, ids)
    _copy_states(store, ids)
    _ask_for_checks(store, ids)
    _join_crawls(store)
    schema.drop_dangling(store)
    store.revise()
    for table in ("shared_site", "taken_page", "site_with_news", *(f"same_{table}" for table in ids.shifts)):
        store.run(f"DROP TABLE temp.{table}")


def _our_id(table: str, column: str) -> str:
    """Return SQL for the id here of their row. It takes that table's shift as a parameter of the same name."""
    return f"coalesce((SELECT ours FROM temp.same_{table} WHERE theirs = {column}), {column} + :{table})"


def _is_new(table: str, column: str) -> str:
    return f"{column} NOT IN (SELECT theirs FROM temp.same_{table})"


class _Renumbering:
    """Finds the rows that both databases have, and the `shifts` for the ids of the rest."""

    def __init__(self, store: Store, copied: Collection[str]) -> None:
        self._store = store
        parents = {key.parent for table in copied for key in schema.foreign_keys(store, table)}
        given = store.pairs("SELECT name, seq FROM main.sqlite_sequence")
        given |= {"template": templates.last_id(store), "event": events.last_id(store)}
        self.shifts: dict[str, int] = {
            table: max(given.get(table, 0), store.value(f"SELECT max(id) FROM main.{table}") or 0)
            for table in {*_SAME, *parents} - {"dictionary", "menu"}
        }
        for table in self.shifts:
            store.run(f"CREATE TEMP TABLE same_{table} (theirs INTEGER PRIMARY KEY, ours INTEGER NOT NULL)")
        for table, condition in _SAME.items():
            same = condition.format(page="(SELECT ours FROM temp.same_page WHERE theirs = theirs.page)")
            store.run(
                f"""INSERT OR IGNORE INTO temp.same_{table} SELECT theirs.id, ours.id
                FROM other.{table} AS theirs CROSS JOIN main.{table} AS ours ON {same}"""
            )

    def join(self, table: str, theirs: int, ours: int) -> None:
        """Note that two rows are the same, unless theirs has its counterpart already."""
        self._store.run(f"INSERT OR IGNORE INTO temp.same_{table} VALUES (?, ?)", [theirs, ours])

    def id(self, table: str, theirs: int) -> int:
        return int(self._store.value(f"SELECT {_our_id(table, ':id')}", self.shifts | {"id": theirs}))


def _copy_table(store: Store, table: str, ids: _Renumbering, values: Mapping[str, Any]) -> None:
    """Copy the new rows of a table with ids, and of any other those whose parent has been copied."""
    columns = schema.columns(store, table)
    keys = [key for key in schema.foreign_keys(store, table) if key.parent in ids.shifts]
    row_ids = store.column(
        """SELECT name FROM pragma_table_info(?, 'main') WHERE pk
        GROUP BY pk > 0 HAVING count(*) = 1 AND type = 'INTEGER' """,
        [table],
    )
    changed = dict.fromkeys(row_ids, _our_id(table, "id") if table in ids.shifts else "NULL")
    changed |= {key.column: _our_id(key.parent, key.column) for key in keys}
    changed |= {"capture": _our_id("capture", "capture")} | _VALUES.get(table, {})

    chosen, owner = "1", next((key for key in keys if key.cascades), None)
    if table in ids.shifts:
        chosen = _is_new(table, "id")
    elif owner:
        copied_parents = _ROWS.get(owner.parent, _is_new(owner.parent, "id"))
        chosen = f"{owner.column} IN (SELECT id FROM other.{owner.parent} WHERE {copied_parents})"

    on_conflict = "NOTHING"  # a row that is here already, by its URL or its name, stays as it is
    if table == "page":
        changes = (f"{name} = {_KEPT.get(name, f'excluded.{name}')}" for name in columns if name != "id")
        on_conflict = f"UPDATE SET {', '.join(changes)}"
    store.run(
        f"""INSERT INTO main.{table} ({", ".join(columns)}) SELECT {", ".join(changed.get(one, one) for one in columns)}
        FROM other.{table} WHERE {_ROWS.get(table, chosen)} {"ORDER BY rowid" if row_ids else ""}
        ON CONFLICT DO {on_conflict}""",
        values,
    )


def _note_what_differs(store: Store, shared: Collection[str]) -> None:
    store.run("CREATE TEMP TABLE shared_site AS SELECT value FROM json_each(?)", [as_list(shared)])
    store.run("CREATE TEMP TABLE taken_page (id INTEGER PRIMARY KEY)")
    store.run(
        """INSERT INTO temp.taken_page SELECT theirs.id FROM other.page AS theirs
        LEFT JOIN main.page AS ours USING (url) WHERE coalesce(theirs.fetched_at > ours.fetched_at, 1)"""
    )
    store.run(
        f"""CREATE TEMP TABLE site_with_news AS SELECT DISTINCT site FROM other.page
        WHERE id IN (SELECT page FROM other.capture WHERE {_is_new("capture", "id")})"""
    )


def _make_room_for_later_fetches(store: Store) -> None:
    """Drop what their later fetch of a page replaces. The layout that it had here moves to its history."""
    replaced = f"SELECT ours FROM temp.same_page WHERE theirs {_TAKEN}"
    reshaped = f"{replaced} AND theirs IN (SELECT id FROM other.page_shape)"
    store.run(
        f"""UPDATE main.capture SET has_current_layout = 0,
        layout = (SELECT layout FROM main.page_shape WHERE id = capture.page)
        WHERE page IN ({reshaped}) AND has_current_layout"""
    )
    for table in ("page_shape", "page_features", "page_text", "page_link"):
        store.run(f"DELETE FROM main.{table} WHERE id IN ({reshaped})")
    store.run(f"DELETE FROM main.page_score WHERE page IN ({replaced})")
    store.run(
        f"""UPDATE main.frontier SET etag = NULL, modified = NULL, checksum = NULL
        WHERE url IN (SELECT url FROM main.page WHERE id IN ({replaced}))"""
    )
    store.run(
        """UPDATE main.page SET first_seen_at = theirs.first_seen_at FROM other.page AS theirs
        WHERE theirs.url = page.url AND theirs.first_seen_at < page.first_seen_at"""
    )


def _place_pages(store: Store, ids: _Renumbering, place: Place) -> None:
    """Find templates here for their pages of the shared sites, and by those the counterpart of each of theirs."""
    sql = f"""SELECT page.id, page.id {_TAKEN} AS is_taken, coalesce(member.template, page.template) AS template,
        signature, selectors FROM other.page LEFT JOIN other.member ON member.page = page.id
        LEFT JOIN other.template_profile AS profile ON profile.id = member.template WHERE NOT {_OF_NEW_SITES}"""
    for theirs in store.each(sql):
        (page,) = pages.by_ids(store, [ids.id("page", theirs["id"])]).values()
        member = members.get(store, page.id)
        template: int | None = member.template if member else page.template
        if theirs["signature"] and (theirs["is_taken"] or not template):
            template = place(page, theirs["signature"], theirs["selectors"])
        elif theirs["template"] and not template:  # it has no signature, so it stays with its own
            sql = "SELECT ours FROM temp.same_template WHERE theirs = ?"
            template = store.value(sql, [theirs["template"]]) or templates.add(store, page.site)
        if template and theirs["template"]:
            ids.join("template", theirs["template"], template)
        if theirs["is_taken"]:
            store.update("page", page.id, {"template": template if page.state == "ok" else None})
            templates.add_pending(store, template or 0)
    store.run(
        """INSERT OR IGNORE INTO temp.same_template SELECT id, ours FROM other.template
        JOIN temp.same_template ON theirs = merged_into"""
    )


def _their_setting(store: Store, key: str) -> Any:
    return json.loads(store.value("SELECT value FROM other.setting WHERE key = ?", [key]) or "null")


def _copy_simhashes(store: Store, ids: _Renumbering) -> None:
    wanted = f"SELECT id FROM other.page_shape WHERE id BETWEEN ? AND ? AND id {_TAKEN}"
    for block in store.column("SELECT id FROM other.simhash_block"):
        bits = store.value("SELECT bits FROM other.simhash_block WHERE id = ?", [block])
        first, size = block * pages.BLOCK_PAGES, len(bits) // pages.BLOCK_PAGES
        for page in store.column(wanted, [first, first + pages.BLOCK_PAGES - 1]):
            pages.save_simhashes(store, {ids.id("page", page): bits[(page - first) * size :][:size]})


def _join_events(store: Store, ids: _Renumbering) -> None:
    """Renumber the new events' details. One that both have is seen, accepted or ended if either is."""
    for row in store.rows(
        f"SELECT id, summary, details, id_places FROM other.event WHERE {_is_new('event', 'id')}"
    ):
        details = mentions.unpack(row["details"], row["id_places"], ids.id)
        events.revise(store, ids.id("event", row["id"]), row["summary"], details)
    store.run(
        """UPDATE main.event SET seen = max(event.seen, there.seen), accepted = max(event.accepted, there.accepted),
        ended_at = coalesce(event.ended_at, there.ended_at)
        FROM temp.same_event JOIN other.event AS there ON there.id = theirs WHERE event.id = ours"""
    )


def _copy_states(store: Store, ids: _Renumbering) -> None:
    """Copy what the detectors know of the sites that have news, where ours know nothing or what is older.

    What they know across sites stays our own, and so does the mix of a site of which each has only a part.
    """
    sql = """SELECT known.* FROM other.detector_state AS known
        LEFT JOIN other.page ON page.id = known.page LEFT JOIN other.template ON template.id = known.template
        WHERE (coalesce(known.event, known.selector) NOT NULL
            OR coalesce(known.site, page.site, template.site) IN temp.site_with_news)
        AND NOT (detector = ? AND known.site IN temp.shared_site)"""
    for row in store.rows(sql, [SITE_MIX.detector]):
        subject = next(name for name in ("site", "page", "template", "event", "selector") if row[name])
        states = States(row["detector"], subject)  # type: ignore[arg-type]
        key = row[subject] if subject == "site" else ids.id(subject, row[subject])
        theirs, ours = mentions.unpack(row["state"], row["id_places"], ids.id), states.get(store, key)
        if not ours or theirs.get("since", []) > ours.get("since", []):
            states.save(store, key, theirs)


def _join_crawls(store: Store) -> None:
    store.run(
        """UPDATE main.seed SET settings = json_patch(theirs.settings, coalesce(seed.settings, '{}'))
        FROM other.seed AS theirs WHERE theirs.url = seed.url AND theirs.settings NOT NULL"""
    )
    store.run(
        "UPDATE main.host SET pending = in_scope WHERE origin IN (SELECT origin FROM other.host WHERE pending)"
    )
    store.set_setting("patterns", (_their_setting(store, "patterns") or {}) | store.setting("patterns", {}))


def _ask_for_checks(store: Store, ids: _Renumbering) -> None:
    """Have the detectors look at the sites that have news, and at the joined histories of the shared ones."""
    store.run("INSERT OR IGNORE INTO main.unchecked_site SELECT site FROM temp.site_with_news")
    store.run(
        f"""INSERT OR IGNORE INTO main.late_page SELECT {_our_id("page", "id")} FROM other.page
        WHERE site IN temp.shared_site AND (site IN temp.site_with_news OR NOT {_is_new("page", "id")})""",
        ids.shifts,
    )


def influence_since(store: Store, last: int) -> list[Influence]:
    """Return, for each category, how many pages after this row have moved its profile, and their first day."""
    sql = "SELECT category, count(*) AS pages, min(day) AS day FROM main.influence WHERE id > ? GROUP BY category"
    return store.records(Influence, sql, [last])
