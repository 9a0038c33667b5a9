import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pageshape import PageshapeError
from pageshape.store import searching
from tests.samples import SITES, article, page, spelled, write_manifest
from tests.teaching.club import club


@pytest.fixture
def counted(db, tmp_path):
    """Page n has n tables, n unordered lists of n items, and 3n images."""
    rows = [
        {
            "html": f"<title>{n}</title><p>page</p>"
            + ("<table><tr><td>x</table><img><img><img><ul>" + "<li>i" * n + "</ul>") * n,
            "url": f"https://s{n}.example/",
            "date": f"2024-01-{n + 1:02}",
        }
        for n in range(12)
    ]
    db.ingest(write_manifest(tmp_path, rows))
    return db


def test_trait_queries_return_the_pages_whose_true_counts_fit(counted):
    expected = {
        "more than 5 tables": range(6, 12),
        "at least 20 images": range(7, 12),
        "no tables": [0],
        "exactly 3 tables or more than 30 images": [3, 11],
        "fewer than 4 tables and with images": [1, 2, 3],
        "there are several unordered lists": range(3, 12),
        "many tables": [9, 10, 11],
        "few tables": [0, 1, 2, 3],
        "long unordered lists": [9, 10, 11],
        "long ordered lists": [],
        "tables since 2024-01-11": [10, 11],
        "site:s4.example": [4],
    }
    assert {query: sorted(int(hit.title) for hit in counted.search(query).pages) for query in expected} == {
        query: list(numbers) for query, numbers in expected.items()
    }
    assert counted.search("many tables").pages[0].why == "tables: 11"


def test_a_language_filters_and_a_word_about_css_is_left_out_with_a_note(db, tmp_path):
    table = "<p>page</p><table><tr><td>x</table>"
    rows = [{"html": f"<html lang={code}><title>{code}</title>{table}"} for code in ("de", "fr")]
    db.ingest(write_manifest(tmp_path, rows))
    found = db.search("modern tables in German")
    assert [hit.title for hit in found.pages] == ["de"] and '"modern" was left out' in found.notes[0]
    assert [hit.title for hit in db.search("not in German").pages] == ["fr"]


def test_vague_amounts_follow_the_stored_pages(counted, tmp_path):
    assert counted.search("many tables").reading[0].text == "many: at least 9 tables"
    counted.ingest(
        write_manifest(
            tmp_path, [{"html": "<table><tr><td>x</table>" * (30 + n)} for n in range(20)], "more.csv"
        )
    )
    assert counted.search("many tables").reading[0].text == "many: at least 42 tables"


def test_a_newspaper_site_is_found_by_its_entry_page_among_its_many_articles(filled):
    assert filled.search("looks like a newspaper").pages[0].url == "https://newspaper.example/"
    assert [hit.site for hit in filled.search("newspaper", sites=True).sites][:1] == ["newspaper.example"]
    assert filled.search("online store", sites=True).sites[0].site == "shop.example"


def test_a_page_of_nothing_but_links_is_found_whatever_its_category(db, tmp_path):
    index = "<title>Index</title><ul>" + "".join(f"<li><a href=/{n}>{spelled(n)}</a>" for n in range(40))
    manifest = write_manifest(tmp_path, [{"html": index}])
    db.ingest(manifest)
    db.learn("documentation", manifest)
    assert [hit.title for hit in db.search("just a collection of links").pages] == ["Index"]


def test_one_site_does_not_flood_the_top(db, tmp_path):
    rows = [{"html": "<p>x</p>" + "<form></form>" * 9, "url": f"https://big.example/{n}"} for n in range(700)]
    db.ingest(
        write_manifest(
            tmp_path,
            [*rows, *({"html": "<p>x</p><form></form>", "url": f"{name}.example"} for name in "abc")],
        )
    )
    assert {hit.site for hit in db.search("forms", limit=6).pages} == {
        f"{name}.example" for name in ("big", *"abc")
    }


