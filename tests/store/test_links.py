"""The `links` view."""

from pageshape import Database
from tests.samples import article, sql, write_manifest

HOME = "https://www.a.example/"
MENU = "<nav><a href=/>Home</a> <a href=/tea>All\n about  tea</a></nav>"


def linking(name, *links):
    return f"<title>{name}</title>{MENU}<main>{article(name)}{''.join(links)}</main>"


ROWS = [
    {
        "url": HOME,
        "date": "2025-01-01",
        "html": linking(
            "home",
            "<a href='/jam#top'>Jam's \"best\"</a><a href=/jam><img src=j.png></a><a href=#top>Up</a>",
            "<a href=https://blog.a.example/new>Blog</a><a href=https://b.example/>Away</a>",
            "<a href=mailto:x@a.example>Mail</a>",
        ),
    },
    {"url": f"{HOME}tea", "date": "2025-01-01", "html": linking("tea")},
]


def links(db):
    return sorted(sql(db, "SELECT source, target, text, in_frame FROM links"))


def test_it_has_each_distinct_link_that_stays_on_the_site(db, ingest):
    ingest(ROWS)
    assert links(db) == [
        (HOME, "https://blog.a.example/new", "Blog", 0),
        (HOME, f"{HOME}jam", "", 0),
        (HOME, f"{HOME}jam", 'Jam\'s "best"', 0),
        (HOME, f"{HOME}tea", "All about tea", 1),
        (f"{HOME}tea", HOME, "Home", 1),
    ]
    assert sql(db, "SELECT count(*) FROM menu") == [(1,)]


def test_a_new_version_replaces_a_pages_links_and_a_menu_goes_with_its_last_page(db, ingest):
    ingest(ROWS)
    ingest([row | {"date": "2025-02-01", "html": article("plain") + "<a href=/new>New</a>"} for row in ROWS])
    assert {target for _, target, _, _ in links(db)} == {f"{HOME}new"}
    assert sql(db, "SELECT count(*) FROM menu WHERE links LIKE '%tea%'") == [(0,)]


def test_links_to_a_deleted_page_go_with_it(db, ingest):
    ingest(ROWS, keep_html=False)
    db.delete(f"{HOME}tea")
    assert {target for _, target, _, _ in links(db)} == {f"{HOME}jam", "https://blog.a.example/new"}
    assert sql(db, "SELECT links FROM menu") == [('[["/","Home"]]',)]


def test_a_merge_brings_the_links_of_the_later_fetch(db, ingest, tmp_path):
    ingest([ROWS[0] | {"date": "2024-01-01", "html": article("old") + "<a href=/old>Old</a>"}])
    with Database(tmp_path / "other.db") as other:
        other.ingest(write_manifest(tmp_path, ROWS), workers=1)
        expected = links(other)
    db.merge(other.path)
    assert links(db) == expected


def test_a_link_finds_its_page_however_an_index_is_spelled(db, ingest):
    spellings = "".join(f"<a href=/{to}>{to}</a>" for to in ("a", "a/index.html", "b/", "c"))
    pages = {"": spellings, "a/": "", "b/index.html": ""}
    ingest([{"url": HOME + path, "html": article("tea") + more} for path, more in pages.items()])
    assert dict(sql(db, "SELECT text, page FROM links")) == {
        "a": f"{HOME}a/",
        "a/index.html": f"{HOME}a/",
        "b/": f"{HOME}b/index.html",
        "c": None,
    }
