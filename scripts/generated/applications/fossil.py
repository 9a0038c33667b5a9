"""Fossil (BSD-2-Clause) in its built-in skins. Installs Debian's package with apt-get."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from scripts.generated import bodies, serving
from scripts.generated.cache import Page
from scripts.generated.filler import Filler

SKINS = ("default", "ardoise", "blitz", "xekri", "plain_gray")
MARKUP = replace(bodies.MARKDOWN, wiki_link="[{text}](wiki?name={text})")


def pages(folder: Path) -> Iterator[Page]:
    serving.apt_install("fossil")
    for skin in SKINS:
        yield from _site(serving.emptied(folder / skin), skin, Filler(f"fossil-{skin}"))


def _site(home: Path, skin: str, filler: Filler) -> Iterator[Page]:
    env = {"FOSSIL_HOME": str(home), "USER": filler.username()}
    serving.run("fossil", "init", "--project-name", filler.title(2), "site.fossil", cwd=home, env=env)
    titles = [tag.capitalize() for tag in filler.tags(16)]
    for title in titles:
        text = bodies.wiki_page(filler, MARKUP, titles)
        serving.run(
            "fossil",
            "wiki",
            "create",
            title,
            "-M",
            "markdown",
            "-R",
            "site.fossil",
            cwd=home,
            env=env,
            stdin=text,
        )
    port = serving.free_port()
    options = ("--localhost", "--nojail", "--port", str(port), "--skin", skin)
    with serving.server("fossil", "server", *options, "site.fossil", port=port, cwd=home, env=env):
        visitor = serving.Visitor(f"fossil-{skin}", port)
        yield from visitor.pages("wiki", "wiki", [f"/wiki?name={title}" for title in titles[:3]])
        yield from visitor.pages("listing", "list", ["/timeline", "/wcontent"])
        views = ("stat", "reports?view=byuser", f"whistory?name={titles[0]}", f"wdiff?name={titles[0]}")
        yield from visitor.pages("other", "tool", [f"/{view}" for view in views])
        yield from visitor.pages("login", "login", ["/login"])
