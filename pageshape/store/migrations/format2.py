"""From format 1 to the data of format 2. Tables that start empty come with the schema."""

from __future__ import annotations

import json
import zlib

from sqlite_utils import Database, Migrations

# Format 1 knew a page that had moved a profile only by its digest. If it has changed since, its
# tags are lost, and those of a page of the same site and category stand in for them.
_STATEMENTS = """
ALTER TABLE frontier RENAME COLUMN barren TO pages_without_new_text;
ALTER TABLE host ADD COLUMN asked_to_wait INTEGER NOT NULL DEFAULT 0;
UPDATE host SET asked_to_wait = 1 WHERE problem LIKE '%Retry-After%';

ALTER TABLE page ADD COLUMN redirect TEXT;
UPDATE page SET redirect = substr(detail, instr(detail, ' to http') + 4)
    WHERE state = 'redirect' AND instr(detail, ' to http');
ALTER TABLE page ADD COLUMN features_version INTEGER NOT NULL DEFAULT 1;
ALTER TABLE page ADD COLUMN html INTEGER;

ALTER TABLE page ADD COLUMN canonical_url TEXT;
ALTER TABLE capture ADD COLUMN checksum INTEGER;
ALTER TABLE capture ADD COLUMN payload INTEGER;

ALTER TABLE host ADD COLUMN in_scope INTEGER NOT NULL DEFAULT 1;
ALTER TABLE host ADD COLUMN lent_by TEXT;
ALTER TABLE frontier ADD COLUMN trial TEXT;
ALTER TABLE frontier ADD COLUMN moved_to TEXT;
UPDATE frontier SET moved_to = (
    SELECT redirect FROM page WHERE page.url = frontier.url AND coalesce(status, 0) NOT IN (302, 303, 307)
) WHERE depth = 0;
DELETE FROM setting WHERE key = 'moved_seeds';

CREATE TABLE html_pin (html INTEGER NOT NULL, owner TEXT NOT NULL);
CREATE TABLE html (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL,
    site TEXT NOT NULL,
    capture INTEGER NOT NULL,
    fetched_at TEXT NOT NULL,
    is_real INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    content_type TEXT NOT NULL,
    dictionary INTEGER,
    data BLOB NOT NULL
);

CREATE TABLE category_change (original TEXT PRIMARY KEY, name TEXT) WITHOUT ROWID;

ALTER TABLE influence RENAME TO old_influence;
CREATE TABLE influence (
    id INTEGER PRIMARY KEY,
    site TEXT NOT NULL,
    digest INTEGER NOT NULL,
    category TEXT NOT NULL,
    period INTEGER NOT NULL,
    day TEXT NOT NULL,
    page INTEGER,
    tags TEXT,
    UNIQUE (site, digest)
);
INSERT INTO influence (site, digest, category, period, day, page, tags)
    SELECT old.site, old.digest, old.category, period,
        coalesce(substr(changed_at, 1, 10), date(period * 30 * 86400, 'unixepoch')), page.id, tags
    FROM old_influence AS old
    LEFT JOIN (SELECT min(id) AS id, site, digest, changed_at FROM page GROUP BY site, digest) AS page
        USING (site, digest)
    LEFT JOIN page_shape ON page_shape.id = page.id
    ORDER BY period, changed_at, page.id;
WITH unknown AS (
    SELECT id, site, category, row_number() OVER (PARTITION BY site, category ORDER BY id) AS place
    FROM influence WHERE page IS NULL
), stand_in AS (
    SELECT site, category, tags, row_number() OVER (PARTITION BY site, category ORDER BY id) AS place
    FROM page JOIN page_shape USING (id) WHERE site IN (SELECT site FROM unknown)
)
UPDATE influence SET tags = stand_in.tags FROM unknown JOIN stand_in USING (site, category, place)
    WHERE unknown.id = influence.id;
DROP TABLE old_influence;

ALTER TABLE event ADD COLUMN seen INTEGER NOT NULL DEFAULT 0;
ALTER TABLE event ADD COLUMN ended_at TEXT;
UPDATE event SET ended_at = (
    SELECT min(capture.fetched_at) FROM page JOIN capture ON capture.page = page.id
    WHERE page.site = event.site AND capture.state = 'ok' AND capture.fetched_at > detected_at
) WHERE kind = 'unavailable';
ALTER TABLE template RENAME TO old_template;
CREATE TABLE template (
    id INTEGER PRIMARY KEY,
    site TEXT NOT NULL,
    members INTEGER NOT NULL DEFAULT 0,
    pending INTEGER NOT NULL DEFAULT 0,
    merged_into INTEGER,
    anchor INTEGER,
    version INTEGER NOT NULL DEFAULT 1,
    changed_at TEXT,
    name TEXT,
    pattern TEXT,
    regex TEXT,
    regex_f1 REAL,
    overlaps TEXT NOT NULL DEFAULT '[]',
    parts TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO template (id, site) SELECT id, site FROM old_template;
DROP TABLE old_template;
CREATE TABLE selector (
    id INTEGER PRIMARY KEY AUTOINCREMENT, css TEXT NOT NULL, site TEXT NOT NULL, template INTEGER, event INTEGER
);
CREATE TABLE selector_page (
    selector INTEGER NOT NULL, page INTEGER NOT NULL, expected INTEGER NOT NULL, found INTEGER NOT NULL,
    checked_at TEXT NOT NULL, html_before INTEGER, PRIMARY KEY (selector, page)
) WITHOUT ROWID;

ALTER TABLE page ADD COLUMN source INTEGER;
CREATE TABLE source (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE, folder BLOB NOT NULL);
ALTER TABLE template ADD COLUMN look INTEGER;
ALTER TABLE page ADD COLUMN look INTEGER;

ALTER TABLE label ADD COLUMN reach TEXT NOT NULL DEFAULT 'similar';
ALTER TABLE page ADD COLUMN evidence TEXT;
ALTER TABLE page ADD COLUMN pools INTEGER NOT NULL DEFAULT 1;
ALTER TABLE template ADD COLUMN verdict TEXT;
ALTER TABLE template ADD COLUMN unpooled INTEGER NOT NULL DEFAULT 0;
ALTER TABLE category ADD COLUMN description TEXT NOT NULL DEFAULT '';

ALTER TABLE page ADD COLUMN copy_group INTEGER;
ALTER TABLE page ADD COLUMN shape BLOB;
ALTER TABLE page ADD COLUMN shape_key INTEGER;
ALTER TABLE category ADD COLUMN telling TEXT;

-- Words used to end at a combining mark, and so at every vowel sign of Indic scripts.
DROP TABLE page_text_fts;
CREATE VIRTUAL TABLE page_text_fts USING fts5 (body, title, headings, emphasis, content=page_text,
    tokenize="porter unicode61 categories 'L* N* Co M*'");
INSERT INTO page_text_fts (page_text_fts, rank) VALUES ('automerge', 12), ('crisismerge', 32);
INSERT INTO page_text_fts (page_text_fts) VALUES ('rebuild');

ALTER TABLE label ADD COLUMN model_version INTEGER;
ALTER TABLE page ADD COLUMN moved_by INTEGER;
ALTER TABLE seed ADD COLUMN is_trusted INTEGER NOT NULL DEFAULT 1;
ALTER TABLE seed ADD COLUMN version INTEGER NOT NULL DEFAULT 0;

CREATE TABLE archive_progress (archive TEXT PRIMARY KEY, size INTEGER NOT NULL, done INTEGER NOT NULL)
    WITHOUT ROWID;
ALTER TABLE frontier ADD COLUMN checksum INTEGER;
CREATE TABLE site_tally (
    site TEXT NOT NULL, category TEXT NOT NULL, stored INTEGER NOT NULL, pages INTEGER NOT NULL,
    PRIMARY KEY (site, category)
) WITHOUT ROWID;
INSERT INTO site_tally SELECT site, '', count(*), sum(state = 'ok') FROM page GROUP BY site
    UNION ALL SELECT site, category, count(*), sum(state = 'ok') FROM page WHERE category != '' GROUP BY 1, 2
"""

