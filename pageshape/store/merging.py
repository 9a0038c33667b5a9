"""Copying another database's rows into this one. Every table has to be named here, or in `NOT_COPIED`."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pageshape.store import events, members, observations, pages, seeds, templates
from pageshape.store.connection import IN_LIST, Store, as_list
from pageshape.store.pages import StoredPage

KINDS = ("page", "capture", "html", "look", "template", "event", "selector")

# For each kind, what a row of ours must have in common with one of theirs to be the same.
_SAME = {
    "page": "ours.url = theirs.url",
    "capture": """ours.page = {page} AND ours.fetched_at = theirs.fetched_at AND ours.state = theirs.state
        AND coalesce(ours.checksum = theirs.checksum, 1)""",
    "html": "ours.page = {page} AND ours.fetched_at = theirs.fetched_at AND ours.checksum = theirs.checksum",
    "look": "ours.page = {page} AND ours.shows_at = theirs.shows_at AND ours.styles = theirs.styles",
    "event": """ours.site IS theirs.site AND ours.kind = theirs.kind AND ours.began_at = theirs.began_at
        AND ours.detected_at = theirs.detected_at AND (ours.site NOT NULL OR ours.summary = theirs.summary)""",
    "selector": "ours.site = theirs.site AND ours.css = theirs.css",
}
# The kind of id that a JSON key holds, alone or in a list.
_KIND_BY_KEY = {
    "page": "page",
    **dict.fromkeys(("event", "accepted"), "event"),
    "template": "template",
    "id": "selector",
    **{f"{kind}_{side}": kind for kind in ("capture", "html", "look") for side in ("before", "after")},
}
_KEYED_BY_NAMES = ("counts", "before", "after", "moves", "roles", "reported", "replaced", "states")
# The kind of id that follows a word, in a detector's key or a pin's owner.
_KIND_BY_WORD = {
    "layout": "page",
    **dict.fromkeys(("template", "outage"), "template"),
    **dict.fromkeys(("event", "accepted"), "event"),
    "selector": "selector",
}
# Given a page's row here, and its signature and selectors there, it returns the template that it has joined.
Place = Callable[[StoredPage, bytes, bytes], int]

# The model is this database's own, and its tables are worked out again from the labels and the influence.
# Triggers keep the tally, and the queues for feeds and archives belong to the runs on the other file.
NOT_COPIED = (
    *("setting", "model", "category", "category_change", "lesson"),
    *("site_tally", "archive_progress", "feed_queue", "site_rule"),
)
_MODEL_SETTINGS = ("base_model", "base_categories", "merged_categories", "alpha")
_OF_NEW_SITES = "site NOT IN temp.shared_site"
_HOST = (
    "(SELECT ours.id FROM main.host AS ours JOIN other.host AS theirs USING (origin) WHERE theirs.id = host)"
)
_NEW_HOST = "host IN (SELECT id FROM other.host WHERE origin NOT IN temp.known_origin)"
_TAKEN = "IN temp.taken_page"  # their pages that are new here, or were fetched later than ours


@dataclass(frozen=True)
class Influence:
    category: str
    pages: int
    day: str


def our_id(kind: str, column: str) -> str:
    """Return SQL for the id here of their row. It takes the parameter `:kind`, which is that kind's shift."""
    return f"coalesce((SELECT ours FROM temp.same_{kind} WHERE theirs = {column}), {column} + :{kind})"


def is_new(kind: str, column: str) -> str:
    return f"{column} NOT IN (SELECT theirs FROM temp.same_{kind})"


class Renumbering:
    """Finds the rows that both databases have. The other is attached as `other`. Call `close` afterwards."""

    def __init__(self, store: Store) -> None:
        self._store = store
        given = store.pairs("SELECT name, seq FROM main.sqlite_sequence")
        self.shifts = {
            "page": pages.last_id(store),
            "capture": store.value("SELECT max(id) FROM main.capture") or 0,
            "template": templates.last_id(store),
            "event": events.last_id(store),
            **{table: given.get(table, 0) for table in ("html", "look", "selector")},
        }
        for kind in KINDS:
            store.run(f"CREATE TEMP TABLE same_{kind} (theirs INTEGER PRIMARY KEY, ours INTEGER NOT NULL)")
        for kind, condition in _SAME.items():
            same = condition.format(page="(SELECT ours FROM temp.same_page WHERE theirs = theirs.page)")
            store.run(
                f"""INSERT OR IGNORE INTO temp.same_{kind} SELECT theirs.id, ours.id
                FROM other.{kind} AS theirs CROSS JOIN main.{kind} AS ours ON {same}"""
            )

    def join(self, kind: str, theirs: int, ours: int) -> None:
        """Note that two rows are the same, unless theirs has its counterpart already."""
        self._store.run(f"INSERT OR IGNORE INTO temp.same_{kind} VALUES (?, ?)", [theirs, ours])

    def id(self, kind: str, theirs: int) -> int:
        return int(self._store.value(f"SELECT {our_id(kind, ':id')}", self.shifts | {"id": theirs}))

    def name(self, name: str) -> str:
        """Renumber a detector's key or a pin's owner, such as "template 7"."""
        word, _, rest = name.partition(" ")
        return f"{word} {self.id(_KIND_BY_WORD[word], int(rest))}" if word in _KIND_BY_WORD else name

    def json(self, text: str) -> str:
        return json.dumps(renumbered(json.loads(text), self.id, self.shifts["page"]))

    def close(self) -> None:
        for kind in KINDS:
            self._store.run(f"DROP TABLE temp.same_{kind}")


