"""Pages whose look is known by construction, drawn once for all these tests."""

import io
import shutil
import statistics

import pytest
from fastapi.testclient import TestClient

from benchmarks import looks as measured
from pageshape import Database, PageshapeError
from pageshape.web.server import make_app
from tests.samples import CORPUS, needs_browser, needs_shared, spelled, sql
from tests.screenshots.designs import DARK, LIGHT, archive, css, png, site, story

pytestmark = [pytest.mark.slow, needs_browser]
together = pytest.mark.xdist_group("traits")

TEXT = "".join(f"<p>{f'Words about {spelled(n)} go on. ' * 20}</p>" for n in range(12))
MENU = "".join(f"<p><a href=/{n}>Item {spelled(n)}</a></p>" for n in range(12))
CARD = "<div><img src=/a.png width=280 height=180><h3>A thing</h3><p>Only $5</p></div>"
ROW = "<div style='display: flex'><img src=/a.png width=200 height=150><div><h3>A</h3><p>b</p><p>c</p></div></div>"
CONSENT = (
    "<div style='position: fixed; inset: 0; background: #000; z-index: 9'>"
    "<p>We use cookies.</p><button>Accept</button></div>"
)
DESIGNS = {
    "plain": (
        TEXT,
        {"columns": 1, "sidebar": "none", "dark": False, "font": "serif", "background": "#ffffff"},
    ),
    "float": (
        f"<div style='float: right; width: 250px'>{MENU}</div>{TEXT}",
        {"sidebar": "right", "columns": 2},
    ),
    "pinned": (
        f"<main style='margin-left: 260px'>{TEXT}</main><nav style='position: fixed; top: 0; left: 0;"
        f" width: 240px; height: 100%'>{MENU}</nav>",
        {"sidebar": "left", "fixed_header": False},
    ),
    "table": (
        f"<table><tr valign=top><td width=200>{MENU}<td>{TEXT}<td width=200>{MENU}</table>",
        {"columns": 3, "sidebar": "both", "table_rows": 0},
    ),
    "halves": (
        f"<div style='display: flex'><div>{TEXT}</div><div>{TEXT}</div></div>",
        {"columns": 2, "sidebar": "none"},
    ),
    "rows": (ROW * 8, {"columns": 1, "grid_columns": 0, "shown_pictures": 8, "gallery_pictures": 0}),
    "cards": (
        f"<div style='display: grid; grid-template-columns: repeat(4, 1fr)'>{CARD * 8}</div>",
        {"grid_columns": 4, "columns": 1, "top_picture": False},
    ),
    "gallery": (
        "<p>Our photos</p>" + "<a href=/><img src=/a.png width=200></a> " * 12,
        {"gallery_pictures": 12},
    ),
    "icons": (
        "<img src=/a.png width=16 height=16><img src=/a.png width=500 height=1>" * 9
        + f"<div hidden>{CARD * 8}</div><div style='position: absolute; left: -9999px'>{CARD}</div>{TEXT}",
        {"shown_pictures": 0, "gallery_pictures": 0, "picture_share": 0},
    ),
    "hero": (
        f"<img src=/gone.jpg alt=View width=1200 height=500>{TEXT}",
        {"top_picture": True, "dark": False},
    ),
    "lazy": (
        f"<img data-src=/a.png><section style='opacity: 0'>{TEXT}</section>",
        {"top_picture": True, "font": "serif"},
    ),
    "consent": (TEXT + CONSENT, {"dark": False}),
    "popup": (
        f"{TEXT}<div style='position: fixed; inset: 0; background: #000b'><p>Join us!</div>",
        {"dark": False},
    ),
    "newsprint": (f"<div style='columns: 4'>{TEXT * 2}</div>", {"columns": 4, "sidebar": "none"}),
    "script": (f"{TEXT}<script>document.body.style.background = 'black'</script>", {"dark": False}),
    "modern": (
        "<style>body { background: oklch(0.2 0.09 265); color: white; font-family: Brand, sans-serif }</style>"
        f"<header style='position: sticky; top: 0; height: 60px'>Brand</header>{TEXT}",
        {"dark": True, "font": "sans", "fixed_header": True, "colours": "blue"},
    ),
    "data": (
        "<table><tr><th>A<th>B<th>C" + "<tr><td>one<td>two<td>three" * 40 + "</table>",
        {"table_rows": 41, "table_columns": 3},
    ),
    "endless": (f"{TEXT}<div style='height: 8000000px'></div>", {"columns": 1}),
    "refresh": (
        f"<meta http-equiv=refresh content='30; url=/x'><iframe src=file:///etc/hosts></iframe>{TEXT}",
        {"dark": False},
    ),
}


@pytest.fixture(scope="module")
def _drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("designs")
    files = [archive(folder / "light.warc", site(LIGHT), origin="https://light.example")]
    files.append(archive(folder / "dark.warc", site(DARK), origin="https://dark.example"))
    files.append(archive(folder / "bare.warc", {"/": story(1, "/lost.css")}, origin="https://bare.example"))
    for name, (body, _) in DESIGNS.items():
        pages = {"/": f"<!doctype html><title>{name}</title><body>{body}", "/a.png": css(png())}
        pages["/a.png"][1]["Content-Type"] = "image/png"
        files.append(archive(folder / f"{name}.warc", pages, origin=f"https://{name}.example"))
    with Database(folder / "drawn.db") as db:
        db.ingest(*files, look=True, workers=1)
    return db.path