# Format 1 stored a copy of its starter, with the user's renames, merges and removals made in it.
# None of those touched a category's column of weights, so its checksum tells which one it was.
_STARTER_CHECKSUM = 394291362
_STARTER_COLUMNS = {
    2247809613: "listing",
    2205199683: "collection",
    3517231820: "documentation",
    783780546: "forum",
    2616432538: "article",
    1217767780: "product",
    1960831541: "service",
    2248890978: "homepage",
    795716888: "newspaper",
    3967049817: "links",
}
_MAGIC = b"pageshape model\n"


migrations = Migrations("pageshape")


@migrations(name="0002_kept_pages")
def apply(db: Database) -> None:
    for statement in _STATEMENTS.split(";"):
        db.execute(statement)
    row = db.execute("SELECT CAST(data AS BLOB) FROM model WHERE name = 'base'").fetchone()
    started_empty = db.execute(
        "SELECT 1 FROM setting WHERE key = 'started_empty' AND value = 'true'"
    ).fetchone()
    columns = _columns(row[0]) if row else None
    if columns is None:  # missing or damaged, which format 1 also answered by starting afresh
        base = "empty" if started_empty else "starter"
    elif not columns:
        base = "empty"
    elif columns.keys() <= _STARTER_COLUMNS.keys():
        base = "starter"
        for checksum, original in _STARTER_COLUMNS.items():
            if (name := columns.get(checksum)) != original:
                db.execute("INSERT INTO category_change VALUES (?, ?)", [original, name])
    else:
        base = "imported"
    if base != "imported":
        db.execute("DELETE FROM model WHERE name = 'base'")
    built_from = {"starter": _STARTER_CHECKSUM if base == "starter" else None, "format": 1, "features": 1}
    adopted = dict.fromkeys(_STARTER_COLUMNS.values(), True)
    for key, value in {
        "base_model": base,
        "model_built_from": built_from,
        "base_categories": adopted,
    }.items():
        db.execute("REPLACE INTO setting VALUES (?, ?)", [key, json.dumps(value)])
    db.execute("DELETE FROM setting WHERE key = 'started_empty'")


def _columns(model: bytes) -> dict[int, str] | None:
    """Each category of a saved model, by the checksum of its weights. None if it cannot be read."""
    from pageshape.features.arrays import unpack

    try:
        header, arrays = unpack(model.removeprefix(_MAGIC), widen=False)
        checksums = [zlib.crc32(column.astype("<f4").tobytes()) for column in arrays["weights"]]
        return dict(zip(checksums, header["owners"], strict=True))
    except (ValueError, KeyError):
        return None
