"""Gitea (MIT), a code forge, from conda-forge."""

from __future__ import annotations

import base64
import getpass
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from scripts.generated import bodies, serving
from scripts.generated.cache import Page
from scripts.generated.filler import Filler

LOCALES = {"en": "en-US", "pt": "pt-BR", "zh": "zh-CN"}
PASSWORD = "not-a-secret"
MARKUP = replace(bodies.MARKDOWN, wiki_link="[{text}]({text})")
CONFIG = """
APP_NAME = {name}
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = {host}
HTTP_PORT = {port}
ROOT_URL = http://{host}:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
"""


def pages(folder: Path) -> Iterator[Page]:
    gitea = serving.conda_install(folder, "gitea=1.25.5") / "gitea"
    for language, locale in LOCALES.items():
        filler = Filler(f"gitea-{language}", language)
        home, port = serving.emptied(folder / language), serving.free_port()
        config = CONFIG.format(name=filler.firm, user=getpass.getuser(), host=serving.LOOPBACK, port=port)
        command = (gitea, "--work-path", home, "--config", serving.write(home / "app.ini", config))
        users = [filler.slug(2) for _ in range(4)]
        serving.run(*command, "migrate")
        for user in users:
            account = (f"--username={user}", f"--email={user}@mail.example", f"--password={PASSWORD}")
            serving.run(*command, "admin", "user", "create", *account, "--must-change-password=false")
        with serving.server(*command, "web", port=port, cwd=home):
            yield from _site(serving.Visitor(f"gitea-{language}", port, locale), filler, users)


def _site(visitor: serving.Visitor, filler: Filler, users: list[str]) -> Iterator[Page]:
    def call(user: str, path: str, method: str = "POST", **fields: str) -> None:
        url = f"{visitor.origin}/api/v1/{path}"
        visitor.session.request(method, url, json=fields, auth=(user, PASSWORD)).raise_for_status()

    for user in users:
        details = {"description": filler.sentence(), "location": filler.fake.city(), "website": filler.link()}
        call(user, "user/settings", "PATCH", full_name=filler.name(), **details)
        for _ in range(filler.rng.randint(0, 4)):
            call(user, "user/repos", name=filler.slug(2), description=filler.sentence())
    name, titles = filler.slug(2), filler.tags(4)
    repository = f"{users[0]}/{name}"
    call(users[0], "user/repos", name=name)
    for title in titles:
        text = base64.b64encode(bodies.wiki_page(filler, MARKUP, titles).encode()).decode()
        call(users[0], f"repos/{repository}/wiki/new", title=title, content_base64=text)
    for module in ("bodies.py", "serving.py", "filler.toml"):
        code = base64.b64encode(Path(bodies.__file__).with_name(module).read_bytes()).decode()
        call(users[0], f"repos/{repository}/contents/{module}", content=code, message=filler.title())
    for _ in range(9):
        call(
            filler.rng.choice(users),
            f"repos/{repository}/issues",
            title=filler.title(),
            body=filler.paragraph(),
        )
    for number in (1, 2, 3):
        for _ in range(2 * number):
            call(
                filler.rng.choice(users),
                f"repos/{repository}/issues/{number}/comments",
                body=filler.paragraph(),
            )
    visitor.session.cookies.clear()
    yield from visitor.pages("profile", "user", [f"/{user}" for user in users])
    yield from visitor.pages("wiki", "wiki", [f"/{repository}/wiki/{title}" for title in titles])
    yield from visitor.pages("forum", "issue", [f"/{repository}/issues/{number}" for number in (1, 2, 3)])
    yield from visitor.pages("listing", "list", [f"/{repository}/issues", "/explore/repos", "/explore/users"])
    log = f"/{repository}/commits/branch/main"
    views = ("src/branch/main/serving.py", "blame/branch/main/bodies.py", "activity", "graph")
    commits = visitor.links(log, r"/commit/\w+$")[:2]
    yield from visitor.pages("other", "code", [log, *commits, *(f"/{repository}/{view}" for view in views)])
    yield from visitor.pages("login", "sign in", ["/user/login"])
    yield from visitor.pages("registration", "sign up", ["/user/sign_up"])
    yield from visitor.pages("homepage", "home", ["/"])