@pytest.fixture
def drawn(db, _drawn):
    shutil.copy(_drawn, db.path)
    return db


def found(db, words):
    return [hit.site.removesuffix(".example") for hit in db.search(words).pages]


@together
@pytest.mark.parametrize("name", DESIGNS)
def test_a_page_has_the_traits_that_a_visitor_would_name(drawn, name):
    (row,), expected = drawn.rows(site=f"{name}.example"), DESIGNS[name][1]
    assert {trait: row[trait] for trait in expected} == expected and row["look"] == "drawn"


@together
def test_other_pages_inherit_the_frame_and_a_page_without_its_styles_has_no_traits(drawn):
    columns = "look, sidebar, dark, screens NOT NULL"
    inherited = sql(drawn, f"SELECT {columns}, count(*) FROM pages WHERE site = 'dark.example' GROUP BY 1")
    assert inherited == [("drawn", "right", 1, 1, 2), ("inherited", "right", 1, 0, 5)]
    (bare,) = drawn.rows(site="bare.example")
    assert (bare["look"], bare["dark"], bare["columns"]) == ("unstyled", None, None)
    assert "lost.css: not in the archive" in bare["look_detail"] and drawn.screenshot(bare["url"]).unstyled


@together
def test_a_search_ranks_what_was_seen_above_what_was_inherited_or_guessed(drawn):
    hits = drawn.search("dark with a sidebar on the right").pages
    assert {hit.site for hit in hits} == {"dark.example"}
    assert ["as its template" in hit.why for hit in hits] == [False] * 2 + [True] * 5
    assert set(found(drawn, "sidebar on the left")) == {"light", "pinned", "table"}
    assert not {"bare", "dark", "modern"} & set(found(drawn, "not dark") + found(drawn, "light background"))
    for words, first in {
        "photo gallery": "gallery",
        "four cards across": "cards",
        "three columns": "table",
        "big table": "data",
        "blue background and a sticky header": "modern",
        "long scrolling page": "endless",
    }.items():
        assert found(drawn, words)[0] == first
    assert "icons" in found(drawn, "no images and serif") and "icons" not in found(drawn, "gallery")
    assert drawn.search("dark", sites=True).sites[0].site in ("dark.example", "modern.example")
    assert len(sql(drawn, drawn.search("dark background").sql)) == 8


@together
def test_a_page_or_a_screenshot_finds_those_that_look_like_it(drawn, run, tmp_path):
    from PIL import Image

    assert drawn.similar("https://dark.example/", by="look")[0].site == "dark.example"
    assert run("screenshot", "https://cards.example/", "cards.webp").status == 0
    Image.open(tmp_path / "cards.webp").resize((1440, 900)).save(tmp_path / "Shot.PNG")
    assert run("similar", "Shot.PNG", "--json").rows[0]["site"] == "cards.example"
    (tmp_path / "text.png").write_text("no picture")
    assert "not a PNG, JPEG or WebP" in run("similar", "text.png").err
    with pytest.raises(PageshapeError, match="is not known"):
        drawn.similar("https://bare.example/", by="look")
    boxes = run("screenshot", "https://dark.example/", "--boxes", "--json").rows
    assert {(box["kind"], box["colour"]) for box in boxes} >= {("link", "#bb0000"), ("heading", "#eeeeee")}


@together
def test_the_screens_show_screenshots_and_say_whose_they_are(drawn, run, tmp_path):
    from PIL import Image

    web = TestClient(make_app(drawn, read_only=True), base_url="http://127.0.0.1")
    (url,) = sql(drawn, "SELECT url FROM pages WHERE look = 'inherited' LIMIT 1")[0]
    assert "from its template" in web.get("/page", params={"url": url}).text
    assert "stylesheets missing" in web.get("/page?url=https://bare.example/").text
    picture = web.get(web.get("/api/page?url=https://hero.example/").json()["look"]["screenshot"]).content
    assert (
        Image.open(io.BytesIO(picture)).width == 512
        and web.get(f"/screenshots/{10**30}.webp").status_code == 404
    )
    assert web.post("/api/similar", content=picture).json()[0]["site"] == "hero.example"
    assert "hero.example" in web.post("/alike", content=picture).text
    assert web.post("/api/similar", content=picture[:200]).status_code == 400
    assert run("report").status == 0 and "data:image/webp;base64" in (tmp_path / "report.html").read_text()


@together
def test_a_deleted_page_leaves_no_picture_and_no_path(drawn):
    (url,) = sql(
        drawn, "SELECT url FROM pages WHERE site = 'dark.example' AND look = 'drawn' AND NOT is_entry"
    )[0]
    picture = drawn.screenshot(url).webp
    drawn.delete(url)
    assert not sql(drawn, "SELECT 1 FROM look_data WHERE screenshot = ?", picture)
    inherited = [one.url for one in drawn.export(site="dark.example")][-1]
    assert drawn.screenshot(inherited).url == "https://dark.example/"
    drawn.delete(site="dark.example")
    assert b"dark.warc" not in drawn.path.read_bytes() and b"dark.example" not in drawn.path.read_bytes()


@needs_shared
def test_a_sample_of_real_pages_agrees_with_its_labels(db):
    """A floor against regressions. `make bench ONLY=looks.styled` measures them all."""
    sample = dict(list(measured.labels().items())[::8])
    db.ingest(*(CORPUS / "styled" / page["file"] for page in sample.values()), look=True, workers=1)
    assert statistics.mean(measured.agreement(db, sample).values()) >= 0.88