def renumbered(state: Any, new_id: Callable[[str, int], int], page_shift: int) -> Any:
    """Return an event's details, or a detector's state, with `new_id` applied to each id in it."""

    def value_of(key: str, value: Any) -> Any:
        match value:
            case dict() if key not in _KEYED_BY_NAMES:
                return {name: value_of(name, inner) for name, inner in value.items()}
            case [at, int(capture)] if key == "since":
                return [at, new_id("capture", capture)]
            case list():  # "pages" alone is a count
                return [value_of("page" if key == "pages" else key, inner) for inner in value]
            case int() if key == "last_page":  # a bound, and no page of the site
                return value + page_shift
            case int() if key in _KIND_BY_KEY and not isinstance(value, bool):
                return new_id(_KIND_BY_KEY[key], value)
        return value

    return value_of("", state)


def _of_new_sites(column: str, table: str) -> str:
    return f"{column} IN (SELECT id FROM other.{table} WHERE {_OF_NEW_SITES})"


def _ids(**kinds: str) -> dict[str, str]:
    return {column: our_id(kind, column) for column, kind in kinds.items()}


# For each table: which rows, and the columns that do not stay as they are.
_Tables = dict[str, tuple[str, dict[str, str]]]
_OF_PAGES: _Tables = {
    "source": ("1", {"id": "NULL"}),
    "page": (
        f"id {_TAKEN}",
        {
            **_ids(id="page", html="html", look="look"),
            "template": f"iif({_OF_NEW_SITES}, template + :template, NULL)",
            "source": """(SELECT ours.id FROM main.source AS ours JOIN other.source AS theirs USING (path)
                WHERE theirs.id = page.source)""",
            "copy_group": "copy_group + :copy_group",
            "model_version": "iif(model_version = :their_version, :version, model_version * 0)",
            "moved_by": "NULL",
        },
    ),
    **dict.fromkeys(("page_shape", "page_features", "page_text"), (f"id {_TAKEN}", _ids(id="page"))),
    "page_score": (f"page {_TAKEN}", _ids(page="page")),
    "capture": (
        is_new("capture", "id"),
        {
            **_ids(id="capture", page="page"),
            "layout": f"""iif(layout = x'' AND page NOT {_TAKEN},
                (SELECT layout FROM other.page_shape WHERE id = capture.page), layout)""",
        },
    ),
    "html": (is_new("html", "id"), _ids(id="html", page="page", capture="capture")),
    "dictionary": (f"id IN (SELECT dictionary FROM other.html WHERE {is_new('html', 'html.id')})", {}),
    "dictionary_source": ("dictionary IN (SELECT id FROM main.dictionary)", _ids(page="page")),
    "site_dictionary": (_OF_NEW_SITES, {}),
    "influence": ("1", {"id": "NULL", **_ids(page="page")}),
    "observation": (
        """NOT EXISTS (SELECT 1 FROM temp.same_page JOIN main.observation AS own ON own.page = ours
            WHERE theirs = observation.page AND own.period = observation.period)""",
        {"id": "NULL", **_ids(page="page")},
    ),
    "template": (
        _OF_NEW_SITES,
        {
            **_ids(id="template", merged_into="template", anchor="page", look="look"),
            "overlaps": "(SELECT json_group_array(value + :template) FROM json_each(overlaps))",
        },
    ),
    "template_profile": (_of_new_sites("id", "template"), _ids(id="template")),
    "template_shift": (_of_new_sites("template", "template"), _ids(template="template")),
    "member": (_of_new_sites("page", "page"), _ids(page="page", template="template")),
    "look": (is_new("look", "id"), _ids(id="look", page="page", capture="capture")),
    "look_data": (is_new("look", "id"), _ids(id="look")),
    "look_queue": (f"page {_TAKEN}", {"ticket": "NULL", **_ids(page="page")}),
    "late_page": ("1", _ids(page="page")),
    "resource": ("1", {}),
}
# These may name templates, which the pages of shared sites get only once they are here.
_OTHERS: _Tables = {
    "selector": (is_new("selector", "id"), _ids(id="selector", template="template", event="event")),
    "selector_page": ("1", _ids(selector="selector", page="page", html_before="html")),
    "seed": ("1", {"version": ":seeds_version"}),
    "host": ("1", {"id": "NULL"}),
    "frontier": ("1", {"id": "NULL", "host": _HOST}),
    "url_pattern": (_NEW_HOST, {"host": _HOST}),
    "probe": (_NEW_HOST, {"host": _HOST}),
    "label": ("url IN (SELECT value FROM json_each(:labels))", {"id": "NULL", "model_version": "NULL"}),
    "receiver": ("1", {"id": "NULL"}),
    **dict.fromkeys(("synonym", "category_note", "profile_snapshot"), ("1", {})),
    **dict.fromkeys(("deletion_salt", "deletion_hash", "unchecked_site"), ("1", {})),
}
COPIED = (*_OF_PAGES, *_OTHERS, "signature_block", "event", "alert", "detector", "html_pin")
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


