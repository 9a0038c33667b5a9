"""Floors on real pages. `python -m benchmarks` gives the current figures."""

import random
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest

from benchmarks import data, drift, held_out, teaching, templates
from benchmarks.accuracy import accuracy
from benchmarks.similarity import same_site_share
from pageshape.browsing import wireframe
from pageshape.classifier import serialization
from pageshape.classifier.evaluation import score, split_by_site, train
from pageshape.features.arrays import hash_text
from pageshape.features.boxes import GuessedBox, page_box
from pageshape.similarity import layout
from scripts import starter
from tests.samples import CORPUS, MANUALS, needs_manuals, needs_shared, sql

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("corpus")]  # they share extracted pages


@needs_shared
@pytest.mark.parametrize(
    ("collection", "passes", "floor", "f1_floor"),
    [("types", 3, 0.89, 0.84), ("genres", 1, 0.85, 0.85)],
)
def test_accuracy_and_calibration_hold_their_floors(collection, passes, floor, f1_floor):
    results = []
    for training, test in split_by_site(data.labelled_pages(collection), 5):
        model = train(training, passes)
        results += [(page.label, model.assess_one(page.example)) for page in test]
    result = score("default", results, 5, [])
    assert result.accuracy >= floor and result.macro_f1 >= f1_floor
    assert result.confident_accuracy >= 0.95 and result.calibration_error <= 0.06


@needs_shared
def test_the_starter_matches_the_features_and_little_of_the_corpus_is_called_junk():
    assert len(data.labelled_pages("types")) >= 0.98 * 1432
    assert accuracy(serialization.load(serialization.starter_bytes()), data.labelled_pages("types")) > 0.95


@needs_shared
def test_applications_take_at_most_14_kb_a_page_with_their_html(db):
    count = db.ingest(*sorted(CORPUS.glob("apps/*.warc.gz"))).total
    assert count > 300 and db.status().without_html == 0
    db.close()
    assert db.path.stat().st_size <= 14_000 * count


@needs_shared
def test_newspapers_of_unseen_sites_are_found():
    sources = [*starter.corpus_sources(CORPUS, "types"), *starter.corpus_sources(CORPUS, "fronts")]
    unseen = [source for source in sources if hash_text(source.site) % 4 == 3]
    pages = [*data.labelled_pages("types"), *data.labelled_pages("fronts")]
    model = starter.build(page for page in pages if hash_text(page.site) % 4 != 3)
    labels = {source.url: source.label for source in unseen}
    with held_out.database(model, unseen) as db:
        assert [labels[hit.url] for hit in db.search("looks like a newspaper", limit=10).pages].count(
            "newspaper"
        ) >= 8


@needs_shared
def test_unseen_applications_are_classified_and_adapting_helps():
    alone, adapted = teaching.accuracies()
    assert adapted > alone >= 0.8


@needs_shared
def test_the_diffs_and_histories_of_unseen_applications_are_of_no_kind():
    assert teaching.share_called_other() >= 0.6


@needs_shared
def test_ordinary_sites_are_mostly_sure_and_raise_no_event(db):
    """The starter has learned these, so this guards the way of a page and is no measure of accuracy."""
    db.ingest(CORPUS / "sites.csv")
    right = {one.url: (one.label, one.also) for one in starter.corpus_sources(CORPUS, "sites")}
    sure = [page for page in db.export() if not page.unsure and page.url in right]
    assert (
        len(sure) >= 0.85 * len(right) and np.mean([one.category in right[one.url] for one in sure]) >= 0.97
    )
    assert [event for event in db.drift() if event.kind == "new-layout"] == []


@needs_shared
def test_a_dry_run_of_an_import_reads_close_calls_within_their_sites_as_the_import_does(db, tmp_path):
    db.ingest(*sorted(CORPUS.glob("apps/*.warc.gz")))
    db.export_model(model := tmp_path / "whole.model")
    db.remove_category("listing")
    foreseen = db.import_model(model, dry_run=True)
    assert foreseen and foreseen == db.import_model(model)


@needs_shared
def test_labels_for_a_new_kind_move_its_routes_and_little_else():
    with templates.stored([item for own in templates.applications().values() for item in own]) as db:
        found = [teaching.reach_of(db, routes, random.Random(0)) for routes in teaching.NEW_KINDS.values()]
    assert all(aimed >= 0.9 and others <= 0.05 for aimed, others in found)


@needs_shared
def test_the_nearest_layout_is_the_same_sites_other_capture():
    found = data.items("pairs")
    shingles = [layout.from_bytes(item.content.data.layout) for item in found]
    matrix = np.array([layout.similarities(one, shingles) for one in shingles])
    assert same_site_share(matrix, [item.site for item in found]) >= 0.98


