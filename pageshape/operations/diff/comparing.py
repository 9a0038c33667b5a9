"""Matches two sides' pages by path, and lists how they differ."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pageshape.core.items import PageState
from pageshape.drift import redesigns
from pageshape.drift.detectors.redesign import JUMP
from pageshape.errors import UsageError
from pageshape.features.words import split
from pageshape.operations.diff import markup
from pageshape.operations.diff.sides import Side, path_in
from pageshape.records import Diff, Difference
from pageshape.similarity import layout
from pageshape.store import events, looks
from pageshape.store.connection import Store
from pageshape.store.whole_sites import PageThen
from pageshape.templates import descriptions, elements, matching
from pageshape.templates.scraping import SEPARATOR

CHANGES = (
    "missing",
    "gutted",
    "noindex",
    "title",
    "part",
    "renamed",
    "removed",
    "kind",
    "look",
    "moved",
    "new",
)
_GUTTED, _LEAST_WORDS = 0.25, 20  # the share of its own words that a page has left; and how many it had
_SHARED_TITLE = 3  # pages
_NEARLY_ALL, _LEAST_PAGES = 0.8, 3  # of a template's, for a name to be the design's and not the content's
_SAME_TEXT = 0.5  # the share of words in common, above which another kind is only the model's wavering
_QUOTED = 80  # characters


@dataclass(frozen=True)
class Pair:
    path: str
    old: PageThen
    new: PageThen


def diff(store: Store, first: str, second: str, now: float) -> Diff:
    with store.snapshot():
        sides = Side.named(store, first, now), Side.named(store, second, now)
        if sides[0].name == sides[1].name:
            raise UsageError(f"both are {sides[0].name}; name two hosts, or a date as in {first}@yesterday")
        return _Comparison(store, *sides).run()


class _Comparison:
    def __init__(self, store: Store, first: Side, second: Side) -> None:
        self._store, self._first, self._second = store, first, second
        self._old, self._new = first.real, second.real
        self._templates = {
            one.template: one
            for site in {first.site, second.site}
            for one in descriptions.listed(store, site)
        }
        self._titles = [Counter(one.title for one in side.values()) for side in (self._old, self._new)]
        pieces = Counter(
            piece for one in self._old.values() for piece in set(SEPARATOR.split(one.title or ""))
        )
        self._site_name = {piece for piece, count in pieces.items() if count >= max(2, len(self._old) / 2)}
        self._unknown = Counter[str]()  # pages, by what could not be compared
        self._any_drawn = False  # on both sides
        # By template: the pages whose markup was compared; and for each name, those that had it and have lost it.
        self._read, self._had = Counter[int | None](), Counter[tuple[int | None, str]]()
        self._lost = defaultdict[tuple[int | None, str], list[Difference]](list)

    def run(self) -> Diff:
        pairs, found = self._match()
        for pair in pairs:
            if pair.old.capture == pair.new.capture:
                self._unknown["revisit"] += 1
            else:
                found += self._of_pair(pair)
        found += self._removed_names()
        found.sort(key=lambda one: (CHANGES.index(one.change), one.what, one.template, one.path))
        compared = len(pairs) - self._unknown["revisit"]
        return Diff(self._first.name, self._second.name, compared, found, list(self._notes()))

    def _row(
        self, change: str, path: str, page: PageThen, what: str = "", before: str = "", after: str = ""
    ) -> Difference:
        template = self._templates.get(page.template or 0)
        before, after = (
            one if len(one) <= _QUOTED or change == "moved" else f"{one[:_QUOTED]}…"
            for one in (before, after)
        )
        return Difference(change, path, template.name if template else "", what, before, after)

    # Which pages there are

    def _match(self) -> tuple[list[Pair], list[Difference]]:
        old, new, found = self._old, self._new, list[Difference]()
        pairs = [Pair(path, page, new[path]) for path, page in old.items() if path in new]
        fresh = {path: page for path, page in new.items() if path not in old}
        by_title = {
            page.title: path
            for path, page in fresh.items()
            if page.title and self._titles[0][page.title] == self._titles[1][page.title] == 1
        }
        for path in (path for path in old if path not in new):
            page, there = old[path], self._second.pages.get(path)
            target = self._redirect(path)
            if target not in new and page.title in by_title:
                target = by_title[page.title]
            if target is not None and (
                target in fresh or (target in new and new[target].title == page.title)
            ):
                how = "redirects" if self._redirect(path) == target else "no redirect"
                found.append(self._row("moved", path, page, how, path, target))
                pairs += [Pair(path, page, fresh.pop(target))] if target in fresh else []
            elif there is None and path in self._second.waiting:
                self._unknown["fetch"] += 1
            elif there and there.state == PageState.EMPTY:
                found.append(
                    self._row("gutted", path, page, "", f"{page.main_words or 0:,} words", "nothing")
                )
            else:
                why = (there.detail or there.state) if there else "not stored"
                found.append(self._row("missing", path, page, "", page.title or "", why))
        self._unknown["fetch"] += len(fresh.keys() & self._first.waiting)
        fresh = {path: page for path, page in fresh.items() if path not in self._first.waiting}
        return pairs, found + [
            self._row("new", path, one, after=one.title or "") for path, one in fresh.items()
        ]

    def _redirect(self, path: str) -> str | None:
        """Return the path at which the second side's redirects from this one end."""
        seen = set[str | None]()
        at: str | None = path
        while (
            at not in seen and (page := self._second.pages.get(at or "")) and page.state == PageState.REDIRECT
        ):
            seen.add(at)
            at = path_in(self._second.root, page.detail.rpartition(" ")[2])
        return None if at == path else at

    # One page on both sides

    def _of_pair(self, pair: Pair) -> Iterator[Difference]:
        path, old, new = pair.path, pair.old, pair.new
        if new.noindex and old.noindex is not None and not old.noindex:
            yield self._row("noindex", path, old)
        if (
            old.title is None
            or new.title is None
            or None in (old.noindex, new.noindex, old.main_words, new.main_words)
        ):
            self._unknown["facts"] += 1
        if old.title and new.title is not None and self._is_title_lost(old.title, new.title):
            yield self._row("title", path, old, "", old.title, new.title)
        had, has = old.main_words or 0, new.main_words
        if has is not None and had >= _LEAST_WORDS and has <= _GUTTED * had:
            yield self._row("gutted", path, old, "", f"{had:,} words", f"{has:,} words")
            return  # all else follows from that
        texts = [matching.kept_text(self._store, one.html) for one in (old, new)]
        distance = layout.distance(
            *(layout.local(layout.from_bytes(one.layout or b"")) for one in (old, new))
        )
        distance = distance if old.layout and new.layout else 0.0
        if texts[0] is None or texts[1] is None:
            self._unknown["html"] += 1
        elif texts[0].replace(self._first.root, self._second.root) != texts[1]:
            yield from self._of_markup(pair, texts[0], texts[1])
        is_other_kind = old.category and new.category and old.category != new.category
        if is_other_kind and (distance >= JUMP or _has_other_text(*texts)):
            yield self._row("kind", path, old, "", old.category or "", new.category or "")
        self._any_drawn |= bool(old.look and new.look)
        if seen := self._difference_of_looks(old.look, new.look):
            yield self._row("look", path, old, after=seen)
        elif distance >= JUMP:
            yield self._row("look", path, old, after="its HTML is laid out otherwise")

    def _is_title_lost(self, before: str, after: str) -> bool:
        """Return True if only the site's name is left of a title, or one that many pages share has replaced it."""
        own_before, own_after = (
            [
                piece
                for piece in SEPARATOR.split(f" {one} ")
                if split(piece) and piece.strip() not in self._site_name
            ]
            for one in (before, after)
        )
        is_shared = self._titles[1][after] >= max(
            _SHARED_TITLE, 2 * self._titles[0][after], 2 * self._titles[0][before]
        )
        return before != after and (not after or is_shared or (bool(own_before) and not own_after))

    def _of_markup(self, pair: Pair, old_html: str, new_html: str) -> Iterator[Difference]:
        before, after = markup.Version.of(pair.old.url, old_html), markup.Version.of(pair.new.url, new_html)
        if before is None or after is None:
            self._unknown["html"] += 1
            return
        changes = markup.compare(before, after, self._parts(pair.old, before), self._parts(pair.new, after))
        for role, (value, now) in changes.lost.items():
            yield self._row("part", pair.path, pair.old, role, value, now)
        template = pair.old.template
        self._read[template] += 1
        self._had.update((template, name) for name in (*before.names, *changes.renamed.keys() - before.names))
        for name in {*changes.gone, *changes.renamed}:
            change, new_name = (
                ("renamed", changes.renamed[name]) if name in changes.renamed else ("removed", "")
            )
            self._lost[template, name].append(self._row(change, pair.path, pair.old, name, name, new_name))

    def _parts(self, page: PageThen, version: markup.Version) -> dict[str, str]:
        """A template's parts are today's, so an earlier version goes by its own where those find nothing."""
        template = self._templates.get(page.template or 0)
        parts = {name: one.selector for name, one in template.parts.items()} if template else {}
        if page.is_last_fetch:
            return parts
        return dict(version.offered) | {name: one for name, one in parts.items() if version.find(one)}

    def _removed_names(self) -> Iterator[Difference]:
        """A name counts where nearly all of a template's pages have lost it. Other templates' pages then follow."""
        sizes = Counter[int | None](page.template for page in self._old.values())
        broad = {
            (row.change, name, row.after)
            for (template, name), rows in self._lost.items()
            for row, pages in Counter(replace(one, path="") for one in rows).items()
            if pages >= _NEARLY_ALL * self._had[template, name]
            and (
                pages >= max(_LEAST_PAGES, min(sizes[template], self._read[template]) / 2)
                or (
                    row.change == "renamed" and _is_same_tag(name, row.after) and pages >= sizes[template] / 2
                )
            )
        }
        for rows in self._lost.values():
            yield from (one for one in rows if (one.change, one.what, one.after) in broad)

    def _difference_of_looks(self, old: int | None, new: int | None) -> str:
        before, after = (looks.get(self._store, one) for one in (old, new))
        if before is None or after is None or old == new:
            return ""
        seen = redesigns.difference(self._store, before, after)
        return ("; ".join(seen.words) or "it is drawn otherwise") if seen.is_redesign else ""

    # What could not be told

    def _notes(self) -> Iterator[str]:
        first, second, unknown = self._first, self._second, self._unknown
        if first.moment or second.moment:
            yield (
                "An earlier date shows each page as it was last fetched by then: whether it worked, and its title,"
                " amount of text, noindex, kind and layout. Parts and class names need that version's HTML, which is"
                " kept only if it is still the latest, or an event or a redesign refers to it."
            )
        sentences = {
            "revisit": "Not fetched again between the two dates, so not compared",
            "fetch": "Still waiting to be crawled on one side, so not compared",
            "html": "Without kept HTML on both sides, so not compared in parts and class names",
            "facts": "Stored by an earlier release, so not compared in title, amount of text or noindex",
        }
        for key, sentence in sentences.items():
            if unknown[key]:
                yield f"{sentence}: {unknown[key]:,} {'page' if unknown[key] == 1 else 'pages'}."
        if not self._any_drawn:
            yield "No page is drawn on both sides, so colours were not compared. `pageshape look` draws pages."
        if first.root == second.root:
            start, end = sorted(one.moment or "9999" for one in (first, second))
            host = first.root.partition("/")[0]
            for event in events.listed(self._store, "", first.site, False):
                if event.host == host and event.severity == "high" and start < event.began_at <= end:
                    yield f"Event {event.id}, in between: {event.summary}"


def _is_same_tag(one: str, other: str) -> bool:
    return re.split(r"[.#\[]", one)[0] == re.split(r"[.#\[]", other)[0]


def _has_other_text(before: str | None, after: str | None) -> bool:
    if before is None or after is None:
        return False
    old, new = (set(split(elements.paragraphs(matching.parse_text(one).root))) for one in (before, after))
    return len(old & new) < _SAME_TEXT * len(old | new)
