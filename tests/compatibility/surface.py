"""What programs can depend on: flags, JSON keys, views, routes and Python signatures.

Only names that every release has are used here, so the same code describes an old release and today's.
"""

import dataclasses
import inspect
import json
import sqlite3
from contextlib import closing

import click
from click.testing import CliRunner

import pageshape
from pageshape import records
from pageshape.cli import cli
from pageshape.web.server import make_app

PAGE, OTHER = "https://shop.example/products/slate-mug", "https://forum.example/"
LISTINGS = [
    ["alerts", "list"],
    ["categories"],
    ["classify", PAGE],
    ["compare", PAGE, OTHER],
    ["drift"],
    ["drift", "--trends"],
    ["export"],
    ["search", "forum"],
    ["search", "forum", "--sites"],
    ["seeds", "list"],
    ["similar", PAGE],
    ["site", "shop.example"],
    ["status"],
    ["suggest"],
    ["templates"],
]
# Their keys are data, such as the names of categories or tags.
MAPPINGS = ("categories", "states", "tags", "before", "after")


def commands(group=cli, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def flags():
    for name, command in commands():
        arguments = [one for one in command.params if isinstance(one, click.Argument)]
        yield f"{name}: arguments {[(one.nargs, one.required) for one in arguments]}"
        yield f"{name}: arguments {[(one.nargs, one.required or one.nargs == 1) for one in arguments]}"
        for option in (one for one in command.params if isinstance(one, click.Option)):
            for flag in (*option.opts, *option.secondary_opts):
                yield f"{name} {flag}: values {0 if option.is_flag else option.nargs}, repeats {option.multiple}"
                yield from (f"{name} {flag} {choice}" for choice in getattr(option.type, "choices", ()))


def _keys(value, path):
    if isinstance(value, list):
        for one in value:
            yield from _keys(one, path)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if not (key in MAPPINGS and isinstance(inner, dict)):
                yield from _keys(inner, f"{path}.{key}")


def json_keys(path):
    for arguments in LISTINGS:
        ran = CliRunner().invoke(cli, [*arguments, "--json", "--db", str(path)], catch_exceptions=False)
        yield from _keys(json.loads(ran.stdout), " ".join(word for word in arguments if "://" not in word))


def views(path):
    with closing(sqlite3.connect(path)) as db:
        for (view,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall():
            yield from (f"{view}[{row[0]}] {row[1]}" for row in db.execute(f"PRAGMA table_info({view})"))


def routes(path):
    from fastapi.testclient import TestClient

    with pageshape.Database(path) as db:
        app = make_app(db)
        described = app.openapi()
        for route, methods in described["paths"].items():
            for method, operation in methods.items():
                yield f"{method} {route}"
                yield from (f"{method} {route} {one['name']}" for one in operation.get("parameters", ()))
        for name, schema in described["components"]["schemas"].items():
            yield from (f"schema {name}.{key}" for key in schema.get("properties", ()))
        web = TestClient(app, base_url="http://127.0.0.1")
        screens = "/ /similar /page /sites /site /categories /category /drift /teach /crawl /static/style.css"
        wanted = {"url": PAGE, "name": "forum"}
        for route in screens.split():
            query = wanted | {"name": "shop.example"} if route == "/site" else wanted
            yield f"get {route} {web.get(route, params=query).status_code}"
        yield from (
            f"post {route} {web.post(route).status_code}" for route in ("/learn", "/forget", "/accept")
        )
        gauges = web.get("/metrics").text.splitlines()
        yield from (line for line in gauges if line.startswith("# TYPE"))


def _parameters(name, function):
    yield name
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        default = "" if one.default is one.empty or callable(one.default) else f" = {one.default!r}"
        if one.kind is one.VAR_KEYWORD:
            yield f"{name}(**)"
        elif one.kind is one.KEYWORD_ONLY:
            yield f"{name}(*, {one.name}{default})"
        else:
            yield f"{name}({place}: {'*' if one.kind is one.VAR_POSITIONAL else one.name}{default})"
            if default:  # what may be left out may also be given
                yield f"{name}({place}: {one.name})"


def signatures():
    for name in pageshape.__all__:
        thing = getattr(pageshape, name)
        if inspect.isclass(thing) and issubclass(thing, Exception):
            yield from (f"{name} is {base.__name__}" for base in thing.__mro__)
            continue
        yield from _parameters(name, thing)
        for member, value in vars(thing).items():
            if not member.startswith("_") and inspect.isfunction(value):
                yield from _parameters(f"{name}.{member}", value)
    for name, record in vars(records).items():
        if dataclasses.is_dataclass(record):
            yield from _parameters(f"records.{name}", record)
    page = pageshape.extract(b"<title>Tea</title><p>Some words.")
    yield from (
        f"extract().{name} = {getattr(page, name)}" for name in ("state", "detail", "title", "truncated")
    )


def describe(path):
    """`path` is a copy of the format 1 database."""
    parts = {
        "flags": flags(),
        "json": json_keys(path),
        "views": views(path),
        "routes": routes(path),
        "python": signatures(),
    }
    return {name: sorted(set(lines)) for name, lines in parts.items()}
