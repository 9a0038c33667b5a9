"""MediaWiki (GPL-2.0-or-later) in six skins. Installs Debian's packages with apt-get."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from scripts.generated import bodies, serving
from scripts.generated.cache import Page
from scripts.generated.filler import Filler

ROOT = Path("/usr/share/mediawiki")
SKINS = {
    "vector": "en",
    "vector-2022": "fr",
    "monobook": "de",
    "timeless": "ru",
    "minerva": "ja",
    "greystuff": "es",
}
MARKUP = bodies.Markup("== {} ==", "* {}", "[{url} {text}]", "[[{text}]]")
SETTINGS = """
$wgDefaultSkin = '{skin}';
$wgArticlePath = '{article_path}';
$wgUploadDirectory = '{home}/images';
$wgCacheDirectory = '{home}/cache';
$wgPingback = false;
$wgJobRunRate = 0;
"""
REVISION = """<page><title>{}</title><revision><timestamp>{:%Y-%m-%dT%H:%M:%SZ}</timestamp>
<contributor><username>{}</username></contributor><comment>{}</comment><text>{}</text></revision></page>"""


def pages(folder: Path) -> Iterator[Page]:
    serving.apt_install("php-cgi", "php-sqlite3", "lighttpd", "mediawiki", "mediawiki-skin-greystuff")
    for skin, language in SKINS.items():
        yield from _site(serving.emptied(folder / skin), skin, Filler(f"mediawiki-{skin}", language))


def _text(filler: Filler, titles: list[str], categories: list[str]) -> str:
    rows = "".join(f"|-\n! {tag}\n| {filler.title(3)}\n" for tag in filler.tags(filler.rng.randint(3, 8)))
    infobox = filler.rng.choice(["", f'{{| class="wikitable infobox"\n{rows}|}}\n'])
    return (
        f"{infobox}{bodies.wiki_page(filler, MARKUP, titles)}\n[[Category:{filler.rng.choice(categories)}]]"
    )


def _site(home: Path, skin: str, filler: Filler) -> Iterator[Page]:
    port = serving.free_port()
    visitor = serving.Visitor(f"mediawiki-{skin}", port)
    settings = home / "LocalSettings.php"
    env = {"MW_CONFIG_FILE": str(settings)}
    prefix = filler.rng.choice(["/wiki/", "/index.php/", "/index.php?title="])

    def maintain(script: str, *arguments: str, stdin: str = "") -> None:
        serving.run(*serving.PHP, ROOT / "maintenance" / script, *arguments, env=env, stdin=stdin)

    maintain(
        "install.php",
        *(
            "--dbtype=sqlite",
            f"--dbpath={home}",
            f"--confpath={home}",
            "--scriptpath=",
            "--pass=not-a-secret",
        ),
        *(f"--server={visitor.origin}", f"--lang={filler.language}", filler.tag().capitalize(), "Admin"),
    )
    with settings.open("a") as file:
        file.write(SETTINGS.format(skin=skin, home=home, article_path=prefix + "$1"))

    titles, categories = [tag.capitalize() for tag in filler.tags(40)], filler.tags(2)
    texts = {title: _text(filler, titles, categories) for title in titles[:30]}
    texts |= {f"Category:{name}": filler.sentence() for name in categories}
    fixed = bodies.fixed_pages(filler, MARKUP)[:3]
    texts |= {f"Project:{page.title}": page.body for page in fixed}
    edits = [(titles[0], _text(filler, titles, categories)) for _ in range(filler.rng.randint(2, 9))]
    revisions = [
        REVISION.format(escape(title), filler.date(), filler.username(), filler.title(), escape(text))
        for title, text in (*texts.items(), *edits)
    ]
    maintain("importDump.php", stdin=f'<mediawiki version="0.11">{"".join(revisions)}</mediawiki>')
    maintain("runJobs.php")

    routes = [
        ("wiki", "view", titles[:7]),
        ("listing", "category", [f"Category:{categories[0]}"]),
        ("listing", "special list", ["Special:AllPages", "Special:LongPages"]),
        ("other", "special tool", ["Special:Statistics", "Special:Version"]),
        ("login", "Special:UserLogin", ["Special:UserLogin"]),
        ("registration", "Special:CreateAccount", ["Special:CreateAccount"]),
        *((page.label, "project page", [f"Project:{page.title}"]) for page in fixed),
    ]
    with serving.server(
        *serving.PHP, "-S", f"{serving.LOOPBACK}:{port}", "-t", ROOT, port=port, cwd=home, env=env
    ):
        for label, route, names in routes:
            yield from visitor.pages(label, route, [prefix + name.replace(" ", "_") for name in names])
        yield from visitor.pages("search", "Special:Search", [f"/index.php?search={titles[1]}&fulltext=1"])
        views = ("diff=cur&oldid=prev", "action=history", "action=info")
        yield from visitor.pages(
            "other", "action", [f"/index.php?title={titles[0]}&{view}" for view in views]
        )
