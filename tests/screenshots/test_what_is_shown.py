"""Pages that wait for a script, or have something over them, drawn once for all these tests."""

import pytest

from pageshape import Database
from tests.samples import needs_browser, spelled, write_manifest

pytestmark = [pytest.mark.slow, needs_browser, pytest.mark.xdist_group("shown")]

LINES = [f"<p>{f'Words about {spelled(n)} go on. ' * 12}</p>" for n in range(14)]
TEXT = "".join(LINES)
PHOTO = '<svg xmlns="http://www.w3.org/2000/svg" width="1200" height="450" style="background: red"/>'
DOT = "<img width=1200 height=450 src='data:image/svg+xml,<svg xmlns=\"http://www.w3.org/2000/svg\"/>'"
BAR = "<div style='position: fixed; top: 0; width: 100%; height: 60px; background: tan'{}>{}</div>"
DARK = "<style>body { background: #111; color: #eee }</style>"
SHOWN, PICTURED = (
    {"look": "drawn", "has_text": True, "dark": False},
    {"top_picture": True, "shown_pictures": 1},
)
PAGES = {
    "cloak": (f"<div style='display: none'><div>{TEXT}</div></div>", SHOWN),
    "veil": (f"<div style='position: absolute; opacity: 0'>{TEXT}</div>", SHOWN),
    "fading": (TEXT.replace("<p>", "<p style='opacity: .001; transform: translateX(-3000px)'>"), SHOWN),
    "cover": (
        f"{TEXT}<div style='position: absolute; inset: 0; background: #000; pointer-events: none'>0%</div>",
        SHOWN,
    ),
    "pseudo": (
        f"<style>body::after {{ content: ''; position: fixed; inset: 0; z-index: 9; background: #000 }}</style>{TEXT}",
        SHOWN,
    ),
    "streamed": (
        f"<main><!--$?--><template id=B:0></template>Loading<!--/$--></main><div hidden id=S:0>{TEXT}</div>"
        '<script>$RC("B:0", "S:0")</script>',
        SHOWN,
    ),
    "names": (f"<form><input name=children><input id=style><img name=body></form>{TEXT}", SHOWN),
    "fallback": (f"<div id=app></div><noscript>{TEXT}</noscript>", SHOWN),
    "scroller": (f"<style>html, body {{ height: 100%; overflow: auto }}</style>{TEXT * 5}", SHOWN),
    "srcset": (f"<picture><source data-lazy-srcset='photo.svg 1200w'>{DOT}></picture>{TEXT}", PICTURED),
    "any-name": (f"{DOT} data-echo=photo.svg>{TEXT}", PICTURED),
    "noscript": (
        f"{DOT} data-id=7><noscript><img src=photo.svg width=1200 height=450></noscript>{TEXT}",
        PICTURED,
    ),
    "backdrop": (
        f"<div data-bg='url(photo.svg)' style='height: 450px; background-size: cover'></div>{TEXT}",
        PICTURED,
    ),
    "bakery": (
        BAR.format(" class=cookie-bar", "Our cookies are baked daily <a href=/>Order</a>") + TEXT,
        {"fixed_header": True},
    ),
    "consent": (
        BAR.format("", "Wir verwenden Cookies auf dieser Seite. <button>OK</button>") + TEXT,
        {"fixed_header": False},
    ),
    "evasteet": (
        BAR.format("", "Käytämme evästeitä tällä sivustolla. <button>Hyväksy</button>") + TEXT,
        {"fixed_header": False},
    ),
    "gliding": (
        f"<div style='height: 1000px'>{LINES[0]}</div>"
        f"<div style='transform: translateX(-100%); transition: transform 1s'>{TEXT * 3}</div>",
        {"look": "drawn"},
    ),
    "rtl": (
        f"<html dir=rtl><a href=#a style='position: absolute; left: -9999px'>x</a>"
        f"<div style='background: #111; color: #eee'>{TEXT * 4}</div>",
        {"dark": True},
    ),
    "grid": (
        f"{DARK}<div style='display: grid; align-content: end'>{TEXT * 12}</div>",
        SHOWN | {"dark": True},
    ),
    "invisible": (f"<div style='color: #fff'>{TEXT}</div>", {"look": "failed", "columns": None}),
    "away": (
        f"<h1>Hello</h1><div style='margin-left: -9999px; width: 900px'>{TEXT}</div>",
        {"look": "failed"},
    ),
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shown")
    (folder / "photo.svg").write_text(PHOTO)
    pages = [
        {"url": f"https://{name}.example/", "html": f"<!doctype html><title>A</title>{html}"}
        for name, (html, _) in PAGES.items()
    ]
    with Database(folder / "shown.db") as db:
        db.ingest(write_manifest(folder, pages), look=True, workers=1)
        return {
            row["site"].partition(".")[0]: row | {"has_text": (row["text_density"] or 0) > 0.1}
            for row in db.rows()
        }


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_drawn_as_a_visitor_sees_it_or_is_called_failed(rows, name):
    expected = PAGES[name][1]
    assert {trait: rows[name][trait] for trait in expected} == expected, rows[name]["look_detail"]


def test_a_picture_is_like_its_own_page_and_a_blank_or_noise_is_like_none(db, ingest, tmp_path):
    from PIL import Image

    ingest(
        [{"url": f"https://{name}.example/", "html": PAGES[name][0]} for name in ("cloak", "grid")], look=True
    )
    (tmp_path / "own.webp").write_bytes(db.screenshot("https://grid.example/").webp)
    found = [(hit.site, hit.near) for hit in db.similar(tmp_path / "own.webp")]
    assert found == [("grid.example", False), ("cloak.example", True)]
    for picture in (Image.new("L", (1280, 800), 255), Image.effect_noise((1280, 800), 100)):
        picture.save(tmp_path / "other.png")
        assert db.similar(tmp_path / "other.png") == []


def test_a_mirrored_stylesheet_is_found_with_or_without_www(db, tmp_path):
    (folder := tmp_path / "night.example.org").mkdir()
    (folder / "a.css").write_text("body { background: #111; color: #eee }")
    (folder / "index.html").write_text(
        f"<link rel=stylesheet href=https://www.night.example.org/a.css?v=1>{TEXT}"
    )
    db.ingest(folder, look=True, workers=1)
    assert db.search("dark").total == 1
