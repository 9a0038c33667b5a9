"""Gitit (GPL-2.0-or-later), a wiki kept in git. Installs Debian's package with apt-get."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from scripts.generated import bodies, serving
from scripts.generated.cache import Page
from scripts.generated.filler import Filler

MARKUP = replace(bodies.MARKDOWN, wiki_link="[{text}]()")


def pages(folder: Path) -> Iterator[Page]:
    serving.apt_install("gitit")
    for language in ("en", "pt"):
        yield from _site(serving.emptied(folder / language), Filler(f"gitit-{language}", language))


def _site(home: Path, filler: Filler) -> Iterator[Page]:
    repository, titles = home / "wikidata", [tag.capitalize() for tag in filler.tags(12)]
    git = ("git", "-C", repository, "-c", f"user.name={filler.owner}", "-c", "user.email=owner@mail.example")
    serving.run("git", "init", repository)
    fixed = bodies.fixed_pages(filler, MARKUP)[:3]
    texts = {title: bodies.wiki_page(filler, MARKUP, titles) for title in titles}
    for name, text in (texts | {page.title: page.body for page in fixed}).items():
        serving.write(repository / f"{name}.page", text)
        serving.run(*git, "add", ".")
        serving.run(*git, "commit", "-m", filler.title())
    port = serving.free_port()
    serving.write(
        home / "gitit.conf", f"address: {serving.LOOPBACK}\nport: {port}\nwiki-title: {filler.title(2)}\n"
    )
    with serving.server("gitit", "-f", "gitit.conf", port=port, cwd=home, env={"LC_ALL": "C.UTF-8"}):
        visitor = serving.Visitor(f"gitit-{filler.language}", port)
        yield from visitor.pages("wiki", "showPage", [f"/{title}" for title in titles[:6]])
        for page in fixed:
            yield from visitor.pages(page.label, "showPage", [f"/{page.title}"])
        yield from visitor.pages("listing", "list", ["/_index", "/_activity"])
        yield from visitor.pages("other", "showPageHistory", [f"/_history/{titles[0]}"])
        yield from visitor.pages("search", "searchResults", [f"/_search?patterns={titles[0]}"])
        yield from visitor.pages("login", "loginUserForm", ["/_login"])
        yield from visitor.pages("registration", "registerUserForm", ["/_register"])
