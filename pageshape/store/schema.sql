-- A pageshape database. Tables have singular names and are private. Views have plural names and are public.
-- Deleting and merging follow the foreign keys, so a new table needs only to declare its own.
-- Times are ISO 8601 text, except in the crawler's tables, where they are seconds since 1970.

CREATE TABLE setting (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Pages

CREATE TABLE page (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    canonical TEXT, -- the URL's usual spelling, if the page was saved under another
    site TEXT NOT NULL,
    is_entry INTEGER NOT NULL,
    state TEXT NOT NULL,
    detail TEXT NOT NULL,
    status INTEGER,
    redirect TEXT,
    title TEXT NOT NULL,
    language TEXT,
    truncated INTEGER NOT NULL,
    canonical_url TEXT, -- the original that the page names
    copy_group INTEGER, -- shared by pages that are one result of a search
    first_seen_at TEXT NOT NULL,
    changed_at TEXT NOT NULL,
    fetched_at TEXT NOT NULL,
    digest INTEGER NOT NULL,
    steady_digest INTEGER,
    wording INTEGER NOT NULL,
    main_words INTEGER, -- outside its header, menus, sidebars and footer
    features_version INTEGER NOT NULL,
    template INTEGER REFERENCES template ON DELETE SET NULL,
    html INTEGER REFERENCES html ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED,
    look INTEGER REFERENCES look ON DELETE SET NULL,
    source INTEGER REFERENCES source ON DELETE SET NULL,
    -- What the model made of it: see `pages.Assignment`.
    category TEXT,
    confidence REAL,
    unsure INTEGER,
    fits_no_kind INTEGER NOT NULL DEFAULT 0,
    labelled INTEGER NOT NULL DEFAULT 0,
    distance REAL,
    structure REAL,
    content REAL,
    model_version INTEGER,
    evidence TEXT,
    pools INTEGER NOT NULL DEFAULT 1,
    site_scores BLOB,
    site_size INTEGER,
    shape BLOB,
    shape_key INTEGER,
    moved_by INTEGER, -- the model version that the label which moved it made
    -- Its traits. One that is declared later gets its column when the file is next opened.
    link_density REAL, words INTEGER, links INTEGER, external_links INTEGER, headings INTEGER, paragraphs INTEGER,
    images INTEGER, gallery_images INTEGER, cards INTEGER, videos INTEGER, tables INTEGER, data_tables INTEGER,
    layout_tables INTEGER, lists INTEGER, unordered_lists INTEGER, ordered_lists INTEGER, definition_lists INTEGER,
    nested_lists INTEGER, longest_list INTEGER, longest_ordered_list INTEGER, longest_unordered_list INTEGER,
    forms INTEGER, login_forms INTEGER, code_blocks INTEGER, sidebars INTEGER, pagination INTEGER, elements INTEGER,
    depth INTEGER, prices NUMERIC, comments NUMERIC, thread_posts NUMERIC, largest_table NUMERIC, declares_dark NUMERIC
);
-- Each of these is paid for at every commit, so each names what reads it.
CREATE INDEX page_by_site ON page (site, state, category, is_entry, unsure); -- a site's pages and counts
CREATE INDEX page_by_template ON page (template); -- a template's pages
CREATE INDEX page_by_wording ON page (site, wording, digest); -- the crawler's test for traps, at every page
CREATE INDEX page_by_model ON page (model_version); -- the pages that a label has outdated
CREATE INDEX page_by_time ON page (fetched_at); -- the health check, and the newest pages
CREATE INDEX page_by_shape ON page (shape_key) WHERE shape_key NOT NULL; -- `similar`
CREATE INDEX page_by_features ON page (features_version) WHERE html NOT NULL; -- reprocessing, at every crawl
CREATE INDEX page_by_site_size ON page (site, site_size) WHERE site_size NOT NULL; -- the pages that their site may correct
CREATE INDEX page_by_html ON page (html) WHERE html NOT NULL; -- the foreign key
CREATE INDEX page_by_source ON page (source) WHERE source NOT NULL; -- the foreign key
-- Few pages are in these.
CREATE INDEX page_by_canonical ON page (canonical) WHERE canonical NOT NULL;
CREATE INDEX page_by_original ON page (canonical_url) WHERE canonical_url NOT NULL;
CREATE INDEX page_by_copy_group ON page (copy_group) WHERE copy_group NOT NULL;
CREATE INDEX page_by_look ON page (site, look) WHERE look NOT NULL;
CREATE INDEX page_by_own_look ON page (look) WHERE look NOT NULL;
CREATE INDEX page_by_label ON page (template) WHERE labelled;
CREATE INDEX page_without_kind ON page (id) WHERE fits_no_kind;
CREATE INDEX page_by_mover ON page (moved_by, category) WHERE moved_by NOT NULL;

CREATE TABLE page_features (id INTEGER PRIMARY KEY REFERENCES page ON DELETE CASCADE, data BLOB NOT NULL);
CREATE TABLE page_shape (
    id INTEGER PRIMARY KEY REFERENCES page ON DELETE CASCADE, tags TEXT NOT NULL, layout BLOB NOT NULL
);
CREATE TABLE page_score (
    page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE, category TEXT NOT NULL, score REAL NOT NULL,
    PRIMARY KEY (page, category)
) WITHOUT ROWID;
CREATE INDEX page_score_by_category ON page_score (category, score);
-- See `links.py`.
CREATE TABLE menu (digest BLOB PRIMARY KEY, links TEXT NOT NULL);
CREATE TABLE page_link (
    id INTEGER PRIMARY KEY REFERENCES page ON DELETE CASCADE,
    origin TEXT NOT NULL,
    menu BLOB REFERENCES menu (digest) ON DELETE SET NULL,
    links TEXT NOT NULL
);
CREATE INDEX page_link_by_menu ON page_link (menu) WHERE menu NOT NULL;
CREATE TRIGGER menu_left AFTER DELETE ON page_link WHEN NOT EXISTS (SELECT 1 FROM page_link WHERE menu = old.menu) BEGIN
    DELETE FROM menu WHERE digest = old.menu;
END;
-- See `peaks.py`.
CREATE TABLE trait_peak (
    run INTEGER NOT NULL, trait TEXT NOT NULL, peak NUMERIC NOT NULL, PRIMARY KEY (run, trait)
) WITHOUT ROWID;
CREATE INDEX trait_peak_by_height ON trait_peak (trait, peak);
-- The layouts' simhashes, in order of page id, so that a scan reads few rows.
CREATE TABLE simhash_block (id INTEGER PRIMARY KEY, bits BLOB NOT NULL);

CREATE TABLE page_text (
    id INTEGER PRIMARY KEY REFERENCES page ON DELETE CASCADE, title TEXT, headings TEXT, emphasis TEXT, body TEXT
);
-- The body comes first because FTS5 spends two more bytes on each word of any later column.
-- The categories keep a word whole at a combining mark, as Indic scripts need.
CREATE VIRTUAL TABLE IF NOT EXISTS page_text_fts USING fts5 (
    body, title, headings, emphasis, content=page_text, tokenize="porter unicode61 categories 'L* N* Co M*'"
);
-- Merging more segments at a time rewrites each word less often as the index grows.
INSERT INTO page_text_fts (page_text_fts, rank) VALUES ('automerge', 12), ('crisismerge', 32);
CREATE TRIGGER page_text_added AFTER INSERT ON page_text BEGIN
    INSERT INTO page_text_fts (rowid, body, title, headings, emphasis)
    VALUES (new.id, new.body, new.title, new.headings, new.emphasis);
END;
CREATE TRIGGER page_text_deleted AFTER DELETE ON page_text BEGIN
    INSERT INTO page_text_fts (page_text_fts, rowid, body, title, headings, emphasis)
    VALUES ('delete', old.id, old.body, old.title, old.headings, old.emphasis);
END;

-- The category '' stands for all of a site's pages. `pages` counts the real ones among `stored`.
CREATE TABLE site_tally (
    site TEXT NOT NULL, category TEXT NOT NULL, stored INTEGER NOT NULL, pages INTEGER NOT NULL,
    PRIMARY KEY (site, category)
) WITHOUT ROWID;
CREATE INDEX site_tally_by_size ON site_tally (category, pages DESC, site);
CREATE TRIGGER tally_added AFTER INSERT ON page BEGIN
    INSERT INTO site_tally SELECT new.site, kind, 1, new.state = 'ok'
    FROM (SELECT '' AS kind UNION ALL SELECT new.category) WHERE kind NOT NULL
    ON CONFLICT (site, category) DO UPDATE SET stored = stored + 1, pages = pages + excluded.pages;
END;
CREATE TRIGGER tally_deleted AFTER DELETE ON page BEGIN
    UPDATE site_tally SET stored = stored - 1, pages = pages - (old.state = 'ok')
    WHERE site = old.site AND category IN ('', old.category);
    DELETE FROM site_tally WHERE site = old.site AND stored = 0;
END;
CREATE TRIGGER tally_changed AFTER UPDATE OF site, state, category ON page
WHEN (old.site, old.state, old.category) IS NOT (new.site, new.state, new.category) BEGIN
    INSERT INTO site_tally SELECT new.site, kind, 1, new.state = 'ok'
    FROM (SELECT '' AS kind UNION ALL SELECT new.category) WHERE kind NOT NULL
    ON CONFLICT (site, category) DO UPDATE SET stored = stored + 1, pages = pages + excluded.pages;
    UPDATE site_tally SET stored = stored - 1, pages = pages - (old.state = 'ok')
    WHERE site = old.site AND category IN ('', old.category);
    DELETE FROM site_tally WHERE site = old.site AND stored = 0;
END;

-- The file that pages were ingested from.
CREATE TABLE source (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE, folder BLOB NOT NULL);
CREATE TABLE archive_progress (
    archive TEXT PRIMARY KEY, size INTEGER NOT NULL, done INTEGER NOT NULL, version TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;
CREATE TABLE deletion_salt (salt BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE deletion_hash (hash BLOB PRIMARY KEY) WITHOUT ROWID;

-- History and kept HTML. A column named `capture` is a place in its page's history, and outlasts that row.

CREATE TABLE capture (
    id INTEGER PRIMARY KEY,
    page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE,
    fetched_at TEXT NOT NULL,
    status INTEGER,
    state TEXT NOT NULL,
    detail TEXT NOT NULL,
    category TEXT,
    confidence REAL,
    unsure INTEGER,
    model_version INTEGER,
    changed INTEGER NOT NULL,
    origin INTEGER,
    checksum INTEGER,
    payload INTEGER,
    etag INTEGER,
    has_current_layout INTEGER NOT NULL DEFAULT 0, -- it is then in `page_shape`, and not here
    layout BLOB,
    skeleton BLOB, -- to draw a layout that has been replaced by a very different one
    -- For `diff`. Each is NULL where the fetch did not show it, and an earlier capture's then holds.
    title TEXT, main_words INTEGER, noindex_tag INTEGER, noindex_header INTEGER
);
CREATE INDEX capture_by_page ON capture (page, fetched_at);
CREATE INDEX capture_by_payload ON capture (payload) WHERE payload NOT NULL;

CREATE TABLE html (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE,
    site TEXT NOT NULL,
    capture INTEGER NOT NULL,
    fetched_at TEXT NOT NULL,
    is_real INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    content_type TEXT NOT NULL,
    dictionary INTEGER REFERENCES dictionary
);
-- Packing replaces a row, which then moves to the end. One that shrank in place would leave its page half empty.
CREATE TABLE html_data (
    place INTEGER PRIMARY KEY, html INTEGER NOT NULL UNIQUE REFERENCES html ON DELETE CASCADE, data BLOB NOT NULL
);
CREATE INDEX html_by_page ON html (page);
CREATE INDEX html_by_dictionary ON html (dictionary) WHERE dictionary NOT NULL;
CREATE INDEX html_without_dictionary ON html (site) WHERE dictionary IS NULL;
CREATE TABLE dictionary (id INTEGER PRIMARY KEY, data BLOB NOT NULL); -- the id is a hash of the data
CREATE TABLE dictionary_source (
    dictionary INTEGER NOT NULL REFERENCES dictionary ON DELETE CASCADE,
    page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE,
    PRIMARY KEY (dictionary, page)
) WITHOUT ROWID;
CREATE INDEX dictionary_source_by_page ON dictionary_source (page);
CREATE TABLE site_dictionary (
    site TEXT PRIMARY KEY,
    dictionary INTEGER NOT NULL REFERENCES dictionary ON DELETE CASCADE,
    uses INTEGER NOT NULL,
    last_html INTEGER NOT NULL DEFAULT 0 -- a place among the ids of `html`: what is before it has had its turn
) WITHOUT ROWID;

-- What has been committed, and still has to be followed up

-- Upkeep's cursor: see `backlog.Entry`. A row goes in the transaction that applies it.
CREATE TABLE backlog (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE,
    moment REAL,
    state TEXT NOT NULL,
    is_latest INTEGER NOT NULL,
    is_live INTEGER NOT NULL,
    has_moved INTEGER NOT NULL,
    previous_at TEXT,
    previous_template INTEGER REFERENCES template ON DELETE SET NULL,
    previous_html INTEGER REFERENCES html ON DELETE SET NULL,
    is_comparable INTEGER NOT NULL,
    signature BLOB,
    selectors TEXT NOT NULL
);
CREATE INDEX backlog_by_page ON backlog (page);
CREATE INDEX backlog_by_html ON backlog (previous_html) WHERE previous_html NOT NULL;
CREATE TABLE late_page (page INTEGER PRIMARY KEY REFERENCES page ON DELETE CASCADE);
CREATE TABLE unchecked_site (site TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE feed_queue (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT, page INTEGER NOT NULL UNIQUE REFERENCES page ON DELETE CASCADE
);

-- Templates

CREATE TABLE template (
    id INTEGER PRIMARY KEY,
    site TEXT NOT NULL,
    members INTEGER NOT NULL DEFAULT 0,
    pending INTEGER NOT NULL DEFAULT 0, -- pages that have come, gone or changed since it was grouped and described
    unpooled INTEGER NOT NULL DEFAULT 0, -- and since its verdict
    merged_into INTEGER REFERENCES template ON DELETE CASCADE,
    anchor INTEGER REFERENCES page ON DELETE SET NULL, -- of a merged one: if this page splits off, the id comes back
    look INTEGER REFERENCES look ON DELETE SET NULL,
    version INTEGER NOT NULL DEFAULT 1,
    changed_at TEXT,
    name TEXT,
    given_name TEXT, -- the user's
    keeps_name INTEGER NOT NULL DEFAULT 0, -- because an event has used it
    pattern TEXT,
    regex TEXT,
    regex_f1 REAL,
    parts TEXT NOT NULL DEFAULT '{}',
    verdict TEXT
);
CREATE INDEX template_by_site ON template (site, merged_into, members);
CREATE INDEX template_pending ON template (site, pending) WHERE pending;
CREATE INDEX template_unpooled ON template (unpooled) WHERE unpooled > 0;
CREATE INDEX template_by_successor ON template (merged_into) WHERE merged_into NOT NULL;
CREATE INDEX template_by_anchor ON template (anchor) WHERE anchor NOT NULL;
CREATE INDEX template_by_look ON template (look) WHERE look NOT NULL;
-- A verdict has to be worked out again when a labelled page comes or goes, however large its template is.
CREATE TRIGGER labelled_page_moved AFTER UPDATE OF template ON page WHEN old.labelled BEGIN
    UPDATE template SET unpooled = unpooled + members + 1 WHERE id IN (old.template, new.template);
END;
CREATE TRIGGER labelled_page_deleted AFTER DELETE ON page WHEN old.labelled BEGIN
    UPDATE template SET unpooled = unpooled + members + 1 WHERE id = old.template;
END;

CREATE TABLE template_profile (
    id INTEGER PRIMARY KEY REFERENCES template ON DELETE CASCADE, profile BLOB NOT NULL, selectors BLOB NOT NULL
);
-- Some URLs of the `other` have the same shape as the template's.
CREATE TABLE template_overlap (
    template INTEGER NOT NULL REFERENCES template ON DELETE CASCADE,
    place INTEGER NOT NULL,
    other INTEGER NOT NULL REFERENCES template ON DELETE CASCADE,
    PRIMARY KEY (template, place)
) WITHOUT ROWID;
CREATE INDEX template_overlap_by_other ON template_overlap (other);
CREATE TABLE member (
    page INTEGER PRIMARY KEY REFERENCES page ON DELETE CASCADE,
    template INTEGER NOT NULL REFERENCES template ON DELETE CASCADE,
    moved_at TEXT,
    signature BLOB NOT NULL
);
CREATE INDEX member_by_template ON member (template);

CREATE TABLE selector (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    css TEXT NOT NULL,
    site TEXT NOT NULL,
    template INTEGER REFERENCES template ON DELETE SET NULL, -- it is then watched on the whole site
    event INTEGER REFERENCES event ON DELETE SET NULL,
    muted INTEGER NOT NULL DEFAULT 0, -- then it is not watched, and no event is raised for it
    name TEXT, -- of the part that it corrects, or of the user's own field
    on_change INTEGER NOT NULL DEFAULT 0, -- a new value raises an event
    of_records INTEGER NOT NULL DEFAULT 0 -- it reads a value in each record, not just the first
);
CREATE INDEX selector_by_site ON selector (site);
CREATE TABLE selector_page (
    selector INTEGER NOT NULL REFERENCES selector ON DELETE CASCADE,
    page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE,
    expected INTEGER NOT NULL,
    is_gain INTEGER NOT NULL, -- it did not match there at first. Such gains offset losses
    found INTEGER NOT NULL,
    misses INTEGER NOT NULL DEFAULT 0, -- in a row
    checked_at TEXT NOT NULL,
    html_before INTEGER REFERENCES html ON DELETE SET NULL,
    value TEXT NOT NULL DEFAULT '', -- the last that was not blank
    PRIMARY KEY (selector, page)
) WITHOUT ROWID;
CREATE INDEX selector_page_by_time ON selector_page (selector, checked_at) WHERE expected;
CREATE INDEX selector_page_by_page ON selector_page (page);
CREATE INDEX selector_page_by_html ON selector_page (html_before) WHERE html_before NOT NULL;

-- Drawings

CREATE TABLE look (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE,
    capture INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    shows_at TEXT NOT NULL,
    checked_at TEXT NOT NULL,
    outcome TEXT NOT NULL,
    problem TEXT NOT NULL,
    styles INTEGER NOT NULL,
    stylesheets TEXT NOT NULL,
    columns INTEGER, sidebar TEXT, fixed_header INTEGER, font TEXT, dark INTEGER, background TEXT, colours TEXT,
    top_picture INTEGER, grid_columns INTEGER, text_density REAL, screens REAL, picture_share REAL,
    shown_pictures INTEGER, gallery_pictures INTEGER, table_rows INTEGER, table_columns INTEGER, dark_strength REAL,
    columns_strength REAL, top_picture_strength REAL, grid_strength REAL, hues REAL
);
CREATE INDEX look_by_page ON look (page);
CREATE TABLE look_data (
    id INTEGER PRIMARY KEY REFERENCES look ON DELETE CASCADE,
    vector BLOB NOT NULL, boxes BLOB NOT NULL, screenshot BLOB NOT NULL
);
CREATE TABLE look_queue (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL UNIQUE REFERENCES page ON DELETE CASCADE,
    site TEXT NOT NULL,
    is_asked INTEGER NOT NULL
);
CREATE INDEX look_queue_by_site ON look_queue (site);
CREATE TABLE resource (
    site TEXT NOT NULL, url TEXT NOT NULL, is_image INTEGER NOT NULL, fetched_at REAL NOT NULL, status INTEGER,
    problem TEXT NOT NULL, headers TEXT NOT NULL, body BLOB NOT NULL, UNIQUE (site, url)
);

-- The model, and the user's labels

CREATE TABLE model (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE category (
    name TEXT PRIMARY KEY, labelled INTEGER NOT NULL, self_assigned INTEGER NOT NULL, adapted BLOB NOT NULL,
    tags TEXT NOT NULL, description TEXT NOT NULL DEFAULT '', telling TEXT
);
CREATE TABLE category_change (original TEXT PRIMARY KEY, name TEXT) WITHOUT ROWID;
CREATE TABLE category_note (category TEXT PRIMARY KEY, description TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE synonym (words TEXT PRIMARY KEY, category TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE profile_snapshot (
    category TEXT NOT NULL, day TEXT NOT NULL, pages INTEGER NOT NULL, tags TEXT NOT NULL, PRIMARY KEY (category, day)
);
-- The versions of unlabelled pages that have moved a category's profile. `page` is NULL if it is not known.
CREATE TABLE influence (
    id INTEGER PRIMARY KEY,
    site TEXT NOT NULL, digest INTEGER NOT NULL, category TEXT NOT NULL, period INTEGER NOT NULL, day TEXT NOT NULL,
    page INTEGER REFERENCES page ON DELETE CASCADE,
    tags TEXT,
    UNIQUE (site, digest)
);
CREATE INDEX influence_by_category ON influence (category);
CREATE INDEX influence_by_page ON influence (page);
-- A label has its own copy of the page, and outlives it.
CREATE TABLE label (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    canonical TEXT,
    category TEXT NOT NULL,
    reach TEXT NOT NULL DEFAULT 'similar',
    taught_at TEXT NOT NULL,
    model_version INTEGER,
    digest INTEGER NOT NULL,
    features BLOB NOT NULL,
    html BLOB
);
CREATE INDEX label_by_canonical ON label (canonical) WHERE canonical NOT NULL;
CREATE INDEX label_by_category ON label (category);
CREATE INDEX label_by_version ON label (category, model_version);
CREATE TABLE lesson (url TEXT PRIMARY KEY REFERENCES label (url) ON DELETE CASCADE, data BLOB NOT NULL);

-- Drift

CREATE TABLE observation (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    period INTEGER NOT NULL,
    site TEXT NOT NULL,
    page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE,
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

-- A page as it was before it first changed; or, with a `kind`, when an event of that kind was accepted.
CREATE TABLE baseline (
    id INTEGER PRIMARY KEY,
    page INTEGER NOT NULL REFERENCES page ON DELETE CASCADE,
    kind TEXT NOT NULL DEFAULT '',
    event INTEGER REFERENCES event ON DELETE SET NULL,
    at TEXT NOT NULL,
    category TEXT,
    unsure INTEGER,
    tags TEXT NOT NULL,
    traits TEXT NOT NULL DEFAULT '{}',
    headings TEXT NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX baseline_by_page ON baseline (page, kind, coalesce(event, iif(kind = '', 0, -id)));
CREATE INDEX baseline_by_event ON baseline (event) WHERE event NOT NULL;
-- How far a site's revisited pages of one category have moved from their baselines.
CREATE TABLE site_drift (
    site TEXT NOT NULL, category TEXT NOT NULL, level REAL, share_before REAL NOT NULL, share_after REAL NOT NULL,
    PRIMARY KEY (site, category)
) WITHOUT ROWID;
CREATE INDEX site_drift_by_category ON site_drift (category);

CREATE TABLE event (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    severity TEXT NOT NULL DEFAULT 'high',
    category TEXT,
    site TEXT,
    host TEXT,
    began_at TEXT NOT NULL,
    detected_at TEXT NOT NULL,
    ended_at TEXT,
    summary TEXT NOT NULL,
    details TEXT NOT NULL,
    id_places TEXT NOT NULL DEFAULT '[]', -- where `details` holds ids, and of which tables: see `mentions`
    accepted INTEGER NOT NULL DEFAULT 0,
    accepted_at TEXT, -- the time of the newest capture then
    reported INTEGER NOT NULL DEFAULT 0,
    seen INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX event_by_site ON event (site, kind);

-- What a detector remembers about one subject. Exactly one of the columns that name a subject is set.
CREATE TABLE detector_state (
    id INTEGER PRIMARY KEY,
    detector TEXT NOT NULL,
    site TEXT,
    category TEXT, -- '' stands for all of them
    page INTEGER REFERENCES page ON DELETE CASCADE,
    template INTEGER REFERENCES template ON DELETE CASCADE,
    event INTEGER REFERENCES event ON DELETE CASCADE,
    selector INTEGER REFERENCES selector ON DELETE CASCADE,
    state TEXT NOT NULL,
    id_places TEXT NOT NULL,
    UNIQUE (site, detector), UNIQUE (category, detector), UNIQUE (page, detector),
    UNIQUE (template, detector), UNIQUE (event, detector), UNIQUE (selector, detector)
);

-- An event or a state names a URL, and goes when that is deleted; or HTML or a drawing, which is kept for it.
CREATE TABLE mention (
    event INTEGER REFERENCES event ON DELETE CASCADE,
    detector_state INTEGER REFERENCES detector_state ON DELETE CASCADE,
    url TEXT,
    html INTEGER REFERENCES html ON DELETE CASCADE,
    look INTEGER REFERENCES look ON DELETE CASCADE
);
CREATE INDEX mention_by_event ON mention (event) WHERE event NOT NULL;
CREATE INDEX mention_by_state ON mention (detector_state) WHERE detector_state NOT NULL;
CREATE INDEX mention_by_url ON mention (url) WHERE url NOT NULL;
CREATE INDEX mention_by_html ON mention (html) WHERE html NOT NULL;
CREATE INDEX mention_by_look ON mention (look) WHERE look NOT NULL;

CREATE TABLE receiver (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    url TEXT NOT NULL UNIQUE,
    takes_all INTEGER NOT NULL DEFAULT 0, -- and not only the events of high severity
    asked_to_wait_until REAL NOT NULL DEFAULT 0,
    is_guest INTEGER NOT NULL DEFAULT 0 -- a visitor added it, so it must not be at a private address
);
-- Each receiver's queue is in the order of the rowids.
CREATE TABLE alert (
    event INTEGER NOT NULL REFERENCES event ON DELETE CASCADE,
    receiver INTEGER NOT NULL REFERENCES receiver ON DELETE CASCADE,
    due_at REAL NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    problem TEXT NOT NULL DEFAULT '',
    UNIQUE (event, receiver)
);
CREATE INDEX alert_by_receiver ON alert (receiver);

-- The crawl

CREATE TABLE seed (
    url TEXT PRIMARY KEY,
    root TEXT NOT NULL,
    scope TEXT NOT NULL,
    max_depth INTEGER,
    is_trusted INTEGER NOT NULL DEFAULT 1,
    is_guest INTEGER NOT NULL DEFAULT 0,
    version INTEGER NOT NULL DEFAULT 0,
    settings TEXT
) WITHOUT ROWID;
CREATE TABLE site_rule (
    site TEXT PRIMARY KEY, secrets TEXT NOT NULL DEFAULT '{}', exclusions TEXT NOT NULL DEFAULT '[]'
) WITHOUT ROWID;

CREATE TABLE host (
    id INTEGER PRIMARY KEY,
    origin TEXT NOT NULL UNIQUE,
    root TEXT NOT NULL,
    lent_by TEXT,
    in_scope INTEGER NOT NULL DEFAULT 1,
    pending INTEGER NOT NULL DEFAULT 0,
    ready_at REAL NOT NULL DEFAULT 0,
    asked_at REAL NOT NULL DEFAULT 0,
    asked_to_wait INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    failing_since REAL,
    problem TEXT NOT NULL DEFAULT '',
    robots_at REAL NOT NULL DEFAULT 0,
    robots TEXT NOT NULL DEFAULT ''
);
CREATE INDEX host_by_readiness ON host (ready_at) WHERE pending;
CREATE INDEX host_by_root ON host (root);
CREATE TABLE probe (host INTEGER PRIMARY KEY REFERENCES host ON DELETE CASCADE, fingerprint BLOB);
CREATE TABLE url_pattern (
    host INTEGER NOT NULL REFERENCES host ON DELETE CASCADE, pattern TEXT NOT NULL, urls INTEGER NOT NULL,
    PRIMARY KEY (host, pattern)
) WITHOUT ROWID;

CREATE TABLE frontier (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    sorted_query TEXT,
    token_form TEXT,
    host INTEGER NOT NULL REFERENCES host ON DELETE CASCADE,
    kind TEXT NOT NULL,
    depth INTEGER NOT NULL,
    priority REAL NOT NULL,
    pages_without_new_text INTEGER NOT NULL,
    hops INTEGER NOT NULL,
    anchor TEXT NOT NULL,
    trial TEXT,
    is_listed INTEGER NOT NULL DEFAULT 0, -- in a sitemap or feed
    due_at REAL DEFAULT 0, -- 0 once it has come, and NULL while its trial holds it back
    interval REAL,
    attempts INTEGER NOT NULL DEFAULT 0,
    moved_to TEXT,
    etag TEXT,
    modified TEXT,
    checksum INTEGER
);
CREATE INDEX frontier_by_host ON frontier (host, due_at, priority);
CREATE INDEX frontier_later ON frontier (due_at) WHERE due_at > 0;
CREATE INDEX frontier_held ON frontier (host, trial, priority) WHERE due_at IS NULL;
CREATE INDEX frontier_moved ON frontier (url) WHERE moved_to NOT NULL;
CREATE INDEX frontier_by_query ON frontier (sorted_query) WHERE sorted_query NOT NULL;
CREATE INDEX frontier_by_token_form ON frontier (token_form) WHERE token_form NOT NULL;

-- The public views, which docs/database.md describes. Columns are only ever added, at the end.

CREATE VIEW pages AS SELECT
    url, site, state, category, confidence, unsure, labelled, title, template, fetched_at, status, detail, language,
    truncated, model_version, first_seen_at, changed_at, is_entry, distance, structure, content,
    link_density, words, links, external_links, headings, paragraphs, images, gallery_images, cards, videos, tables,
    data_tables, layout_tables, lists, unordered_lists, ordered_lists, definition_lists, nested_lists, longest_list,
    longest_ordered_list, longest_unordered_list, forms, login_forms, code_blocks, sidebars, pagination, elements, depth,
    iif(state = 'ok', features_version, NULL) AS features_version, html NOT NULL AS has_html, canonical_url,
    iif(page.look, outcome, iif(look.id, 'inherited', NULL)) AS look,
    nullif(iif(page.look, problem, ''), '') AS look_detail,
    columns, sidebar, fixed_header, font, dark, background, colours,
    iif(page.look, top_picture, NULL) AS top_picture, iif(page.look, grid_columns, NULL) AS grid_columns,
    iif(page.look, text_density, NULL) AS text_density, iif(page.look, screens, NULL) AS screens,
    iif(page.look, picture_share, NULL) AS picture_share, iif(page.look, shown_pictures, NULL) AS shown_pictures,
    iif(page.look, gallery_pictures, NULL) AS gallery_pictures, iif(page.look, table_rows, NULL) AS table_rows,
    iif(page.look, table_columns, NULL) AS table_columns,
    prices, comments, thread_posts, largest_table, declares_dark
    FROM page LEFT JOIN look
    ON look.id = iif(state = 'ok', coalesce(page.look, (SELECT look FROM template WHERE id = page.template)), NULL);

CREATE VIEW fetches AS SELECT url, site, capture.fetched_at, capture.status, capture.state, capture.detail,
    capture.category, capture.confidence, capture.model_version, changed
    FROM capture JOIN page ON page.id = capture.page;

CREATE VIEW sites AS SELECT site, sum(state = 'ok') AS pages, sum(state NOT IN ('ok', 'redirect')) AS failures,
    (SELECT category FROM page p WHERE p.site = page.site AND p.state = 'ok'
        GROUP BY category ORDER BY count(*) DESC, category LIMIT 1) AS category,
    max(CASE WHEN is_entry THEN category END) AS entry_category,
    count(DISTINCT template) AS templates, max(fetched_at) AS fetched_at, count(*) FILTER (WHERE unsure) AS unsure
    FROM page GROUP BY site;

CREATE VIEW links AS SELECT *, coalesce((SELECT url FROM page WHERE url = target), (SELECT url FROM page
        WHERE url IN (target || '/', target || 'index.html', replace(target, '/index.html', '/')))) AS page
    FROM (SELECT url AS source,
    iif(link.value LIKE '["/%', origin, '') || json_extract(link.value, '$[0]') AS target,
    json_extract(link.value, '$[1]') AS text, site, list.key AS in_frame
    FROM page JOIN page_link ON page_link.id = page.id LEFT JOIN menu ON menu.digest = page_link.menu,
    json_each('[' || page_link.links || ',' || coalesce(menu.links, '[]') || ']') AS list, json_each(list.value) AS link
    WHERE state = 'ok' AND target != url);

CREATE VIEW tag_frequencies AS SELECT url, site, category, tag.key AS tag, tag.value AS count,
    100.0 * tag.value / elements AS percent
    FROM page JOIN page_shape ON page_shape.id = page.id, json_each(page_shape.tags) AS tag WHERE state = 'ok';

CREATE VIEW categories AS SELECT name AS category, labelled + self_assigned AS pages, labelled, self_assigned,
    coalesce(stored, 0) AS stored,
    coalesce((SELECT description FROM category_note WHERE category = name), description) AS description,
    coalesce(unsure, 0) AS unsure
    FROM category LEFT JOIN (SELECT category AS name, count(*) AS stored, sum(unsure) AS unsure FROM page GROUP BY category)
    USING (name);

CREATE VIEW category_tags AS SELECT name AS category, tag.key AS tag, json_extract(tag.value, '$[0]') AS mean,
    json_extract(tag.value, '$[1]') AS deviation, json_extract(tag.value, '$[2]') AS weight
    FROM category, json_each(tags) AS tag;

CREATE VIEW category_history AS SELECT category, day, pages, tag.key AS tag, json_extract(tag.value, '$[0]') AS mean,
    json_extract(tag.value, '$[1]') AS deviation, json_extract(tag.value, '$[2]') AS weight
    FROM profile_snapshot, json_each(tags) AS tag;

CREATE VIEW labels AS SELECT url, category, taught_at, reach FROM label;

CREATE VIEW templates AS SELECT template, page.site, count(*) AS pages, min(url) AS example, name,
    (SELECT category FROM page AS own WHERE own.template = page.template
        GROUP BY category ORDER BY count(*) DESC, category LIMIT 1) AS category,
    pattern, regex, regex_f1,
    (SELECT replace(json_group_array(other), ',', ', ') FROM template_overlap AS overlap
        WHERE overlap.template = template.id) AS overlaps,
    version, template.changed_at, count(*) FILTER (WHERE unsure) AS unsure
    FROM page JOIN template ON template.id = page.template GROUP BY template;

CREATE VIEW template_parts AS SELECT template.id AS template, site, name, part.key AS part,
    json_extract(part.value, '$.selector') AS selector, json_extract(part.value, '$.coverage') AS coverage,
    json_extract(part.value, '$.pages') AS pages, json_extract(part.value, '$.sample') AS sample
    FROM template, json_each(parts) AS part;

CREATE VIEW template_ids AS SELECT id, coalesce(merged_into, id) AS template FROM template;

CREATE VIEW screenshots AS SELECT look.id, url, site, shows_at, outcome, look.id IS page.look AS is_current, screenshot
    FROM look JOIN page ON page.id = look.page JOIN look_data ON look_data.id = look.id WHERE length(screenshot);

CREATE VIEW events AS SELECT id, kind, category, site, began_at, detected_at, summary, accepted, details, seen, ended_at,
    host, severity FROM event;

-- A capture that was given the same category as its page's latest follows that page, as when it is taught.
CREATE VIEW category_mix AS SELECT day, category, sum(NOT unsure) AS pages,
    count(DISTINCT iif(unsure, NULL, site)) AS sites,
    coalesce(1.0 * sum(NOT unsure) / sum(sum(NOT unsure)) OVER (PARTITION BY day), 0) AS share, sum(unsure) AS unsure
    FROM (SELECT day, site, iif(follows, page.category, seen.category) AS category,
        coalesce(iif(follows, page.unsure, seen.unsure), 0) AS unsure
        FROM (SELECT day, page, own.category, own.unsure, at, (SELECT state = 'ok' AND (at >= changed_at OR own.category IS
                (SELECT category FROM capture WHERE page = own.page ORDER BY fetched_at DESC, id DESC LIMIT 1))
                FROM page WHERE id = own.page) AS follows
            FROM (SELECT substr(fetched_at, 1, 10) AS day, page, category, unsure, max(fetched_at) AS at FROM capture
                WHERE state = 'ok' GROUP BY page, day) AS own) AS seen
        CROSS JOIN page ON page.id = seen.page)
    WHERE category NOT NULL GROUP BY day, category;
