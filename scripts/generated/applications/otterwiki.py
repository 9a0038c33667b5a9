"""An Otter Wiki (MIT), from PyPI."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from scripts.generated import bodies, serving
from scripts.generated.cache import Page
from scripts.generated.filler import Filler


def pages(folder: Path) -> Iterator[Page]:
    programs = serving.pip_install(folder, "otterwiki==2.26.1")
    for language in ("en", "it"):
        yield from _site(
            programs, serving.emptied(folder / language), Filler(f"otterwiki-{language}", language)
        )


def _site(programs: Path, home: Path, filler: Filler) -> Iterator[Page]:
    repository, titles = home / "pages", filler.tags(14)
    git = ("git", "-C", repository, "-c", f"user.name={filler.owner}", "-c", "user.email=owner@mail.example")
    serving.run("git", "init", repository)
    fixed = bodies.fixed_pages(filler, bodies.MARKDOWN)[:3]
    texts = {title: f"# {title}\n\n{bodies.wiki_page(filler, bodies.MARKDOWN, titles)}" for title in titles}
    texts |= {page.slug: f"# {page.title}\n\n{page.body}" for page in fixed}
    for name, text in texts.items():
        serving.write(repository / f"{name}.md", text)
        serving.run(*git, "add", ".")
        serving.run(*git, "commit", "-m", filler.title())
    settings = (
        f"REPOSITORY = {str(repository)!r}\nSITE_NAME = {filler.title(2)!r}\nSECRET_KEY = 'not-a-secret' * 3"
    )
    env = {"OTTERWIKI_SETTINGS": str(serving.write(home / "settings.cfg", settings))}
    port = serving.free_port()
    command = (
        programs / "flask",
        "--app",
        "otterwiki.server",
        "run",
        "-h",
        serving.LOOPBACK,
        "-p",
        str(port),
    )
    with serving.server(*command, port=port, cwd=home, env=env):
        visitor = serving.Visitor(f"otterwiki-{filler.language}", port)
        yield from visitor.pages("wiki", "view", [f"/{title.capitalize()}" for title in titles[:6]])
        for page in fixed:
            yield from visitor.pages(page.label, "view", [f"/{page.slug}"])
        yield from visitor.pages("listing", "list", ["/-/index", "/-/changelog"])
        views = [f"/{titles[0].capitalize()}/{view}" for view in ("history", "blame", "source")]
        commits = visitor.links("/-/changelog", "/-/commit/")[:2]
        yield from visitor.pages("other", "tool", views + commits)
        yield from visitor.pages("search", "search", [f"/-/search/{titles[0]}"])
        yield from visitor.pages("login", "login", ["/-/login"])
        yield from visitor.pages("registration", "register", ["/-/register"])
