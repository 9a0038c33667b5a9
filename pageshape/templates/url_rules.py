"""One shape of URL, as a pattern for people and as a regular expression."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, takewhile
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import unquote

_EXTENSION = re.compile(r"\.[A-Za-z]{2,5}$")
_LANGUAGE = re.compile(r"[a-z]{2}(?:-[A-Za-z]{2})?")
_SHOWN_CHOICES = 4
_CLASSES = (  # the narrowest first
    ("id", r"\d+"),
    ("hash", r"[0-9a-f]{7,}"),
    ("long-slug", r"[^/?#]+-[^/?#]+"),
)


class Url(NamedTuple):
    text: str
    steps: tuple[str, ...]  # the host, then the path's segments. After a last slash comes an empty one
    query: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> Url:
        path, _, query = text.partition("#")[0].partition("://")[2].partition("?")
        pairs = (pair.partition("=") for pair in re.split("[&;]", query) if pair)
        return cls(text, tuple(path.removeprefix("www.").split("/")), {key: value for key, _, value in pairs})


class Step(NamedTuple):
    """What one segment of a path may be."""

    shown: str
    regex: str
    words: tuple[str, ...] = ()  # the values, if it is a choice of fixed ones


ANY_PATH = Step("{path}", r"[^?#]*")


def choice(values: Sequence[str]) -> Step:
    """
    >>> choice(["tag", "author", "tag"])
    Step(shown='{author|tag}', regex='(?:author|tag)', words=('author', 'tag'))
    """
    words = tuple(sorted(set(values)))
    if len(words) == 1:
        return Step(unquote(words[0]), escape(words[0]), words)
    shown = "|".join(map(unquote, words[:_SHOWN_CHOICES])) + ("|…" if len(words) > _SHOWN_CHOICES else "")
    return Step(f"{{{shown}}}", f"(?:{'|'.join(map(escape, words))})", words)


def variable(values: Sequence[str], narrow: bool = False) -> Step:
    """A step for these values and others like them. If `narrow`, it also keeps to their form.

    >>> variable(["index2.html", "index10.html"]).shown, variable(["red-mug", "cup"]).shown
    ('index{id}.html', '{slug}')
    """
    distinct = sorted(set(values))
    if len(distinct) > 1 and all(map(_LANGUAGE.fullmatch, distinct)):
        return Step("{lang}", _LANGUAGE.pattern)
    extensions = {found[0] if (found := _EXTENSION.search(value)) else "" for value in distinct}
    end = extensions.pop() if len(extensions) == 1 else ""
    stems = [value.removesuffix(end) for value in distinct]
    start = re.split(r"\d", "".join(common_start(stems)))[0]
    if not all(stem[len(start) :].isdigit() for stem in stems):
        start = stem_of(start + "x") if len(distinct) > 2 or narrow else ""
    rest = [stem[len(start) :] for stem in stems]
    name, regex = "slug", r"[^/?#]+" if all(rest) else r"[^/?#]*"
    for label, pattern in _CLASSES if narrow else _CLASSES[:2]:
        if all(re.fullmatch(pattern, one) for one in rest):
            name, regex = label, pattern
            break
    if name == "slug" and narrow and all(re.fullmatch(r".+[-_]\d+", one) for one in rest):
        regex = r"[^/?#]+[-_]\d+"
    return Step(f"{unquote(start)}{{{name}}}{end}", f"{escape(start)}{regex}{escape(end)}")


def common_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    return [
        column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))
    ]


def stem_of(value: str) -> str:
    """The word that opens a value, with the sign that follows it.

    >>> [stem_of(value) for value in ("Category:Tools", "sql-select.html", "about")]
    ['Category:', 'sql-', '']
    """
    found = re.match(r"[A-Za-z+]+(?:[-_:]|%3A)(?=.)", value)
    return found[0] if found else ""


def escape(text: str) -> str:
    """Escape text for a regex, without the backslashes that no engine needs."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)


@dataclass(frozen=True)
class Rule:
    """Parameters that it does not name are free, and all may come in any order."""

    steps: tuple[Step, ...]  # the first is for the host
    required: tuple[tuple[str, Step | None], ...] = ()  # parameters, some with the values that they take
    forbidden: tuple[str, ...] = ()
    excluded: tuple[Rule, ...] = ()  # other templates' rules that lie within this one
    shown_keys: tuple[str, ...] = ()  # parameters that its URLs all have, though it does not ask for them

    @cached_property
    def path_regex(self) -> str:
        """The regex for a URL from its path's first slash on."""
        text = "".join(f"(?!{rule.path_regex})" for rule in self.excluded)
        for key, value in self.required:
            ending = f"={value.regex}(?:[&;#]|$)" if value else "(?:[=&;#]|$)"
            text += f"(?=.*[?&;]{escape(key)}{ending})"
        if self.forbidden:
            text += f"(?!.*[?&;]{choice(self.forbidden).regex}(?:[=&;#]|$))"
        return text + "".join(f"/{step.regex}" for step in self.steps[1:]) + "(?:[?#]|$)"

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(regex_of([self]))

    def among(self, found: Sequence[Url]) -> list[Url]:
        """Return those of these URLs that the rule matches."""
        return list(compress(found, map(self._compiled.match, map(attrgetter("text"), found))))

    def with_step(self, place: int, step: Step) -> Rule:
        return replace(self, steps=(*self.steps[:place], step, *self.steps[place + 1 :]))

    def pattern(self, with_host: bool) -> str:
        path = self.steps[0].shown * with_host + "".join(f"/{step.shown}" for step in self.steps[1:])
        fixed = {key: value.shown for key, value in self.required if value}
        free = [key for key in (*dict(self.required), *self.shown_keys) if key not in fixed]
        pairs = {**fixed, **{key: f"{{{unquote(key)}}}" for key in free}}
        return (
            f"{path}?{'&'.join(f'{unquote(key)}={value}' for key, value in pairs.items())}" if pairs else path
        )


def regex_of(rules: Sequence[Rule]) -> str:
    """Join rules into one regex, for `re.search` on a whole URL."""
    by_host: dict[str, list[str]] = {}
    for rule in rules:
        by_host.setdefault(rule.steps[0].regex, []).append(rule.path_regex)
    hosts = [host + _either(paths) for host, paths in by_host.items()]
    return rf"^\w+://(?:www\.)?{_either(hosts)}"


def _either(options: Sequence[str]) -> str:
    return options[0] if len(options) == 1 else f"(?:{'|'.join(options)})"