@needs_shared
def test_the_history_gives_its_three_redesigns_and_its_outage_and_few_other_alerts(db):
    db.ingest(CORPUS / "history.csv")
    alerts = [
        (e.kind, e.site, e.began_at[:10], e.detected_at[:10]) for e in db.drift() if e.severity == "high"
    ]
    assert sum(kind == "template" for kind, *_ in alerts) <= 8  # parts of front pages, in ten years
    assert [one for one in alerts if one[0] not in ("template", "recovered")] == [
        ("redesign", "t-online.de", "2022-06-01", "2022-07-01"),
        ("redesign", "faz.net", "2024-05-01", "2024-06-01"),
        ("unavailable", "spiegeldaily.de", "2025-10-01", "2025-11-01"),
        ("redesign", "gmx.net", "2026-02-01", "2026-03-01"),
    ]


@needs_shared
def test_templates_follow_the_routes_of_applications_in_any_order():
    first, second = (templates.route_scores(seed) for seed in range(2))
    assert first == second and len(first) == 5 and np.mean(list(first.values())) >= 0.93


@needs_shared
def test_the_regexes_and_parts_of_applications_do_what_is_reported():
    with templates.stored([item for own in templates.applications().values() for item in own]) as db:
        regexes, parts = templates.regex_scores(db), templates.coverages(db)
        assert [one.pages for one in db.templates("nginx.example")] == [31]
    assert all(reported == measured >= 0.9 for reported, measured in regexes.values())
    assert len(parts) > 200 and all(reported == measured for reported, measured in parts.values())


@needs_shared
@pytest.mark.parametrize(
    ("series", "said"),
    [
        ("base1 base2 base3", []),
        (
            "base1 base2 base3 renamed",
            ["`div.product_main p.price_color` is gone from 8 of 8; `span.c-amount` is in its place"],
        ),
        (
            "base1 removed",
            [
                "`div.product_main p.price_color` is gone from 8 of 8; `p.availability` and `p.instock` are gone too"
            ],
        ),
    ],
)
def test_a_shops_renamed_or_removed_price_is_one_event_and_new_content_is_none(db, series, said):
    db.ingest(*(CORPUS / "apps" / "oscar-changes" / f"{name}.warc.gz" for name in series.split()))
    assert [event.summary.partition(". See")[0] for event in db.drift()] == [
        f"On oscar.example, product pages: the price {one}" for one in said
    ]


@needs_shared
def test_a_switch_to_old_articles_is_noticed_and_an_unchanged_stream_is_quiet():
    new, old = (
        drift.in_bursts([c for c in data.items(name) if c.label == "article"], random.Random(0))
        for name in ("types", "genres")
    )
    event = next(event for event in drift.play(new + old)[0] if event.kind == "profile")
    assert 0 < len({c.site for c in old[: max(0, drift.position(event) - len(new) + 1)]}) <= 60
    assert drift.play(drift.in_bursts(data.items("types"), random.Random(1)))[0] == []


@needs_shared
@pytest.mark.parametrize(
    ("collection", "label", "style"),
    [
        ("fronts", "article", "text"),
        ("types", "article", "text"),
        ("types", "forum", "posts"),
        ("types", "collection", "cards"),
    ],
)
def test_most_pages_of_a_kind_are_drawn_in_its_own_style(collection, label, style):
    def words_in(box, kind):
        return box.words if box.kind == kind else sum(words_in(child, kind) for child in box.children)

    def style_of(item):
        box = wireframe.pruned(page_box(data.features_of(item).skeleton)) or GuessedBox("text")
        shares = {k: words_in(box, k) / max(box.words, 1) for k in ("posts", "cards")}
        return "posts" if shares["posts"] > 0.4 else "cards" if shares["cards"] > 0.25 else "text"

    styles = [style_of(one) for one in data.items(collection) if one.label == label]
    assert styles.count(style) >= 0.65 * len(styles)


class Quiet(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass


@needs_manuals
@pytest.mark.parametrize("name", MANUALS)
def test_a_real_manual_is_crawled_to_the_end_and_called_documentation(db, name):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=MANUALS[name])) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        summary = db.crawl(f"http://127.0.0.1:{server.server_port}/index.html", delay=0)
        server.shutdown()
    # A few of Python's pages have no link to them.
    assert summary.waiting == 0 and 0 <= len(list(MANUALS[name].rglob("*.html"))) - summary.pages <= 4
    assert summary.categories["documentation"] >= 0.8 * summary.pages
    assert sql(db, "SELECT count(*) - count(DISTINCT url) FROM fetches") == [(0,)]
    assert sum(one.pages for one in db.templates()[:5]) >= 0.9 * summary.pages
