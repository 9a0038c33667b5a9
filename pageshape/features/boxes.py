"""The boxes that a page would probably be drawn as, inferred from its skeleton without any CSS."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from pageshape.features.arrangement import Groups, layout_tables, sibling_groups
from pageshape.features.arrays import Ints, Mask, places_of
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.tags import HEADING_TAGS, HEADINGS, INLINE, TAGS, tag_set

CARD_COLUMNS = 4
_MAX_NESTING = 40
_MAX_CHILDREN = 400
_LEAVES = {
    **dict.fromkeys(("img", "picture", "canvas"), "image"),
    **dict.fromkeys(("video", "iframe", "object", "embed", "frame"), "video"),
    **dict.fromkeys(("input", "select", "textarea"), "field"),
    "button": "button",
    "pre": "code",
}
_UNDRAWN = tag_set("svg meta link source map area hr param col colgroup base title")
_LANDMARKS = tag_set("header nav main section article footer")
_PLACED = (Role.HEADER, Role.NAVIGATION, Role.FOOTER, Role.SIDEBAR)


@dataclass(frozen=True)
class GuessedBox:
    """Containers: stack, row, cards, posts, topics, table (of data), frame (of layout), form.

    Leaves: text, link, heading, image, video, code, field, button.
    """

    kind: str
    children: list[GuessedBox] = field(default_factory=list)
    words: int = 0
    linked: int = 0  # of those words
    links: int = 0
    span: int = 1
    role: int = Role.NONE
    level: int = 0  # of a heading

    def count(self, kind: str) -> int:
        return (self.kind == kind) + sum(child.count(kind) for child in self.children)


def page_box(skeleton: Skeleton) -> GuessedBox:
    return _Builder(skeleton).box(int(np.argmax(skeleton.where("body"))), 0) or GuessedBox("text")


def _parent_of(kind: str, children: list[GuessedBox]) -> GuessedBox:
    totals = (sum(getattr(child, name) for child in children) for name in ("words", "linked", "links"))
    return GuessedBox(kind, children, *totals)


def _one_story(groups: Groups, text: Ints) -> Mask:
    """Groups in which one long member has nearly all the words: an article and its trimmings."""
    most = groups.most(text)
    return np.asarray((most > 250) & (most > 0.75 * groups.sizes * groups.mean(text)))


class _Builder:
    def __init__(self, tree: Skeleton) -> None:
        self.tree = tree
        anchors, solid = tree.where("a"), tag_set(" ".join(_LEAVES))[tree.tags]
        # What holds much of the page's text is content that a script will reveal.
        shown = ~tree.inside((tree.roles == Role.OVERLAY) & (tree.text < 0.3 * tree.text[0] + 1))
        solid &= tree.roles != Role.ICON
        if tree.where("font").any() and not _LANDMARKS[tree.tags].any():
            solid &= ~tree.where("img")  # such pages use images as spacers, bullets and buttons
        self.linked = tree.totals(tree.words * tree.inside(anchors))
        self.links = tree.totals(anchors)
        self.drawn = shown & ~_UNDRAWN[tree.tags] & (tree.totals(shown * (tree.words + solid)) > 0)
        self.flowing = tree.totals(self.drawn & ~INLINE[tree.tags]) == 0
        self.arranging = layout_tables(tree)
        self.group = np.full(len(tree), "", dtype=object)
        pictures = tree.totals(tree.where("img") & solid)
        self._find_repeats(pictures)
        self._find_posts(pictures)
        self.placed = (tree.roles * np.isin(tree.roles, _PLACED)).tolist()

    def _find_repeats(self, pictures: Ints) -> None:
        """Cards and posts, from runs of like siblings."""
        tree = self.tree
        groups = sibling_groups(tree, tree.body)
        text, prose = groups.mean(tree.text), groups.mean(tree.text - self.linked)
        pictured = groups.mean(pictures > 0) > 0.7
        headed = groups.mean(tree.totals(tree.where(HEADING_TAGS)) > 0) > 0.7
        # People write messages of any length; a template fills its cards evenly.
        uneven = groups.mean((tree.text - self.linked) ** 2) > 1.15 * prose**2
        dated = ~headed & (groups.mean(tree.holding("time")) > 0.7)
        posts = (uneven | dated) & (prose > 15) & (prose > 0.6 * text) & ~headed
        posts &= (groups.mean(self.links) >= 2) & (groups.mean(tree.ends - np.arange(len(tree))) > 12)
        posts &= ~_one_story(groups, tree.text)
        cards = ~posts & (text < 90) & (pictured | (headed & (text > 5) & (prose < 25)))
        cards &= groups.mean(tree.totals(tree.where(HEADING_TAGS))) < 3.5  # or they are whole sections
        self.group[groups.members] = np.select([cards, posts], ["cards", "posts"], "")[groups.group]

    def _find_posts(self, pictures: Ints) -> None:
        """Siblings that each name a person: posts if they are prose, else the rows of an index."""
        tree = self.tree
        people = tree.roles == Role.PERSON
        span = tree.ends - np.arange(len(tree))
        signed = self.drawn & (tree.totals(people) > 0) & ~tree.inside(people) & (span > 8)
        members = places_of(signed & (tree.text >= 8) & (tree.totals(tree.where("h1")) == 0))
        _, group, sizes = np.unique(
            tree.parents[members] * 256 + tree.tags[members], return_inverse=True, return_counts=True
        )
        groups = Groups(members, group, sizes)
        alike = (sizes >= 2) & (groups.most(span) < np.where(sizes > 2, 4, 1.4) * groups.mean(span))
        # A few that hold further such siblings are only wrappers around them.
        repeated = np.zeros(len(tree), np.int64)
        repeated[members] = alike[group]
        alike &= (sizes > 3) | (groups.mean(tree.totals(repeated)) < 2)
        text, linked = groups.mean(tree.text), groups.mean(self.linked)
        headlines = groups.mean(tree.totals(tree.where(HEADING_TAGS) & (self.linked > 3)) > 0) > 0.7
        teasers = headlines & (groups.mean(pictures > 0) > 0.5)
        posts = alike & ~teasers & (text > 30) & (linked < 0.3 * text) & ~_one_story(groups, tree.text)
        topics = alike & ~teasers & (text < 90) & (groups.mean(self.links) >= 3) & (sizes >= 3)
        kinds = np.select([posts, topics], ["posts", "topics"], "")[group]
        self.group[members[kinds != ""]] = kinds[kinds != ""]

    def _leaf(self, kind: str, index: int) -> GuessedBox:
        words, linked = int(self.tree.text[index]), int(self.linked[index])
        if kind == "text" and linked > 0.6 * words:
            kind = "link"
        return GuessedBox(kind, [], words, linked, max(int(self.links[index]), linked > 0))

    def box(self, index: int, nesting: int) -> GuessedBox | None:
        tree, role = self.tree, Role.NONE
        while True:  # through wrappers, which draw nothing
            if not self.drawn[index]:
                return None
            role = role or self.placed[index]
            tag = TAGS[tree.tags[index]]
            children = [child for child in tree.children(index) if self.drawn[child]]
            special = tag in _LEAVES or tag in ("table", "form") or HEADINGS[tree.tags[index]]
            if special or len(children) != 1 or tree.words[index] or self.flowing[index]:
                break
            index = children[0]
        if tag in _LEAVES:
            box = self._leaf(_LEAVES[tag], index)
        elif HEADINGS[tree.tags[index]] and tree.text[index]:
            box = replace(self._leaf("heading", index), level=int(tag[1]))
        elif nesting > _MAX_NESTING or all(self.flowing[child] for child in children):
            box = self._leaf("text", index)
        elif tag == "table":
            box = self._table(index, children, nesting)
        else:
            box = self._stack(index, children[:_MAX_CHILDREN], nesting, "form" if tag == "form" else "stack")
        return replace(box, role=role) if role else box

    def _stack(self, index: int, children: list[int], nesting: int, kind: str) -> GuessedBox:
        parts: list[GuessedBox] = []
        runs: dict[str, list[GuessedBox]] = {}
        loose = int(self.tree.words[index])
        share = -(-loose // max(1, sum(bool(self.flowing[child]) for child in children)))
        for child in children:
            if (box := self.box(child, nesting + 1)) is None:
                continue
            if self.flowing[child] and loose:  # the text around inline elements is drawn with them
                box = replace(
                    box, words=box.words + min(share, loose), kind="text" if share > 4 else box.kind
                )
                loose = max(0, loose - share)
            if group := self.group[child]:
                if group not in runs:
                    parts.append(GuessedBox(group))
                runs.setdefault(group, []).append(box)
            else:
                parts.append(box)
        parts = [_parent_of(p.kind, runs[p.kind]) if p.kind in runs and not p.children else p for p in parts]
        if loose:
            parts.append(GuessedBox("text", words=loose))
        return _with_sidebars(kind, parts)

    def _table(self, index: int, children: list[int], nesting: int) -> GuessedBox:
        tree, rows = self.tree, []
        above: list[int] = []  # for each column, the rows that an earlier cell still covers
        for row in self._within(children, "tr")[:_MAX_CHILDREN]:
            cells: list[GuessedBox] = []
            column = 0
            for cell in self._within(tree.children(row), "td th")[:_MAX_CHILDREN]:
                while column < len(above) and above[column]:
                    cells.append(GuessedBox("text"))
                    above[column] -= 1
                    column += 1
                span = int(tree.colspans[cell]) + 1
                cells.append(replace(self.box(cell, nesting + 1) or GuessedBox("text"), span=span))
                above[column : column + span] = [int(tree.rowspans[cell])] * span
                column += span
            cells += [GuessedBox("text")] * sum(map(bool, above[column:]))
            above[column:] = [max(0, left - 1) for left in above[column:]]
            if cells and self.drawn[row]:
                rows.append(_parent_of("row", cells))
        if not rows:
            return self._stack(index, children[:_MAX_CHILDREN], nesting, "stack")
        return _parent_of("frame" if self.arranging[index] else "table", rows)

    def _within(self, candidates: list[int], tags: str) -> list[int]:
        """Rows or cells, looking through `thead`, `form` and the like."""
        found, stack = [], candidates[::-1]
        while stack:
            index = stack.pop()
            if (tag := TAGS[self.tree.tags[index]]) in tags.split():
                found.append(index)
            elif tag != "table":
                stack += self.tree.children(index)[::-1]
        return found


def _with_sidebars(kind: str, parts: list[GuessedBox]) -> GuessedBox:
    """A sidebar stands beside the largest of its siblings."""
    sides = [part for part in parts if part.role == Role.SIDEBAR and part.words > 3]
    content = [part for part in parts if not part.role]
    if not sides or not content or 4 * max(part.words for part in content) < sides[0].words:
        return _parent_of(kind, parts)
    main, side = max(content, key=lambda part: part.words), _parent_of("stack", sides)
    order = [id(part) for part in parts]
    pair = [replace(main, span=3), replace(side, role=Role.SIDEBAR)]
    row = _parent_of("row", pair[::-1] if order.index(id(sides[0])) < order.index(id(main)) else pair)
    return _parent_of(
        kind, [row if part is main else part for part in parts if all(part is not s for s in sides)]
    )
