"""MoinMoin 1.9 (GPL-2.0-or-later), from PyPI. It needs Python 2.7, which micromamba installs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from scripts.generated import bodies, serving
from scripts.generated.cache import Page
from scripts.generated.filler import Filler

THEMES = {"modernized": "en", "modern": "de", "classic": "pt", "rightsidebar": "en"}
MARKUP = bodies.Markup("== {} ==", " * {}", "[[{url}|{text}]]", "[[{text}]]")
CONFIG = """# coding: utf-8
from MoinMoin.config import multiconfig
class Config(multiconfig.DefaultConfig):
    data_dir, data_underlay_dir = "data", None
    sitename = logo_string = u"{name}"
    page_front_page = u"{front}"
    theme_default, language_default = "{theme}", "{language}"
    surge_action_limits = None
"""
SERVE = """
import sys
from MoinMoin.web.serving import make_application
from wsgiref.simple_server import make_server
make_server(sys.argv[1], int(sys.argv[2]), make_application(shared=False)).serve_forever()
"""


def pages(folder: Path) -> Iterator[Page]:
    python = serving.conda_install(folder, "python=2.7", "pip") / "python"
    serving.run(python, "-m", "pip", "install", "--quiet", "moin==1.9.11")
    for theme, language in THEMES.items():
        yield from _site(
            python, serving.emptied(folder / theme), theme, Filler(f"moinmoin-{theme}", language)
        )


def _store(home: Path, title: str, text: str) -> None:
    """Write a page's first revision. Its folder's name has other characters than ASCII words in hex."""
    name = re.sub(r"\W+", lambda match: f"({match[0].encode().hex()})", title, flags=re.ASCII)
    serving.write(home / "data/pages" / name / "current", "00000001\n")
    serving.write(home / "data/pages" / name / "revisions/00000001", text + "\n")


def _site(python: Path, home: Path, theme: str, filler: Filler) -> Iterator[Page]:
    titles = [tag.capitalize() for tag in filler.tags(20)]
    fixed = bodies.fixed_pages(filler, MARKUP)[:3]
    for title in titles[:15]:
        contents = filler.rng.choice(["", "<<TableOfContents>>\n"])
        _store(home, title, f"= {title} =\n{contents}{bodies.wiki_page(filler, MARKUP, titles)}")
    for page in fixed:
        _store(home, page.title, page.body)
    serving.write(home / "data/plugin/__init__.py", "")
    serving.write(home / "data/edit-log", "")
    config = CONFIG.format(name=filler.title(2), front=titles[0], theme=theme, language=filler.language)
    serving.write(home / "wikiconfig.py", config)
    port = serving.free_port()
    with serving.server(
        python, serving.write(home / "serve.py", SERVE), serving.LOOPBACK, str(port), port=port, cwd=home
    ):
        visitor = serving.Visitor(f"moinmoin-{theme}", port, filler.language)
        yield from visitor.pages("wiki", "show", [f"/{title}" for title in titles[1:6]])
        for page in fixed:
            yield from visitor.pages(page.label, "show", [f"/{page.title}"])
        action = f"/{titles[0]}?action="
        yield from visitor.pages("other", "tool", [f"{action}info", f"{action}info&general=1"])
        yield from visitor.pages("login", "login", [f"{action}login"])
        yield from visitor.pages(
            "search", "fullsearch", [f"{action}fullsearch&context=180&value={titles[1]}&fullsearch=Text"]
        )
