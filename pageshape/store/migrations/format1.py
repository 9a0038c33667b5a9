"""The first tables and views."""

from __future__ import annotations

from sqlite_utils import Database

_COUNTS = """words links external_links headings paragraphs images gallery_images cards videos
    tables data_tables layout_tables lists unordered_lists ordered_lists definition_lists
    nested_lists longest_list longest_ordered_list longest_unordered_list
    forms login_forms code_blocks sidebars pagination elements
    depth""".split()

_TABLES = f"""
CREATE TABLE setting (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE page (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    canonical TEXT,
    site TEXT NOT NULL,
    is_entry INTEGER NOT NULL,
    state TEXT NOT NULL,
    detail TEXT NOT NULL,
    status INTEGER,
    title TEXT NOT NULL,
    language TEXT,
    truncated INTEGER NOT NULL,
    category TEXT,
    confidence REAL,
    unsure INTEGER,
    labelled INTEGER NOT NULL DEFAULT 0,
    distance REAL,
    structure REAL,
    content REAL,
    model_version INTEGER,
    template INTEGER,
    first_seen_at TEXT NOT NULL,
    changed_at TEXT NOT NULL,
    fetched_at TEXT NOT NULL,
    digest INTEGER NOT NULL,
    wording INTEGER NOT NULL,
    link_density REAL,
    {", ".join(f"{name} INTEGER" for name in _COUNTS)}
);
CREATE INDEX page_by_canonical ON page (canonical) WHERE canonical NOT NULL;
CREATE INDEX page_by_site ON page (site, state, category, is_entry);
CREATE INDEX page_by_wording ON page (site, wording, digest);
CREATE INDEX page_by_template ON page (template);
CREATE INDEX page_by_model ON page (model_version);
CREATE INDEX page_by_time ON page (fetched_at);
CREATE INDEX page_by_confidence ON page (confidence);
CREATE TABLE page_shape (id INTEGER PRIMARY KEY, tags TEXT NOT NULL, layout BLOB NOT NULL);
CREATE TABLE page_features (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE page_text (
    id INTEGER PRIMARY KEY, title TEXT, headings TEXT, emphasis TEXT, body TEXT
);
CREATE TABLE page_score (
    page INTEGER NOT NULL, category TEXT NOT NULL, score REAL NOT NULL,
    PRIMARY KEY (page, category)
) WITHOUT ROWID;
CREATE INDEX page_score_by_category ON page_score (category, score);
CREATE TABLE signature_block (id INTEGER PRIMARY KEY, bits BLOB NOT NULL);
CREATE TABLE capture (
    id INTEGER PRIMARY KEY,
    page INTEGER NOT NULL,
    fetched_at TEXT NOT NULL,
    status INTEGER,
    state TEXT NOT NULL,
    detail TEXT NOT NULL,
    category TEXT,
    confidence REAL,
    model_version INTEGER,
    changed INTEGER NOT NULL,
    origin INTEGER,
    layout BLOB,
    sketch BLOB
);
CREATE INDEX capture_by_page ON capture (page, fetched_at);
CREATE TABLE template (
    id INTEGER PRIMARY KEY, site TEXT NOT NULL, key BLOB NOT NULL, signature BLOB NOT NULL
);
CREATE INDEX template_by_site ON template (site, key);

CREATE TABLE model (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE category (
    name TEXT PRIMARY KEY,
    labelled INTEGER NOT NULL,
    self_assigned INTEGER NOT NULL,
    adapted BLOB NOT NULL,
    tags TEXT NOT NULL
);
CREATE TABLE label (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    canonical TEXT,
    category TEXT NOT NULL,
    taught_at TEXT NOT NULL,
    digest INTEGER NOT NULL,
    features BLOB NOT NULL,
    html BLOB
);
CREATE INDEX label_by_canonical ON label (canonical) WHERE canonical NOT NULL;
CREATE TABLE influence (
    site TEXT NOT NULL, digest INTEGER NOT NULL, category TEXT NOT NULL, period INTEGER NOT NULL,
    PRIMARY KEY (site, digest)
) WITHOUT ROWID;
CREATE TABLE synonym (words TEXT PRIMARY KEY, category TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE seed (
    url TEXT PRIMARY KEY, root TEXT NOT NULL, scope TEXT NOT NULL, max_depth INTEGER
) WITHOUT ROWID;
CREATE TABLE host (
    id INTEGER PRIMARY KEY,
    origin TEXT NOT NULL UNIQUE,
    root TEXT NOT NULL,
    pending INTEGER NOT NULL DEFAULT 0,
    ready_at REAL NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    problem TEXT NOT NULL DEFAULT '',
    robots_at REAL NOT NULL DEFAULT 0,
    robots TEXT NOT NULL DEFAULT ''
);
CREATE INDEX host_by_readiness ON host (ready_at) WHERE pending;
CREATE INDEX host_by_root ON host (root);
CREATE TABLE frontier (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    sorted_query TEXT,
    host INTEGER NOT NULL,
    kind TEXT NOT NULL,
    depth INTEGER NOT NULL,
    priority REAL NOT NULL,
    barren INTEGER NOT NULL,
    hops INTEGER NOT NULL,
    anchor TEXT NOT NULL,
    due_at REAL NOT NULL DEFAULT 0,
    interval REAL,
    attempts INTEGER NOT NULL DEFAULT 0,
    etag TEXT,
    modified TEXT
);
CREATE INDEX frontier_due ON frontier (host, priority) WHERE due_at = 0;
CREATE INDEX frontier_by_query ON frontier (sorted_query) WHERE sorted_query NOT NULL;
CREATE INDEX frontier_later ON frontier (due_at) WHERE due_at > 0;
CREATE TABLE url_pattern (
    host INTEGER NOT NULL, pattern TEXT NOT NULL, urls INTEGER NOT NULL, PRIMARY KEY (host, pattern)
) WITHOUT ROWID;

CREATE TABLE observation (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    period INTEGER NOT NULL,
    site TEXT NOT NULL,
    page INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    category TEXT NOT NULL,
    unsure INTEGER NOT NULL,
    model_version INTEGER NOT NULL,
    tags BLOB NOT NULL
);
CREATE INDEX observation_by_site ON observation (site, period);
CREATE INDEX observation_by_time ON observation (at);
CREATE INDEX observation_by_category ON observation (category, at);
CREATE INDEX observation_by_page ON observation (page);
CREATE TABLE detector (key TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE event (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    category TEXT,
    site TEXT,
    began_at TEXT NOT NULL,
    detected_at TEXT NOT NULL,
    summary TEXT NOT NULL,
    details TEXT NOT NULL,
    accepted INTEGER NOT NULL DEFAULT 0,
    reported INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX event_by_site ON event (site, kind);
CREATE TABLE receiver (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, url TEXT NOT NULL UNIQUE);
CREATE TABLE alert (
    event INTEGER NOT NULL,
    receiver INTEGER NOT NULL,
    due_at REAL NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    problem TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (event, receiver)
) WITHOUT ROWID;
CREATE TABLE profile_snapshot (
    category TEXT NOT NULL, day TEXT NOT NULL, pages INTEGER NOT NULL, tags TEXT NOT NULL,
    PRIMARY KEY (category, day)
)
"""

