"""From format 2 to 3: settings kept with each seed, and columns for what was hidden in strings and numbers."""

from __future__ import annotations

import json
import os
from typing import Any
from urllib.parse import quote, unquote

from sqlite_utils import Database, Migrations

from pageshape.core import credentials, urls
from pageshape.store import mentions
from pageshape.store.migrations import format3_drift
from pageshape.store.rows import CaptureId, EventId, HtmlId, LookId, PageId, RowId, SelectorId, TemplateId

_STATEMENTS = """
ALTER TABLE seed ADD COLUMN settings TEXT;
CREATE TABLE site_rule (
    site TEXT PRIMARY KEY, secrets TEXT NOT NULL DEFAULT '{}', exclusions TEXT NOT NULL DEFAULT '[]'
) WITHOUT ROWID;
ALTER TABLE seed ADD COLUMN is_guest INTEGER NOT NULL DEFAULT 0;
UPDATE seed SET is_guest = NOT is_trusted;

ALTER TABLE host ADD COLUMN asked_at REAL NOT NULL DEFAULT 0;
ALTER TABLE host ADD COLUMN failing_since REAL;
UPDATE host SET asked_at = robots_at;
ALTER TABLE frontier ADD COLUMN token_form TEXT;
UPDATE frontier SET token_form = token_form(url);

ALTER TABLE frontier RENAME COLUMN due_at TO due_or_held;
ALTER TABLE frontier ADD COLUMN due_at REAL;
UPDATE frontier SET due_at = due_or_held WHERE due_or_held >= 0;

ALTER TABLE capture RENAME COLUMN sketch TO skeleton;
ALTER TABLE capture ADD COLUMN has_current_layout INTEGER NOT NULL DEFAULT 0;
UPDATE capture SET has_current_layout = 1, layout = NULL WHERE layout = x'';
CREATE TABLE html_data AS SELECT id AS html, data FROM html;
ALTER TABLE signature_block RENAME TO simhash_block;
ALTER TABLE selector_page ADD COLUMN is_gain INTEGER NOT NULL DEFAULT 0;
UPDATE selector_page SET is_gain = 1, expected = 1 WHERE expected = 2;
CREATE TABLE template_overlap AS SELECT template.id AS template, key AS place, value AS other
    FROM template, json_each(overlaps);

ALTER TABLE event ADD COLUMN id_places TEXT NOT NULL DEFAULT '[]';
ALTER TABLE event ADD COLUMN severity TEXT NOT NULL DEFAULT 'high';
ALTER TABLE event ADD COLUMN host TEXT;
CREATE TABLE baseline (page, at, category, unsure, tags);
DROP TABLE IF EXISTS template_shift;
CREATE TABLE detector_state (
    id INTEGER PRIMARY KEY, detector, site, category, page, template, event, selector, state, id_places
);
CREATE TABLE mention (event, detector_state, url, html, look);

DELETE FROM archive_progress WHERE archive != public_name(archive)
"""
# The values that followed `include` and `exclude` in the setting "patterns", and their defaults.
_LIMITS = {
    "obey_nofollow": True,
    "session_ids": True,
    "allow_private": False,
    "max_trail": 200,
    "max_identical": 3,
    "max_redirects": 10,
}


# The first word of a detector's key, and the detector and subject that it stood for.
_STATES = {
    "layout": ("redesign", "page"),
    "redesign": ("redesign", "site"),
    "down": ("availability", "site"),
    "census": ("site_mix", "site"),
    "template": ("template", "template"),
    "outage": ("template_outage", "template"),
    "accepted": ("selector", "event"),
    "selector": ("selector", "selector"),
    "profile": ("population", "category"),
    "mix": ("population", "category"),
    "templates": ("revisits", "category"),
}
# The kind of id that a JSON key held, alone or in a list.
_ID_BY_KEY: dict[str, type[RowId]] = {
    **dict.fromkeys(("page", "last_page"), PageId),
    **dict.fromkeys(("event", "accepted"), EventId),
    "template": TemplateId,
    "id": SelectorId,
    **{f"{kind.table}_{side}": kind for kind in (CaptureId, HtmlId, LookId) for side in ("before", "after")},
}
_KEYED_BY_NAMES = ("counts", "before", "after", "moves", "roles", "reported", "replaced", "states", "shifts")

migrations = Migrations("pageshape format 3")