def test_a_search_by_amount_takes_no_longer_for_more_pages_below_that_amount(counted, ingest):
    def instructions():
        steps = []
        with closing(sqlite3.connect(counted.path)) as connection:
            connection.execute("SELECT 1 FROM page")  # reads the schema
            connection.set_progress_handler(lambda: steps.append(1), 1)
            statement = counted.search("more than 5 tables or more than 30 images").sql
            assert len(connection.execute(statement).fetchall()) == 6
        return len(steps)

    rows = [{"html": f"<table><tr><td>{spelled(n)}</table>", "url": f"t{n}.example"} for n in range(140)]
    ingest(rows[:40])
    before = instructions()
    ingest(rows[40:])
    assert instructions() < before + 50


def test_topic_words_count_more_in_titles_and_headings(db, tmp_path):
    bodies = {"body": "<p>quinces", "heading": "<h2>quince</h2>", "none": "<p>pear"}
    rows = [{"html": f"<title>{name}</title>{body} and other fruit"} for name, body in bodies.items()]
    db.ingest(
        write_manifest(
            tmp_path,
            [
                *rows,
                {"html": "<title>Quince</title><p>fruit"},
                *({"html": page(spelled(n))} for n in range(9)),
            ],
        )
    )
    assert [hit.title for hit in db.search("about quince").pages] == ["Quince", "heading", "body"]


def test_a_typo_is_corrected_aloud_and_a_real_word_is_not(filled):
    results = filled.search("fourm with imgaes")
    assert results.pages == filled.search("forum with images").pages != []
    assert not any("Read" in note for note in filled.search("personal injury").notes)
    assert results.notes[0] == 'Read "fourm" as "forum". Put it in quotes to keep it.'
    assert [filled.search(word).reading[0].text for word in ("stone", "contract")] == [
        'text "stone"',
        'text "contract"',
    ]


def test_words_that_are_not_understood_help_and_exclude_none(filled):
    plain, helped = (filled.search(words).pages for words in ("forum", "rhubarb zzqqy forum"))
    assert {hit.url for hit in plain} == {hit.url for hit in helped} and "rhubarb" in helped[0].url
    assert filled.search("forum about zzqqy").pages == filled.search('forum "zzqqy"').pages == []


def test_results_end_where_matches_end_and_near_misses_are_marked(filled, run):
    results = filled.search("looks like a newspaper", limit=99)
    assert [hit.url for hit in results.pages] == ["https://newspaper.example/"] and results.total == 1
    results = filled.search("forum with video and tables")
    assert results.total == 0 and {(hit.category, hit.near) for hit in results.pages} == {("forum", True)}
    assert "none of them matches [has videos]. These come nearest" in results.notes[0]
    assert "misses [has videos]" in results.pages[0].why
    assert filled.search("forum with at least 1 video").pages == []
    above, below = run("search", "product with few words", "--near", "--limit", 99).out.split(
        "- near misses -"
    )
    assert "misses" not in above and all("misses" in line for line in below.splitlines()[2:])


def test_counts_and_facets_are_exact_or_say_that_they_are_not(filled, monkeypatch):
    exact = filled.search("shop", limit=3, facets=True)
    assert (exact.total, exact.is_estimate) == (26, False)
    assert exact.facets == {"category": {"product": 24, "collection": 2}, "site": {"shop.example": 26}}
    monkeypatch.setattr(searching, "CANDIDATES", 5)
    assert filled.search("shop", limit=3).total == 26
    monkeypatch.setattr(searching, "_COUNTED_WHOLE", 10)
    monkeypatch.setattr(searching, "_COUNTED_SAMPLE", 35)
    sampled = filled.search("shop", limit=3)
    assert sampled.is_estimate and 20 <= sampled.total <= 32