_TAG_COLUMNS = """tag.key AS tag, json_extract(tag.value, '$[0]') AS mean,
    json_extract(tag.value, '$[1]') AS deviation, json_extract(tag.value, '$[2]') AS weight"""
_VIEWS = {
    "pages": f"""SELECT url, site, state, category, confidence, unsure, labelled, title, template,
        fetched_at, status, detail, language, truncated, model_version, first_seen_at, changed_at,
        is_entry, distance, structure, content, link_density, {", ".join(_COUNTS)} FROM page""",
    "fetches": """SELECT url, site, capture.fetched_at, capture.status, capture.state,
        capture.detail, capture.category, capture.confidence, capture.model_version, changed
        FROM capture JOIN page ON page.id = capture.page""",
    "sites": """SELECT site, sum(state = 'ok') AS pages, sum(state NOT IN ('ok', 'redirect')) AS failures,
        (SELECT category FROM page p WHERE p.site = page.site AND p.state = 'ok'
         GROUP BY category ORDER BY count(*) DESC, category LIMIT 1) AS category,
        max(CASE WHEN is_entry THEN category END) AS entry_category,
        count(DISTINCT template) AS templates, max(fetched_at) AS fetched_at
        FROM page GROUP BY site""",
    "tag_frequencies": """SELECT url, site, category, tag.key AS tag, tag.value AS count,
        100.0 * tag.value / elements AS percent
        FROM page JOIN page_shape ON page_shape.id = page.id, json_each(page_shape.tags) AS tag
        WHERE state = 'ok'""",
    "categories": """SELECT name AS category, labelled + self_assigned AS pages, labelled,
        self_assigned, coalesce(stored, 0) AS stored FROM category LEFT JOIN
        (SELECT category AS name, count(*) AS stored FROM page GROUP BY category) USING (name)""",
    "category_tags": f"SELECT name AS category, {_TAG_COLUMNS} FROM category, json_each(tags) AS tag",
    "category_history": f"""SELECT category, day, pages, {_TAG_COLUMNS}
        FROM profile_snapshot, json_each(tags) AS tag""",
    "labels": "SELECT url, category, taught_at FROM label",
    "templates": """SELECT template, site, count(*) AS pages, min(url) AS example
        FROM page WHERE template IS NOT NULL GROUP BY template""",
    "events": """SELECT id, kind, category, site, began_at, detected_at, summary, accepted, details
        FROM event""",
}


def apply(db: Database) -> None:
    for statement in _TABLES.split(";"):
        db.execute(statement)
    for name in (*_COUNTS, "link_density"):
        db.execute(f"CREATE INDEX page_by_{name} ON page ({name}) WHERE {name} > 0")
    for name, sql in _VIEWS.items():
        db.create_view(name, sql)
    # The body comes first because FTS5 spends two more bytes on each word of any later column.
    db.table("page_text").enable_fts(
        ["body", "title", "headings", "emphasis"], create_triggers=True, tokenize="porter unicode61"
    )
    # Merging more segments at a time rewrites each word less often as the index grows.
    db.execute("INSERT INTO page_text_fts (page_text_fts, rank) VALUES ('automerge', 12)")
    db.execute("INSERT INTO page_text_fts (page_text_fts, rank) VALUES ('crisismerge', 32)")
