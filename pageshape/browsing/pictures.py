"""The picture that stands for a page: its screenshot, its template's, or a wireframe guessed from its HTML."""

from __future__ import annotations

import io
from dataclasses import dataclass
from functools import lru_cache

from pageshape import records
from pageshape.browsing.wireframe import wireframe
from pageshape.features.page import PageFeatures, unpack_skeleton
from pageshape.features.skeleton import Skeleton
from pageshape.features.visual import vectors
from pageshape.similarity import by_look, nearest
from pageshape.store import captures, looks, pages
from pageshape.store.connection import Store
from pageshape.store.looks import Look, Outcome
from pageshape.store.pages import StoredPage

_SAME_SHAPES, _SAME_LOOK = 0.8, 0.9  # the share of two sketches' shapes; and the score of two screenshots


@dataclass(frozen=True)
class Screenshot:
    id: int
    is_unstyled: bool
    is_inherited: bool = False  # it shows another page of the template

    @classmethod
    def of(cls, look: Look, is_inherited: bool = False) -> Screenshot:
        return cls(look.id, look.outcome == Outcome.UNSTYLED, is_inherited)


@dataclass(frozen=True)
class Change:
    """A page before and after an event: as two screenshots, or as two wireframes in SVG."""

    url: str
    before: Screenshot | str
    after: Screenshot | str


class Pictures:
    def __init__(self, store: Store) -> None:
        self._store = store

    def any_drawn(self) -> bool:
        return looks.any_drawn(self._store)

    def screenshot_for(self, page: StoredPage) -> Screenshot | None:
        """Return the page's own; or its template's, unless that is of another kind of page in the same frame."""
        look = looks.shown_for(self._store, page)
        if look is None or look.outcome == Outcome.FAILED:
            return None
        drawn = page if look.page == page.id else pages.by_ids(self._store, [look.page])[look.page]
        return Screenshot.of(look, look.page != page.id) if drawn.category == page.category else None

    def image(self, screenshot: int) -> bytes:
        """Return a screenshot as WebP, or nothing if there is no such one."""
        return looks.screenshot(self._store, screenshot) if looks.get(self._store, screenshot) else b""

    def wireframe(self, page: int) -> str:
        """Return a page's wireframe as SVG, or nothing if its features are gone or damaged."""
        return _wireframe_of(pages.packed_features(self._store, page))

    def of_event(self, event: records.Event) -> Change | None:
        """Return the screenshots that show most of an event; or wireframes, for a new layout that was not drawn."""
        store, examples = self._store, event.details.get("examples", [])
        if "typical" in event.details and not examples:
            return self._of_typical_pages(event.details["typical"])
        for example in sorted(examples, key=lambda one: -len(one.get("seen", ()))):
            before, after = (looks.get(store, example.get(f"look_{side}")) for side in ("before", "after"))
            if event.kind in ("template", "profile", "mix") and (page := pages.find(store, example["url"])):
                before, after = looks.around_time(store, page.id, event.began_at)
                if after and after.shows_at > event.detected_at:  # it may show a later change
                    continue
            if before and after:
                return Change(example["url"], Screenshot.of(before), Screenshot.of(after))
        # After new stylesheets, the HTML would give the same guess twice.
        for one in (
            one for one in examples if one.get("capture_before") and one.get("cause") != "stylesheets"
        ):
            old, new = (captures.skeleton(store, one[f"capture_{side}"]) for side in ("before", "after"))
            now = unpack_skeleton(new) if new else stored_skeleton(store, one["url"])
            if old and now is not None:
                return Change(one["url"], wireframe(unpack_skeleton(old)), wireframe(now))
        return None

    def look_alike(self, change: Change) -> bool:
        """Return True if a glance would not tell the two pictures apart."""
        if isinstance(change.before, str) or isinstance(change.after, str):
            old, new = (set(str(one).split("<")) for one in (change.before, change.after))
            return len(old & new) >= _SAME_SHAPES * len(old | new)
        first, second = (looks.vector(self._store, one.id) for one in (change.before, change.after))
        return bool(first and second and vectors.similarities(first, [second])[0] >= _SAME_LOOK)

    def _of_typical_pages(self, typical: dict[str, list[str]]) -> Change | None:
        urls = [*typical["before"][:1], *typical["after"][:1]]
        found = [tree for url in urls if (tree := stored_skeleton(self._store, url)) is not None]
        return Change(urls[1], wireframe(found[0]), wireframe(found[1])) if len(found) == 2 else None

    def pages_like(self, picture: bytes, limit: int) -> list[records.Hit]:
        look = by_look.of_picture(io.BytesIO(picture), "the upload")
        return by_look.similar(self._store, look, nearest.Narrowing(), limit)


def stored_skeleton(store: Store, url: str) -> Skeleton | None:
    """Return None if the page or its features are gone, or those are damaged."""
    page = pages.find(store, url)
    return _skeleton_in(pages.packed_features(store, page.id)) if page else None


def _skeleton_in(features: bytes) -> Skeleton | None:
    try:
        return PageFeatures.from_bytes("", features).skeleton
    except ValueError:
        return None


@lru_cache(maxsize=1000)
def _wireframe_of(features: bytes) -> str:
    return "" if (skeleton := _skeleton_in(features)) is None else wireframe(skeleton)