@pytest.mark.parametrize(
    ("query", "remaining"),
    [
        ("without video or images", ["without images", "without video"]),
        ("forum with video and tables", ["with video and tables", "forum and tables", "forum with video"]),
        ("forum rhubarb tables", ["rhubarb tables", "forum ; tables", "forum rhubarb"]),
        ("product with prices and a buy button", ["with prices", "product and a buy button"]),
    ],
)
def test_removing_a_clause_leaves_the_others_as_they_were(filled, query, remaining):
    assert [one.without for one in filled.search(query).reading] == remaining


def test_a_kind_is_known_by_a_description_and_a_topic_stays_one(filled):
    kinds = {
        "page asking for a password": "login",
        "what to cook for dinner": "recipe",
        "we are hiring": "job",
        "our story": "about",
        "how to find us": "contact",
        "careers page": "job",
        "a list of other websites they recommend": "links",
        "listino prezzi": "pricing",
    }
    assert {words: filled.search(words).reading[0].text.split()[2].rstrip(",") for words in kinds} == kinds
    for topic in (
        "manual transmission",
        "password manager",
        "pages on data science",
        "hotel",
        "school holidays",
    ):
        assert [one.text[:5] for one in filled.search(topic).reading] == ["text "], topic
    (board,), (note, *_) = (found := filled.search("job board")).reading, found.notes
    assert (
        board.text == 'looks like listing, prefers "job board"'
        and 'No category is called "job board"' in note
    )


def test_a_taught_category_is_known_by_its_telling_words_its_description_and_its_plural(db, ingest):
    ingest([*club("avon"), *club("tyne")])
    db.learn("regatta ad", "https://avon.example/fleet/0", "https://tyne.example/fleet/1")
    db.describe_category("regatta ad", "One vessel")
    for words in ("regatta ads", "page with seats and weight", "the page of a vessel"):
        assert {hit.category for hit in db.search(words).pages} == {"regatta ad"}, words
    db.forget("https://avon.example/fleet/0", "https://tyne.example/fleet/1")
    assert db.search("page with seats and weight").reading[0].text.endswith('"seats weight"')


def test_the_words_for_a_category_follow_its_new_name(filled):
    filled.rename_category("forum", "chatter")
    assert filled.search("message board").pages[0].category == "chatter"


def test_a_phrase_matches_only_in_its_order_and_where_it_is_shown(db, ingest):
    bodies = {
        "plain": "<p>We ran out of memory.",
        "marked": "<p>Out <b>of</b>&nbsp;memory!",
        "apart": "<p>Memory is out of reach.",
        "hidden": "<p>A memory.<script>'out of memory'</script><img alt='out of memory'>",
        "longer": "<p>A layout of memory.",
        "accented": "<p>Un caf&eacute; cr&egrave;me",
    }
    ingest([{"html": page(title, body=body)} for title, body in bodies.items()])
    assert sorted(hit.title for hit in db.search('"out of memory"').pages) == ["marked", "plain"]
    assert [hit.title for hit in db.search("“Café crème”").pages] == ["accented"]
    assert len(db.search('not "out of memory"').pages) == 4


@pytest.mark.parametrize(
    ("word", "found", "other"),
    [
        ("किताब", "यह किताब अच्छी है", "वह कुतुब मीनार"),
        ("книга", "много книгами", "кнут"),
        ("학교", "학교에서", "학생"),
    ],
)
def test_a_topic_is_found_in_any_script(db, ingest, word, found, other):
    ingest([{"html": page(title, body=f"<p>{text}")} for title, text in (("found", found), ("other", other))])
    assert [hit.title for hit in db.search(f"about {word}").pages] == ["found"]


def test_a_user_adds_words_of_their_own_language(filled, tmp_path, monkeypatch):
    monkeypatch.setenv("PAGESHAPE_WORDS", str(tmp_path))
    (tmp_path / "nl.toml").write_text('[words]\nnewspaper = "krant*"\n[beside]\nwithout = ["zonder"]')
    assert [one.text for one in filled.search("Kranten zonder video").reading] == [
        "looks like newspaper",
        "no videos",
    ]
    (tmp_path / "nl.toml").write_text('newspaper = "krant"')
    with pytest.raises(PageshapeError, match=r"nl.toml.*neither of the tables"):
        filled.search("krant")