@migrations(name="0003_columns")
def apply(db: Database) -> None:
    db.conn.create_function("token_form", 1, urls.token_form)
    db.conn.create_function("public_name", 1, credentials.public_name)
    for statement in _STATEMENTS.split(";"):
        db.execute(statement)
    _move_patterns_to_seeds(db)
    _remove_secrets_from_sources(db)
    _declare_ids(db)


def _declare_ids(db: Database) -> None:
    """Format 2 knew an id in JSON only by its key, and a state's subject by a key such as "template 7"."""
    for number, text in db.execute("SELECT id, details FROM event").fetchall():
        details = with_ids(json.loads(text))
        db.execute("UPDATE event SET id_places = ? WHERE id = ?", [mentions.pack(details)[1], number])
        _add_mentions(db, "event", number, details)
    states: list[format3_drift.State] = []
    sql = """SELECT key, state FROM detector WHERE key != 'new-layout' UNION ALL
        SELECT owner, json_object('html_before', json_group_array(html)) FROM html_pin
        WHERE owner LIKE 'selector %' GROUP BY owner"""
    for key, text in db.execute(sql).fetchall():
        word, _, subject = key.partition(" ")
        (detector, column), state = _STATES[word], json.loads(text)
        if "last_page" in state:  # it was the last of any site
            sql = "SELECT coalesce(max(id), 0) FROM page WHERE site = ? AND id <= ?"
            state["last_page"] = db.execute(sql, [subject, state["last_page"]]).fetchone()[0]
        if word == "layout":
            state["since"][1] = CaptureId(state["since"][1])
        states.append((detector, column, subject, with_ids(state)))
    for detector, column, subject, state in format3_drift.convert(db, states):
        sql = f"INSERT INTO detector_state (detector, {column}, state, id_places) VALUES (?, ?, ?, ?)"
        number = db.execute(sql, [detector, subject, *mentions.pack(state)]).lastrowid
        _add_mentions(db, "detector_state", number, state)
    db.execute("DROP TABLE detector")
    db.execute("DROP TABLE html_pin")


def with_ids(value: Any, key: str = "") -> Any:
    """Return an event's details or a detector's state with a type on each id."""
    match value:
        case dict() if key not in _KEYED_BY_NAMES:
            return {name: with_ids(inner, name) for name, inner in value.items()}
        case list():  # "pages" alone is a count
            return [with_ids(inner, "page" if key == "pages" else key) for inner in value]
        case int() if key in _ID_BY_KEY and not isinstance(value, bool):
            return _ID_BY_KEY[key](value)
    return value


def _add_mentions(db: Database, owner: str, number: int | None, value: Any) -> None:
    for column, target in mentions.named_in(value):
        db.execute(f"INSERT INTO mention ({owner}, {column}) VALUES (?, ?)", [number, target])


def _move_patterns_to_seeds(db: Database) -> None:
    """Format 2 noted the rules of each site's last crawl, only to notice when they changed."""
    row = db.execute("SELECT value FROM setting WHERE key = 'patterns'").fetchone()
    for root, (include, exclude, *limits) in json.loads(row[0] if row else "{}").items():
        given = dict(zip(_LIMITS, limits, strict=False))
        given |= {name: not given[name] for name in ("obey_nofollow", "session_ids") if name in given}
        settings = {name: value for name, value in given.items() if value != _LIMITS[name]}
        settings |= {"include": include} if include else {}
        if exclude:
            db.execute("INSERT INTO site_rule (site, exclusions) VALUES (?, ?)", [root, json.dumps(exclude)])
        db.execute("UPDATE seed SET settings = ? WHERE root = ?", [json.dumps(settings), root])


def _remove_secrets_from_sources(db: Database) -> None:
    """The end of a remote archive's URL was kept as a path that cannot exist. It may start within a secret."""
    start = os.fsencode(os.path.join(os.devnull, ""))
    sql = "SELECT id, folder FROM source WHERE substr(path, 1, ?) = ?"
    for number, folder in db.execute(sql, [len(start), start]).fetchall():
        url = unquote(os.fsdecode(folder[len(start) :]))
        name = quote(credentials.public_name(url), safe="") if "://" in url[:12] else ""
        place = start + f"{number}{name}".encode()
        db.execute(
            "UPDATE source SET path = ?, folder = ? WHERE id = ?", [place + b"/archive", place, number]
        )