@contextmanager
def attached(store: Store, other: Store) -> Iterator[None]:
    """As `other`, for reading only."""
    store.run("ATTACH ? AS other", [other.read_only_uri()])
    try:
        yield
    finally:
        store.run("DETACH other")


def shared_sites(store: Store) -> list[str]:
    """Those of the attached database that have pages here too, under any site's name."""
    return store.column(
        """SELECT DISTINCT site FROM other.page WHERE site IN (SELECT site FROM main.page)
        OR url IN (SELECT url FROM main.page) ORDER BY 1"""
    )


def model_choices(store: Store) -> tuple[object, ...]:
    """What the model is made of, labels aside."""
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
    ids = Renumbering(store)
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
    _copy_tables(store, _OF_PAGES, values)
    _place_pages(store, ids, place)
    _copy_tables(store, _OTHERS, values)
    store.run(
        """UPDATE main.seed SET settings = json_patch(theirs.settings, coalesce(seed.settings, '{}'))
        FROM other.seed AS theirs WHERE theirs.url = seed.url AND theirs.settings NOT NULL"""
    )
    _copy_simhashes(store, ids)
    _copy_events(store, ids)
    _copy_state(store, ids)
    _ask_for_checks(store, ids)
    store.run(
        "UPDATE main.host SET pending = in_scope WHERE origin IN (SELECT origin FROM other.host WHERE pending)"
    )
    store.set_setting("patterns", (_their_setting(store, "patterns") or {}) | store.setting("patterns", {}))
    for table in ("shared_site", "known_origin", "taken_page", "site_with_news"):
        store.run(f"DROP TABLE temp.{table}")
    ids.close()


def _note_what_differs(store: Store, shared: Collection[str]) -> None:
    store.run("CREATE TEMP TABLE shared_site AS SELECT value FROM json_each(?)", [as_list(shared)])
    store.run("CREATE TEMP TABLE known_origin AS SELECT origin FROM main.host")
    store.run("CREATE TEMP TABLE taken_page (id INTEGER PRIMARY KEY)")
    store.run(
        """INSERT INTO temp.taken_page SELECT theirs.id FROM other.page AS theirs
        LEFT JOIN main.page AS ours USING (url) WHERE coalesce(theirs.fetched_at > ours.fetched_at, 1)"""
    )
    store.run(
        f"""CREATE TEMP TABLE site_with_news AS SELECT DISTINCT site FROM other.page
        WHERE id IN (SELECT page FROM other.capture WHERE {is_new("capture", "id")})"""
    )


def _make_room_for_later_fetches(store: Store) -> None:
    """Drop what their later fetch of a page replaces. The layout that it had here moves to its history."""
    replaced = f"SELECT ours FROM temp.same_page WHERE theirs {_TAKEN}"
    reshaped = f"{replaced} AND theirs IN (SELECT id FROM other.page_shape)"
    store.run(
        f"""UPDATE main.capture SET layout = (SELECT layout FROM main.page_shape WHERE id = capture.page)
        WHERE page IN ({reshaped}) AND layout = x''"""
    )
    for table in ("page_shape", "page_features", "page_text"):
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


def _copy_tables(store: Store, tables: _Tables, values: Mapping[str, Any]) -> None:
    for table, (chosen, changed) in tables.items():
        columns = store.column("SELECT name FROM pragma_table_info(?, 'main')", [table])
        selected = ", ".join(changed.get(name, name) for name in columns)
        order = "ORDER BY id" if "id" in columns else ""
        on_conflict = "NOTHING"  # a row that is here already, by its URL or its name, stays as it is
        if table == "page":
            changes = (f"{name} = {_KEPT.get(name, f'excluded.{name}')}" for name in columns if name != "id")
            on_conflict = f"UPDATE SET {', '.join(changes)}"
        store.run(
            f"""INSERT INTO main.{table} ({", ".join(columns)})
            SELECT {selected} FROM other.{table} WHERE {chosen} {order} ON CONFLICT DO {on_conflict}""",
            values,
        )


