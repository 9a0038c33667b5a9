import gzip
import io
import json
import zipfile

import pytest

from pageshape.errors import InputError
from pageshape.readers.seeds import read_seeds

WANTED = ["https://a.example/?x=1&y=2", "https://b.example/"]
A, B = "https://a.example/?x=1&amp;y=2", WANTED[1]
SITEMAP = f"""<?xml version="1.0" encoding="UTF-16"?><?xml-stylesheet href="https://stranger.example/a.xsl"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="http://stranger.example/image">
<url><loc>{A}</loc><image:image><image:loc>https://stranger.example/a.jpg</image:loc></image:image></url>
<url><loc><![CDATA[{B}]]></loc></url></urlset>"""


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, text in members.items():
            package.writestr(name, text)
    return data.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        SITEMAP.encode("utf-16"),
        gzip.compress(SITEMAP.encode()),
        f'<sitemapindex xmlns="http://stranger.example/"><sitemap><loc>{A}</loc></sitemap><sitemap><loc>{B}</loc>',
        f'<feed xmlns="http://stranger.example/"><entry><link href="{A}"/></entry><entry><link href="{B}"/></entry>',
        f'<!DOCTYPE NETSCAPE-Bookmark-file-1><A HREF="{A}" ICON_URI="https://stranger.example/i">A</A><A HREF="{B}">',
        f'<!DOCTYPE html PUBLIC "" "http://stranger.example/dtd"><script src="https://stranger.example/"></script>{A}<p>{B}',
        f'<opml xmlns="http://stranger.example/"><body><outline htmlUrl="{A}"/><outline xmlUrl="{B}"/></body></opml>',
        json.dumps({"$schema": "https://stranger.example/", "sites": WANTED})
        .replace("/", "\\/")
        .replace("&", "\\u0026"),
        "\n".join(json.dumps({"uri": url, "iconUri": "https://stranger.example/i"}) for url in WANTED),
        zipped(**{"top.csv": f'1,"{WANTED[0]}"\r\n2,{B}\r\n', "__MACOSX/._top.csv": "junk"}),
        f"<{WANTED[0]}>\n<{B}>",
    ],
    ids=range(11),
)
def test_a_file_gives_the_pages_that_it_lists_and_no_strangers(tmp_path, data):
    (path := tmp_path / "seeds").write_bytes(data.encode() if isinstance(data, str) else data)
    assert read_seeds(path) == WANTED


def test_a_zip_of_several_files_is_refused(tmp_path):
    (path := tmp_path / "seeds.zip").write_bytes(zipped(a="a.example", b="b.example"))
    with pytest.raises(InputError, match="not of one list"):
        read_seeds(path)


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"Sites\n{form.format(B)}"
            for form in ("- **{}**", "see `{}`", "[Shop|{}]", "<{}|the shop>", "[{}]")
        ),
        json.dumps({"start_urls": [B], "exclude": [f"{B}admin"]}),
        f"sep=;\nName;Web address\nShop;{B}",
    ],
)
def test_markup_around_a_url_is_no_part_of_it(tmp_path, text):
    (path := tmp_path / "seeds.txt").write_text(text)
    assert read_seeds(path) == [B]


@pytest.mark.parametrize("password", ["12/hunter2", "2024#hunter2", "two hunter2"])
def test_a_password_that_breaks_its_url_makes_no_seed_and_is_not_shown(run, db, tmp_path, password):
    (path := tmp_path / "seeds.txt").write_text(f"{B}\nhttp://ann:{password}@a.example/")
    ran = run("seeds", "add", "--seeds", path)
    assert "line 2" in ran.err and "hunter2" not in ran.err and [seed.url for seed in db.seeds()] == [B]
