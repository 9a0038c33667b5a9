"""How the pages that two sides share differ, and the whole comparison."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from pageshape.drift import redesigns
from pageshape.drift.detectors.redesign import JUMP
from pageshape.errors import PageshapeError, UsageError
from pageshape.features.words import split
from pageshape.operations.diff import markup
from pageshape.operations.diff.designs import Designs
from pageshape.operations.diff.pairing import Finding, Pair, match
from pageshape.operations.diff.sides import Side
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
    "unchecked",
    "new",
)
_GUTTED, _LEAST_WORDS = 0.25, 20  # the share of its own words that a page has left; and how many it had
_FRAME = {"menu": "nav, [role=navigation]", "footer": "footer, #footer, [role=contentinfo]"}
_SHARED_TITLE = 3  # pages
_SAME_TEXT = 0.5  # the share of words in common, above which another kind is only the model's wavering


def diff(store: Store, first: str, second: str, now: float) -> Diff:
    with store.snapshot():
        sides = Side.named(store, first, now), Side.named(store, second, now)
        if sides[0].name == sides[1].name:
            raise UsageError(
                f"both are {sides[0].name}; name two hosts, or add a date to one, as in HOST@yesterday"
            )
        found = _Comparison(store, *sides).run()
    if not (found.compared or found.differences):
        raise PageshapeError(
            f"nothing to compare: no page was fetched between {found.first} and {found.second}."
            " A day means its end, so give an earlier one or a time"
        )
    return found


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
        self._designs = Designs(Counter(page.template for page in self._old.values()))

    def run(self) -> Diff:
        pairs, found = match(self._first, self._second)
        for pair in pairs:
            if pair.old.capture == pair.new.capture:
                self._unknown["revisit"] += 1
            else:
                found += self._of_pair(pair)
        names = {number: one.name for number, one in self._templates.items()}
        rows = [
            Difference(change, path, names.get(page.template or 0, ""), *rest)
            for change, path, page, *rest in (*found, *self._designs.findings())
        ]
        rows.sort(key=lambda one: (CHANGES.index(one.change), one.what, one.template, one.path))
        compared = len(pairs) - self._unknown["revisit"]
        return Diff(self._first.name, self._second.name, compared, rows, list(self._notes(rows)))

    def _of_pair(self, pair: Pair) -> Iterator[Finding]:
        path, old, new = pair.path, pair.old, pair.new
        if new.noindex and old.noindex is not None and not old.noindex:
            yield Finding("noindex", path, old)
        if (
            old.title is None
            or new.title is None
            or None in (old.noindex, new.noindex, old.main_words, new.main_words)
        ):
            self._unknown["facts"] += 1
        if old.title and new.title is not None and self._is_title_lost(old.title, new.title):
            yield Finding("title", path, old, "", old.title, new.title)
        had, has = old.main_words or 0, new.main_words
        if has is not None and had >= _LEAST_WORDS and has <= _GUTTED * had:
            yield Finding("gutted", path, old, "", f"{had:,} words", f"{has:,} words")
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
            yield Finding("kind", path, old, "", old.category or "", new.category or "")
        self._any_drawn |= bool(old.look and new.look)
        if seen := self._difference_of_looks(old.look, new.look):
            yield Finding("look", path, old, after=seen)
        elif distance >= JUMP:
            yield Finding("look", path, old, after="its HTML is laid out otherwise")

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

    def _of_markup(self, pair: Pair, old_html: str, new_html: str) -> Iterator[Finding]:
        before, after = markup.Version.of(pair.old.url, old_html), markup.Version.of(pair.new.url, new_html)
        if before is None or after is None:
            self._unknown["html"] += 1
            return
        changes = markup.compare(before, after, self._parts(pair.old, before), self._parts(pair.new, after))
        for role, (value, now) in changes.lost.items():
            yield Finding("part", pair.path, pair.old, role, value, now)
        self._designs.add(pair, before.names, changes)

    def _parts(self, page: PageThen, version: markup.Version) -> dict[str, str]:
        """A template's parts are today's, so an earlier version goes by its own where those find nothing."""
        template = self._templates.get(page.template or 0)
        parts = {name: one.selector for name, one in template.parts.items()} if template else {}
        if not page.is_last_fetch:
            parts = dict(version.offered) | {name: one for name, one in parts.items() if version.find(one)}
        pictures = (
            {"pictures": f"{parts['main']} img:not([width='1']):not([width='0'])"}
            if "main" in parts and ":" not in parts["main"]
            else {}
        )
        return _FRAME | pictures | parts

    def _difference_of_looks(self, old: int | None, new: int | None) -> str:
        before, after = (looks.get(self._store, one) for one in (old, new))
        if before is None or after is None or old == new:
            return ""
        seen = redesigns.difference(self._store, before, after)
        return ("; ".join(seen.words) or "it is drawn otherwise") if seen.is_redesign else ""

    def _notes(self, rows: Sequence[Difference]) -> Iterator[str]:
        """Say what could not be told."""
        first, second, unknown = self._first, self._second, self._unknown
        if any(one.change == "unchecked" for one in rows):
            yield (
                "A crawl has left pages out, so it is not known whether they exist. Go on with it, add"
                " --ignore-nofollow if its links are marked so, or let pageshape in through its robots.txt."
            )
        if any(one.what == "redirect not checked" for one in rows):
            yield "To check the redirects of moved pages, crawl their old addresses on the second host as seeds."
        if first.moment or second.moment:
            yield (
                "An earlier date shows each page as it was last fetched by then: whether it worked, and its title,"
                " amount of text, noindex, kind and layout. Parts and class names need that version's HTML, which is"
                " kept only if it is still the latest, or an event or a redesign refers to it."
            )
        sentences = {
            "revisit": "Not fetched again between the two dates, so not compared",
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


def _has_other_text(before: str | None, after: str | None) -> bool:
    if before is None or after is None:
        return False
    old, new = (set(split(elements.paragraphs(matching.parse_text(one).root))) for one in (before, after))
    return len(old & new) < _SAME_TEXT * len(old | new)