def _place_pages(store: Store, ids: Renumbering, place: Place) -> None:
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
            templates.add_pending(store, template or 0, 1)
    store.run(
        """INSERT OR IGNORE INTO temp.same_template SELECT id, ours FROM other.template
        JOIN temp.same_template ON theirs = merged_into"""
    )


def _their_setting(store: Store, key: str) -> Any:
    return json.loads(store.value("SELECT value FROM other.setting WHERE key = ?", [key]) or "null")


def _copy_simhashes(store: Store, ids: Renumbering) -> None:
    wanted = f"SELECT id FROM other.page_shape WHERE id BETWEEN ? AND ? AND id {_TAKEN}"
    for block in store.column("SELECT id FROM other.signature_block"):
        bits = store.value("SELECT bits FROM other.signature_block WHERE id = ?", [block])
        first, size = block * pages.BLOCK_PAGES, len(bits) // pages.BLOCK_PAGES
        for page in store.column(wanted, [first, first + pages.BLOCK_PAGES - 1]):
            pages.save_simhash(store, ids.id("page", page), bits[(page - first) * size :][:size])


def _copy_events(store: Store, ids: Renumbering) -> None:
    """Copy the new events with their unsent alerts. One that both have is seen, accepted or ended if either is."""
    for row in store.rows(f"SELECT * FROM other.event WHERE {is_new('event', 'id')}"):
        event = dict(row) | {"id": ids.id("event", row["id"]), "details": ids.json(row["details"])}
        places = ", ".join("?" * len(event))
        store.run(f"INSERT INTO main.event ({', '.join(event)}) VALUES ({places})", list(event.values()))
        store.run(
            """INSERT INTO main.alert (event, receiver) SELECT ?, ours.id FROM other.alert
            JOIN other.receiver AS theirs ON theirs.id = receiver
            JOIN main.receiver AS ours USING (url) WHERE event = ?""",
            [event["id"], row["id"]],
        )
    store.run(
        """UPDATE main.event SET seen = max(event.seen, there.seen), accepted = max(event.accepted, there.accepted),
        ended_at = coalesce(event.ended_at, there.ended_at)
        FROM temp.same_event JOIN other.event AS there ON there.id = theirs WHERE event.id = ours"""
    )


def _copy_state(store: Store, ids: Renumbering) -> None:
    """Copy that of the detectors which follow one site, page or template. Those across sites keep their own."""
    news, shared = (
        set(store.column(f"SELECT * FROM temp.{one}")) for one in ("site_with_news", "shared_site")
    )
    tables = {"layout": "page", "template": "template", "outage": "template", "accepted": "event"}
    for key, text in store.pairs("SELECT key, state FROM other.detector").items():
        word, _, site = key.partition(" ")
        if word in tables:
            site = store.value(f"SELECT site FROM other.{tables[word]} WHERE id = ?", [site])
        is_of_site = word in (*tables, "down", "redesign") or (word == "census" and site not in shared)
        if (is_of_site and site in news) or word == "accepted":
            name, state = ids.name(key), json.loads(ids.json(text))
            own = observations.state(store, name)
            if not own or (word == "layout" and state["since"] > own["since"]):
                observations.save_state(store, name, state)
    pins = store.rows("SELECT html, owner FROM other.html_pin")
    renumbered = [(ids.id("html", html), ids.name(owner)) for html, owner in pins]
    store.run_many("INSERT OR IGNORE INTO main.html_pin VALUES (?, ?)", renumbered)


def _ask_for_checks(store: Store, ids: Renumbering) -> None:
    """Have the detectors look at the sites that have news, and at the joined histories of the shared ones."""
    store.run("INSERT OR IGNORE INTO main.unchecked_site SELECT site FROM temp.site_with_news")
    store.run(
        f"""INSERT OR IGNORE INTO main.late_page SELECT {our_id("page", "id")} FROM other.page
        WHERE site IN temp.shared_site AND (site IN temp.site_with_news OR NOT {is_new("page", "id")})""",
        ids.shifts,
    )


def influence_since(store: Store, last: int) -> list[Influence]:
    """For each category, how many pages after this row have moved its profile, and the first day of those."""
    sql = "SELECT category, count(*) AS pages, min(day) AS day FROM main.influence WHERE id > ? GROUP BY category"
    return store.records(Influence, sql, [last])


def last_influence(store: Store) -> int:
    return int(store.value("SELECT max(id) FROM main.influence") or 0)
