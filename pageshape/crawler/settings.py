"""What a crawl is allowed to do, from arguments or from a TOML file."""

from __future__ import annotations

import difflib
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictStr,
    TypeAdapter,
    ValidationError,
)

from pageshape.core import VERSION, urls
from pageshape.core.files import read_text
from pageshape.core.limits import DOWNLOAD_SECONDS
from pageshape.core.times import DAY, HOUR, parse_duration
from pageshape.crawler.scrapy import scrapy_options
from pageshape.errors import InputError, UsageError


def _seconds(value: object) -> object:
    if isinstance(value, timedelta):
        return value.total_seconds()
    return parse_duration(value) if isinstance(value, str) else value


def _seconds_to_keep(value: object) -> object:
    return parse_duration(str(value), deletes=True) if isinstance(value, str | int | float) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _path_as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("expected one line of text")
    return text


def _number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _address(text: str) -> str:
    found = re.fullmatch(r"(?:\S*:)?([0-9]{1,5})", text)
    if not found or int(found[1]) > 65535:
        raise ValueError(f"{text!r} is not a port, or a host and port such as 0.0.0.0:9377")
    return text


def _shard(text: str) -> str:
    found = re.fullmatch(r"\s*([0-9]{1,6})\s*(?:/|of)\s*([0-9]{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"{text!r} is not K/N with K from 1 to N, such as 2/4")
    return f"{int(found[1])}/{int(found[2])}"


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


def _place(text: str) -> str:
    urls.Place.parse(text)
    return text


def _in_title_case(headers: Mapping[str, str]) -> dict[str, str]:
    if misplaced := sorted(headers.keys() & set(NAMES)):
        raise ValueError(
            f"{misplaced[0]} is a setting and no header; in TOML, put it above the first [table]"
        )
    return {name.title(): value for name, value in headers.items()}


Delay = Annotated[float, Field(strict=True, ge=0, lt=1e9), BeforeValidator(_seconds)]
Duration = Annotated[float, Field(strict=True, gt=0, lt=1e9), BeforeValidator(_seconds)]
Count = Annotated[int, Field(strict=True, ge=1, lt=2**53)]
Text = Annotated[StrictStr, Field(pattern=r"\S"), AfterValidator(_printable), BeforeValidator(_path_as_text)]
Patterns = Annotated[Sequence[Annotated[StrictStr, AfterValidator(_compiles)]], BeforeValidator(_listed)]
HeaderName = Annotated[StrictStr, Field(pattern=r"^[A-Za-z0-9_!#$%&'*+.^`|~-]+$")]
Headers = Annotated[
    Mapping[HeaderName, Annotated[StrictStr, AfterValidator(_printable)]], AfterValidator(_in_title_case)
]


@dataclass(frozen=True, kw_only=True)
class CrawlSettings:
    """The keys of the TOML file and the keywords of `Database.crawl`. Times are in seconds."""

    seeds: Annotated[Sequence[StrictStr], BeforeValidator(_listed)] = field(default=(), repr=False)
    guest_seeds: Annotated[Sequence[StrictStr], BeforeValidator(_listed)] = ()
    forget_settings: StrictBool = False
    scope: Literal["host", "site", "web"] = "site"
    depth: Annotated[int, Field(strict=True, ge=0, lt=2**53)] | None = None
    include: Patterns = ()
    exclude: Patterns = ()
    sitemaps: StrictBool = True
    shard: Annotated[StrictStr, AfterValidator(_shard)] | None = None
    focus: Text | None = None
    template: Annotated[Text, BeforeValidator(_number_as_text)] | None = None
    max_pages: Count | None = None
    max_pages_per_host: Count | None = None
    max_redirects: Annotated[int, Field(strict=True, ge=0, le=1000)] = 10
    max_combinations: Count = 60
    max_files: Annotated[int, Field(strict=True, ge=0, lt=2**53)] = 3
    max_trail: Count = 200
    max_identical: Count = 3
    obey_nofollow: StrictBool = True
    session_ids: StrictBool = True
    probe_404: StrictBool = True
    cookies: StrictBool = True
    throttle: StrictBool = True
    delay: Delay = 1.0
    timeout: Duration = DOWNLOAD_SECONDS
    concurrency: Count = 64
    workers: Count | None = None
    cluster: Text | None = None
    refresh: StrictBool = False
    watch: StrictBool = False
    min_interval: Duration = HOUR
    max_interval: Duration = 30 * DAY
    keep_fetches: Annotated[int, Field(strict=True, ge=10, lt=2**53)] = 50
    keep_html: StrictBool = True
    retention: Annotated[Duration, BeforeValidator(_seconds_to_keep)] | None = None
    adapt: StrictBool = True
    render: StrictBool = False
    look: StrictBool = False
    warc: Text | None = None
    metrics: Annotated[StrictStr, AfterValidator(_address), BeforeValidator(_number_as_text)] | None = None
    allow_private: StrictBool = False
    trust_seeds: StrictBool = True
    user_agent: Text = f"pageshape/{VERSION} (page layout crawler)"
    proxy: Text | None = field(default=None, repr=False)
    headers: Headers = field(default_factory=dict, repr=False)
    site_headers: Mapping[Annotated[StrictStr, AfterValidator(_place)], Headers] = field(
        default_factory=dict, repr=False
    )
    scrapy: Mapping[str, Any] = field(default_factory=dict, repr=False)
    given: frozenset[str] = frozenset()  # no setting: the names of those that are not there by default

    @property
    def takes_all_seeds(self) -> bool:
        return self.watch or not (self.seeds or self.guest_seeds)

    def scrapy_number(self, name: str, default: float = 0) -> float:
        return float(self.scrapy.get(name, default))


NAMES = [one.name for one in fields(CrawlSettings) if one.name != "given"]
_SECRET = ("seeds", "proxy", "headers", "site_headers", "scrapy")  # an error never quotes their values


def make_settings(values: Mapping[str, Any]) -> CrawlSettings:
    """Check every value. None means the default."""
    given = {name: value for name, value in _by_field(values).items() if value is not None}
    if isinstance(given.get("scrapy"), Mapping):
        given = scrapy_options.as_our_settings(given["scrapy"]) | given
        theirs, ours = given["scrapy"].get("DEFAULT_REQUEST_HEADERS"), given.get("headers", {})
        if theirs and isinstance(ours, Mapping):
            given["headers"] = {
                **{name: value for name, value in theirs.items() if value is not None},
                **ours,
            }
    try:
        settings = TypeAdapter(CrawlSettings).validate_python(given | {"given": frozenset(given)})
    except ValidationError as error:
        raise UsageError(_explain(error)) from None
    if settings.focus and settings.template:
        raise UsageError("give either focus or template, not both")
    if settings.look and not settings.keep_html:
        raise UsageError("pages are drawn from their kept HTML, so --look does not go with --no-keep-html")
    return _with_consistent_intervals(settings, given)


def read_settings(path: Path) -> dict[str, Any]:
    """The file's values, checked. Paths in it are relative to it."""
    try:
        values = _by_field(tomllib.loads(read_text(path)))
        make_settings(values)
    except (tomllib.TOMLDecodeError, UsageError) as error:
        raise InputError(path, str(error)) from None
    if "warc" in values:
        values["warc"] = str(path.parent / values["warc"])
    return values


def _by_field(values: Mapping[str, Any]) -> dict[str, Any]:
    """A name may have capitals and hyphens."""
    found = {}
    for given, value in values.items():
        if (name := given.lower().replace("-", "_")) not in NAMES:
            close = difflib.get_close_matches(name, NAMES, 1)
            raise UsageError(f"unknown setting {given!r}" + (f"; did you mean {close[0]}?" if close else ""))
        found[name] = value
    return found


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    path = [part for part in first["loc"] if isinstance(part, str)]
    message = str(first["ctx"]["error"]) if first["type"] == "value_error" else first["msg"]
    message = message.removeprefix("Input ")
    if path[0] not in _SECRET:
        return f"{'.'.join(path)}: {message}" + (
            "" if "error" in first.get("ctx", ()) else f", not {first['input']!r}"
        )
    if path[-1] == "[key]":  # a whole header line may have been written as the name
        path[-2:] = [re.split(r"[\s:=]", path[-2])[0] + "…"]
        if first["type"] == "string_pattern_mismatch":
            message = 'a header has a name without spaces or colons, and a value, as in X-Key = "…"'
    elif path[0] == "site_headers" and isinstance(first["input"], Mapping) and first["type"] != "value_error":
        message = 'put a name with dots in quotes, as in [site_headers."example.com"]'
    return f"{'.'.join(path)}: {message}"


def _with_consistent_intervals(settings: CrawlSettings, given: Mapping[str, Any]) -> CrawlSettings:
    """A bound that was given moves the defaults out of its way."""
    shortest, longest = settings.min_interval, settings.max_interval
    if "max_interval" not in given:
        longest = max(longest, shortest)
    if settings.retention is not None:  # a page that is still there must be seen again before it expires
        limit = settings.retention / 2
        for name in ("min_interval", "max_interval"):
            if name in given and getattr(settings, name) > limit:
                raise UsageError(f"{name} is over half of retention, so pages would expire between visits")
        longest = min(longest, limit)
    if "min_interval" not in given:
        shortest = min(shortest, longest)
    if shortest > longest:
        raise UsageError("min_interval is longer than max_interval")
    return replace(settings, min_interval=shortest, max_interval=longest)
