"""A small site whose look is decided by its stylesheet, and pictures for it."""

import io

from tests.samples import record, spelled, sql

LIGHT = """body { margin: 0; font: 16px Arial, sans-serif; background: #fff; color: #222 } a { color: #b00 }
.frame { display: flex } nav { flex: 0 0 240px } nav a { display: block; padding: 12px } main { flex: 1 }"""
DARK = LIGHT + "body { background: #111; color: #eee } .frame { flex-direction: row-reverse }"


def css(rules, **headers):
    return 200, {"Content-Type": "text/css", **headers}, rules


def png(colour="red", size=(600, 400)):
    from PIL import Image

    Image.new("RGB", size, colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def story(number, sheet="/site.css", edition=0, body="", stories=6):
    menu = "".join(f'<a href="/story/{n}">Story {spelled(n)}</a>' for n in range(stories))
    text = "".join(
        f"<p>{f'About {spelled(1000 * edition + 20 * number + n)} and more. ' * 14}</p>" for n in range(9)
    )
    return (
        f'<!doctype html><title>Story {spelled(number)}</title><link rel="stylesheet" href="{sheet}">'
        f"<div class=frame><nav>{menu}</nav><main><h1>On {spelled(number)}</h1>{body}{text}</main></div>"
    )


def site(rules=LIGHT, sheet="/site.css", stories=6, **options):
    pages = {f"/story/{n}": story(n, sheet, stories=stories, **options) for n in range(stories)}
    return {"/": story(99, sheet, stories=stories, **options), **pages, sheet: css(rules)}


def archive(path, files, day=1, origin="https://news.example"):
    records = [
        record(origin + name, one[2], day, http=f"Content-Type: {one[1]['Content-Type']}")
        if isinstance(one, tuple)
        else record(origin + name, one, day)
        for name, one in files.items()
    ]
    path.write_bytes(b"".join(records))
    return path


def frames(db):
    """How many pages have each kind of look and frame."""
    rows = sql(db, "SELECT look, sidebar, dark, count(*) FROM pages WHERE state = 'ok' GROUP BY 1, 2, 3")
    return {row[:3]: row[3] for row in rows}