def test_like_finds_a_stored_site_in_any_spelling(db, ingest):
    ingest(
        [
            {"html": html, "url": f"https://www.tides.org{path}"}
            for path, html in SITES["manual.example"].items()
        ]
    )
    for words in (
        "like tides.org",
        "like www.tides.org",
        "pages that look like Tides",
        "like http://tides.org/",
    ):
        assert db.search(words).reading[0].text == "laid out like https://www.tides.org/", words
    assert {db.search(f"like {name}").reading[0].text for name in ("wikipedia", "wikipedia.org")} == {
        "looks like wiki"
    }


def test_like_a_site_takes_its_page_of_the_kind_that_is_asked_for(filled):
    assert "/products/" in filled.search("product like shop.example").reading[1].text


def test_a_facet_narrows_a_search_for_a_topic_to_its_own_count(filled):
    counts = filled.search("harbour", facets=True).facets["category"]
    assert (
        len(counts) > 1
        and {name: filled.search(f"harbour category:{name}").total for name in counts} == counts
    )


def test_error_pages_are_found_only_when_they_are_asked_for(db, ingest):
    ingest(
        [
            {"html": page("Lost"), "url": "https://a.example/x", "status": 404},
            {"html": page("Here"), "status": 200},
        ]
    )
    assert [hit.url for hit in db.search("404 error page").pages] == ["https://a.example/x"]
    assert [hit.title for hit in db.search("without video").pages] == ["Here"]


def test_prices_comments_posts_and_table_size_are_traits(db, ingest):
    comments = (
        "<ol class=comments>" + "<li class=comment><b>Ann</b> That was very well put indeed." * 3 + "</ol>"
    )
    posts = (
        "<div class=posts>"
        + "<div class='post bg1'><p class=post-body>Six or seven words of reply.</div>" * 12
    )
    bodies = {"priced": "<p>£4 or 5 €", "commented": comments, "thread": posts}
    bodies["table"] = "<table><tr><th>A<th>B" + "<tr><td>1<td>2" * 19 + "</table>"
    ingest([{"html": page(title, body=body)} for title, body in bodies.items()])
    asked = {
        "exactly 2 prices": "priced",
        "3 comments": "commented",
        "12 replies": "thread",
        "a big table": "table",
    }
    assert {words: db.search(words).pages[0].title for words in asked} == asked


def test_users_add_synonyms_and_ask_for_pages_like_a_url(filled):
    filled.set_synonym("Chat Rooms", "forum")
    assert filled.search("a chat room").pages[0].category == "forum"
    hits = filled.search("like https://shop.example/products/slate-mug site:shop.example", limit=23).pages
    assert len(hits) == 23 and all("/products/" in hit.url and "slate-mug" not in hit.url for hit in hits)


@pytest.mark.parametrize("near", [False, True])
@pytest.mark.parametrize(
    "words",
    [
        "forum about tomatoes with images and not about it's",
        "just links",
        "shop",
        "mug with tables",
        '"the harbour"',
    ],
)
def test_the_printed_sql_gives_the_same_pages_and_sites(filled, words, near):
    pages, sites = (filled.search(words, sites=sites, near=near) for sites in (False, True))
    with closing(sqlite3.connect(filled.path)) as plain:
        assert [row[1] for row in plain.execute(pages.sql)] == [hit.url for hit in pages.pages] != []
        assert [row[0] for row in plain.execute(sites.sql)] == [hit.site for hit in sites.sites]
    assert {hit.site for hit in pages.pages if not hit.near} == {
        hit.site for hit in sites.sites if not hit.near
    }


