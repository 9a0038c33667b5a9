"""Matches two sides' pages by path, and tells which are missing, new or moved."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from pageshape.core.items import PageState
from pageshape.operations.diff.sides import Side, path_in
from pageshape.store.whole_sites import PageThen


@dataclass(frozen=True)
class Pair:
    path: str
    old: PageThen
    new: PageThen


class Finding(NamedTuple):
    """A `Difference`, with the page in place of its template's name."""

    change: str
    path: str
    page: PageThen
    what: str = ""
    before: str = ""
    after: str = ""


def match(first: Side, second: Side) -> tuple[list[Pair], list[Finding]]:
    old, new, found = first.real, second.real, list[Finding]()
    pairs = [Pair(path, page, new[path]) for path, page in old.items() if path in new]
    fresh = {path: page for path, page in new.items() if path not in old}
    uses = [Counter(one.title for one in side.values()) for side in (old, new)]
    by_title = {
        one.title: path
        for path, one in fresh.items()
        if one.title and uses[0][one.title] == uses[1][one.title] == 1
    }
    # Beyond a page that its crawl has left out there may be any others.
    is_whole = [
        side.unfetched.isdisjoint(other)
        and not any(side.pages[path].state == PageState.DISALLOWED for path in side.pages.keys() & other)
        for side, other in ((first, new), (second, old))
    ]
    for path in (path for path in old if path not in new):
        page, there, redirect = old[path], second.pages.get(path), _redirect(second, path)
        target = redirect if redirect in new else by_title.get(page.title or "")
        if target and (target in fresh or new[target].title == page.title):
            how = "redirects" if redirect == target else "no redirect" if there else "redirect not checked"
            found.append(Finding("moved", path, page, how, path, target))
            pairs += [Pair(path, page, fresh.pop(target))] if target in fresh else []
        elif there is None and not is_whole[1]:
            found.append(Finding("unchecked", path, page, second.name))
        elif there and there.state == PageState.EMPTY:
            found.append(Finding("gutted", path, page, "", f"{page.main_words or 0:,} words", "nothing"))
        elif there and there.state == PageState.DISALLOWED:
            found.append(Finding("unchecked", path, page, second.name, after=there.detail))
        else:
            why = (there.detail or there.state).replace("moved to", "redirects to") if there else "not stored"
            found.append(Finding("missing", path, page, "", page.title or "", why))
    for path, page in fresh.items():
        if is_whole[0] or path in first.pages:
            found.append(Finding("new", path, page, after=page.title or ""))
        else:
            found.append(Finding("unchecked", path, page, first.name))
    return pairs, found


def _redirect(side: Side, path: str) -> str | None:
    """Return the path at which a side's redirects from this one end."""
    seen = set[str | None]()
    at: str | None = path
    while at not in seen and (page := side.pages.get(at or "")) and page.state == PageState.REDIRECT:
        seen.add(at)
        at = path_in(side.root, page.detail.rpartition(" ")[2])
    return None if at == path else at
