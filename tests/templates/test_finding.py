import random

import pytest

from pageshape import Database, PageshapeError
from pageshape.store import templates
from pageshape.templates import regrouping
from pageshape.templates.grouping import GROUPER
from pageshape.templates.profile import Profile
from pageshape.templates.regrouping import Placing
from tests.samples import spelled, sql, write_manifest
from tests.templates import shop


def assert_profiles_match_members(db):
    for template, members in sql(db, "SELECT template, count(*) FROM member GROUP BY 1"):
        assert Profile.from_bytes(templates.profiles(db._store, [template])[template]).pages == members
    assert sql(
        db, "SELECT count(*) FROM member JOIN page ON id = page WHERE page.template != member.template"
    ) == [(0,)]


def test_each_design_is_one_template_in_any_order_and_in_any_number_of_runs(db, ingest, tmp_path):
    ingest(shop.rows(shop.whole()))
    assert {one.name: one.pages for one in db.templates()} == {"product": 8, "blog": 4, "mugs": 3}
    rows = random.Random(0).sample(shop.rows(shop.whole()), 15)
    with Database(tmp_path / "other.db") as other:
        for start in range(0, 15, 3):
            other.ingest(write_manifest(tmp_path, rows[start : start + 3]), workers=1)
        assert shop.groups(other) == shop.groups(db)
        assert_profiles_match_members(other)


def test_one_page_of_another_design_is_not_absorbed_and_sections_of_one_design_are_not_parted(db, ingest):
    sections = {f"/{('sport', 'local', 'world/asia')[n % 3]}/{spelled(n)}": shop.post(n) for n in range(12)}
    ingest(shop.rows(shop.products() | shop.listings(1)) + shop.rows(sections, site="https://paper.example"))
    assert [(one.site, one.pages) for one in db.templates()] == [
        ("paper.example", 12),
        ("shop.example", 8),
        ("shop.example", 1),
    ]


@pytest.mark.parametrize("sample", [400, 9], ids=["whole", "sampled"])
def test_an_old_id_resolves_after_a_merge_and_comes_back_with_a_split(db, ingest, monkeypatch, sample):
    monkeypatch.setattr(regrouping, "SAMPLE", sample)
    ingest(shop.rows(shop.products() | shop.posts(8)))
    before = shop.groups(db)
    product, blog = (db.template(name).template for name in ("product", "blog"))
    with monkeypatch.context() as patch:
        patch.setitem(vars(GROUPER), "bias", 99)
        ingest(shop.rows(shop.products(1, start=8)))
    (merged,) = db.templates()
    assert (merged.template, merged.former_ids, merged.pages) == (product, [blog], 17)
    assert db.template(blog) == merged and len(list(db.export(template=blog))) == 17
    assert sql(db, "SELECT template FROM template_ids WHERE id = ?", blog) == [(product,)]
    db.delete(f"https://shop.example/products/{spelled(8)}")
    assert shop.groups(db) == before and {one.template for one in db.templates()} == {product, blog}
    assert_profiles_match_members(db)


def test_a_redesigned_template_keeps_its_id_while_old_and_new_pages_are_mixed(db, ingest):
    def redesigned(pages):
        return {
            path: html.replace("class=", "class=new-").replace(
                "<main>", "<div id=app><div class=shell><main>"
            )
            for path, html in pages.items()
        }

    ingest(shop.rows(shop.whole()))
    before = {one.name: one.template for one in db.templates()}
    ingest(shop.rows(redesigned(shop.products(4, start=8)), day=1))
    ingest(shop.rows(redesigned(shop.products(4) | shop.listings()), day=2))
    assert {one.template: one.pages for one in db.templates()} == {
        before["product"]: 12,
        before["blog"]: 4,
        before["mugs"]: 3,
    }
    ingest(shop.rows(redesigned(shop.whole()), day=3))
    assert {one.name: (one.template, one.version) for one in db.templates()} == {
        name: (id, 2) for name, id in before.items()
    }
    assert_profiles_match_members(db)


def test_pages_come_back_to_their_template_after_an_outage(db, ingest):
    ingest(shop.rows(shop.whole()))
    before = db.templates()
    ingest(shop.rows(dict.fromkeys(shop.whole(), 503), day=1))
    assert db.templates() == []
    with pytest.raises(PageshapeError, match="works at present"):
        db.template(before[0].template)
    ingest(shop.rows(shop.whole(), day=2))
    assert db.templates() == before


def test_a_page_that_turns_into_another_kind_moves_to_that_template(db, ingest):
    ingest(shop.rows(shop.whole()))
    ingest(shop.rows({f"/products/{spelled(0)}": shop.listing(7, 9)}, day=1))
    assert sorted(one.pages for one in db.templates()) == [4, 4, 7]


def test_in_a_split_the_id_stays_with_the_oldest_page_unless_that_is_a_stray():
    members = [Placing(page, 5, "2025", None) for page in range(5)]
    assert regrouping.assign(members, [0, 0, 1, 1, 1], lambda _: 9) == [5, 5, 9, 9, 9]
    assert regrouping.assign(members, [0, 1, 1, 1, 1], lambda _: 9) == [9, 5, 5, 5, 5]


def test_a_site_of_unrelated_pages_has_more_templates_than_are_compared(db, ingest, monkeypatch):
    monkeypatch.setattr(templates, "LARGEST", 2)
    monkeypatch.setattr(templates, "NEWEST", 2)
    monkeypatch.setitem(vars(GROUPER), "bias", -99)
    ingest(shop.rows(shop.products(9)))
    found = db.templates()
    assert len({one.name for one in found}) == 9 and all(one.regex and one.parts for one in found)


def test_deleting_a_page_takes_its_words_out_of_the_description(db, ingest):
    ingest(shop.rows(shop.whole()))
    sample = db.template("product").parts["title"].sample
    db.delete(f"https://shop.example/products/{sample.split()[1]}")
    assert db.template("product").parts["title"].sample != sample and db.template("product").pages == 7
    assert_profiles_match_members(db)


@pytest.mark.parametrize("others", [{}, {"/staff/john": 404}], ids=["its template's last", "the rest fail"])
def test_no_pattern_or_regex_names_a_deleted_page(db, ingest, others):
    named = ["/staff/jane-doe", "/staff/jane-doe/cv"] if others else ["/products/jane-doe-complaint"]
    ingest(shop.rows(shop.products(12) | {path: shop.post(n) for n, path in enumerate([*named, *others])}))
    ingest(shop.rows(others | shop.products(1), day=1))
    assert "jane" in str(sql(db, "SELECT * FROM template"))
    db.delete(*(f"https://shop.example{path}" for path in named))
    assert b"jane" not in db.path.read_bytes() and db.template("product").regex


def test_a_merge_leaves_nothing_pending(db, ingest):
    for day in range(2):
        ingest(shop.rows(shop.whole(), day))
    ingest(shop.rows({path: shop.product(50 + n) for n, path in enumerate(shop.posts())}, day=2))
    assert templates.pending_sites(db._store) == [] and db.template(1).pages == 12