WORDS = (
    "forum shop or not without about more than 5 99999999999999 tables \" ' * ( ) NEAR ^ : -"
    " ; % \x00 é \u0301 site: since like + > items long minimal :v0 東 zeitung links 404 dark of posts “ ”"
).split(" ")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text(), st.booleans())
def test_no_query_causes_a_syntax_error(filled, query, sites):
    try:
        results = filled.search(query, sites=sites)
    except PageshapeError as error:
        assert "since" in str(error) or "not a stored page" in str(error)
    else:
        assert results.pages or results.sites or results.notes


def test_a_site_profile_shows_categories_templates_and_similar_sites(filled):
    profile = filled.site("https://www.shop.example/anything")
    assert (profile.pages, profile.categories["product"]) == (len(SITES["shop.example"]), 24)
    assert profile.similar[0].site == "studio.example" and profile.traits["forms"] > 0


@pytest.mark.parametrize(
    "words", ["about tomatoes", "forum about slugs with links", "like shop.example", "tea mug"]
)
def test_no_search_reads_all_its_text_matches_for_each_page(filled, words):
    plan = [row["detail"] for row in filled._store.rows(f"EXPLAIN QUERY PLAN {filled.search(words).sql}")]
    joins = [step for step in plan if re.match(r"\w+ found\d.*LEFT-JOIN", step)]
    assert joins and not any(step.startswith("SCAN") for step in joins)


@pytest.mark.parametrize("batches", [["a", "bk"], ["ab", "k"], ["k", "ab"], ["akb"]])
def test_copies_are_one_result_in_whatever_batches_they_come(db, ingest, batches):
    html = article("kettle", head='<link rel="canonical" href="/k">')
    for batch in batches:
        ingest([{"html": html, "url": f"https://a.example/{name}"} for name in batch])
    assert [hit.url for hit in db.search("about kettle").pages] == ["https://a.example/k"]


@pytest.mark.parametrize(
    ("typed", "english"),
    [
        ("Forum auf Deutsch", "forum in German"),
        ("deutsche Rezepte", "German recipes"),
        ("mit vier Spalten", "four columns"),
        ("Zeitnug mit mehr als drei Tabellen", "newspaper with more than 3 tables"),
        (
            "journal avec barre latérale à droite et fond bleu",
            "newspaper, sidebar on the right, blue background",
        ),
        ("tienda con cinco columnas en inglés", "shop with 5 columns in English"),
        ("форум на русском с четырьмя колонками", "forum in Russian with 4 columns"),
        ("blog sur deux colonnes avec des tabels", "blog with two columns with tables"),
        ("四栏新闻网站", "4 columns newspaper"),
    ],
)
def test_other_languages_compose_as_english_does(filled, typed, english):
    first, second = ([one.text for one in filled.search(words).reading] for words in (typed, english))
    assert first == second


def test_removing_a_clause_keeps_the_users_other_words(filled):
    reading = filled.search("eine Zeitung auf Deutsch ohne Bilder").reading
    assert [one.without for one in reading] == [
        "auf Deutsch ohne Bilder",
        "eine Zeitung ohne Bilder",
        "eine Zeitung auf Deutsch",
    ]


def test_a_stored_site_is_found_by_its_domain_and_its_title(filled, ingest):
    html = (
        "<title>Home - The Harbour Times</title><h1>Today</h1><p>The bridge is open again, the council says."
    )
    ingest([{"url": "https://www.ht.example/", "html": html}])
    for words in ("ht.example", "WWW.ht.example", "like the Harbour Times", "like ht.example"):
        assert filled.search(words).pages[0].site == "ht.example", words


def test_a_clue_word_in_a_footer_is_no_match(db, ingest):
    ingest([{"url": "https://a.example/a", "html": article("bridges") + "<footer>Terms</footer>"}])
    assert (db.search("terms").total, db.search("about terms").total) == (0, 1)
