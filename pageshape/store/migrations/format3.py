"""Settings kept with each seed, deletions that hold, and work that has to outlive a kill."""

from __future__ import annotations

import json
import os
from urllib.parse import quote, unquote

from sqlite_utils import Database

from pageshape.core import credentials, urls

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
CREATE INDEX frontier_by_token_form ON frontier (token_form) WHERE token_form NOT NULL;

ALTER TABLE page ADD COLUMN steady_digest INTEGER;
ALTER TABLE capture ADD COLUMN etag INTEGER;

CREATE TABLE deletion_salt (salt BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE deletion_hash (hash BLOB PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE feed_queue (ticket INTEGER PRIMARY KEY AUTOINCREMENT, page INTEGER NOT NULL UNIQUE);
CREATE TABLE late_page (page INTEGER PRIMARY KEY);
CREATE TABLE unchecked_site (site TEXT PRIMARY KEY) WITHOUT ROWID;

DELETE FROM archive_progress WHERE archive != public_name(archive);
ALTER TABLE archive_progress ADD COLUMN version TEXT NOT NULL DEFAULT ''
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


def apply(db: Database) -> None:
    db.conn.create_function("token_form", 1, urls.token_form)
    db.conn.create_function("public_name", 1, credentials.public_name)
    for statement in _STATEMENTS.split(";"):
        db.execute(statement)
    _move_patterns_to_seeds(db)
    _remove_secrets_from_sources(db)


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
