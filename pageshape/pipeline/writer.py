"""Classify a batch of captures, learn from them, and store them."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import Any

from pageshape import urls
from pageshape.drift.monitor import Monitor
from pageshape.features.page import PageFeatures, pack_skeleton
from pageshape.pipeline.extraction import NOT_MODIFIED, Capture, Shape
from pageshape.pipeline.model_store import ModelStore
from pageshape.records import Summary
from pageshape.similarity import layout
from pageshape.store import models, pages, templates
from pageshape.store.connection import Row
from pageshape.store.pages import Assignment
from pageshape.templates.signatures import nearest_template, template_key
from pageshape.times import to_iso

KEEP_FETCHES = 50
_WORTH_A_SKETCH = 0.1  # layout distance between two captures

Progress = Callable[[Summary], None]


class PageWriter:
    """The one writer. The caller's transaction makes a batch all or nothing."""

    def __init__(
        self,
        model_store: ModelStore,
        adapt: bool = True,
        keep_fetches: int = KEEP_FETCHES,
        summary: Summary | None = None,
    ) -> None:
        self.model_store = model_store
        self.store = model_store.store
        self.summary = summary or Summary()
        self._adapt = adapt
        self._keep = keep_fetches
        self._monitor = Monitor(model_store.store)
        self._texts: dict[int, Sequence[str]] = {}

    def record(self, captures: Sequence[Capture]) -> list[bool]:
        """Store these, and say of each whether it differs from the page's previous capture."""
        if not captures:
            return []
        with self.store.transaction():
            self.model_store.sync()
            self._texts = {}
            changed = [self._record(capture) for capture in captures]
            pages.save_texts(self.store, self._texts)
            self.model_store.save_profiles(captures[-1].source.at or self.model_store.clock())
            self.summary.events += self._monitor.check()
        return changed

    def finish(self) -> None:
        """Run the drift checks that wait for a pause in the stream."""
        with self.store.transaction():
            self.summary.events += self._monitor.check(final=True)

    def _record(self, capture: Capture) -> bool:
        source, store = capture.source, self.store
        moment = self.model_store.clock() if source.at is None else source.at
        at, old = to_iso(moment), pages.find(store, source.url)
        if capture.state == NOT_MODIFIED and old is None:
            Capture(source, "error", "HTTP 304, with no earlier copy").skip(self.summary)
            return False
        origin = _origin(capture)
        same = old is not None and (
            capture.state == NOT_MODIFIED
            or (old["state"], old["digest"], old["detail"]) == (capture.state, capture.digest, capture.detail)
        )
        repeated = old is not None and origin is not None and (
            (same and source.at is None) or pages.has_capture(store, old["id"], origin)
        )  # fmt: skip
        self._count(capture, same or repeated)
        label = models.label_of(store, source.url)
        if label and label["lacks_html"] and capture.html and capture.digest == label["digest"]:
            models.attach_html(store, label["url"], capture.html)
        if repeated:
            return False

        self._monitor.before(capture.site, moment)
        late = old is not None and source.at is not None and at < old["fetched_at"]
        if old is not None and same and not late:
            page, kept = old["id"], ("state", "detail", "category", "confidence", "model_version")
            values = {name: old[name] for name in kept} | {"changed": False}
            pages.touch(store, page, at)
        else:
            assignment = self._classify(capture, label, moment, counted=not same)
            values = _history(capture, assignment, late)
            if old is not None and late:  # it joins the history, and the page stays as it is
                pages.seen_earlier(store, page := old["id"], at)
            else:
                page = self._save(capture, at, old, assignment)
        values |= {"page": page, "fetched_at": at, "status": source.status, "origin": origin}
        pages.add_capture(store, values)
        if old is not None and origin is None:
            pages.prune_captures(store, page, self._keep)
        self._monitor.saw(page, capture.site, moment, revisit=old is not None, latest=not late)
        return not same

    def _classify(self, capture: Capture, label: Row | None, moment: float, counted: bool) -> Assignment:
        if capture.example is None:
            return Assignment()
        assignment = self.model_store.assign(capture.example, label["category"] if label else None)
        if self._adapt:
            self.model_store.adapt(capture.example, assignment, capture.site, moment, capture.digest)
        if counted and (name := assignment.category):
            self.summary.categories[name] = self.summary.categories.get(name, 0) + 1
        return assignment

    def _count(self, capture: Capture, known: bool) -> None:
        if capture.state not in ("ok", NOT_MODIFIED):
            capture.skip(self.summary)
        elif known:
            self.summary.unchanged += 1
        else:
            self.summary.pages += 1

    def _save(self, capture: Capture, at: str, old: Row | None, assignment: Assignment) -> int:
        url, shape = capture.source.url, capture.shape
        values: dict[str, object] = {
            "canonical": urls.other_spelling(url) if capture.source.stamp else None,
            "site": capture.site,
            "is_entry": urls.is_web(url) and urls.is_entry(url),
            "status": capture.source.status,
            **{
                k: getattr(capture, k) for k in ("state", "detail", "title", "truncated", "digest", "wording")
            },
        }
        if shape is None:
            return pages.save(self.store, url, at, values, assignment)
        if old is not None:
            self._retire_layout(old, shape)
        values |= shape.traits
        values |= {"language": shape.language or None, "template": self._template(capture.site, shape)}
        page = pages.save(self.store, url, at, values, assignment)
        pages.save_shape(self.store, page, shape.features, shape.tags, shape.layout, shape.signature)
        self._texts[page] = (capture.title, *astuple(shape.text))
        return page

    def _retire_layout(self, old: Row, shape: Shape) -> None:
        """Move the old layout to the history; if it differs much, with its skeleton, to draw."""
        if (before := pages.layouts(self.store, [old["id"]]).get(old["id"])) is None:
            return
        sketch = None
        if layout.distance(*map(layout.from_bytes, (before, shape.layout))) > _WORTH_A_SKETCH:
            sketch = _sketch(old["url"], next(pages.features(self.store, [old["id"]]))["data"])
        pages.retire_layout(self.store, old["id"], before, sketch)

    def _template(self, site: str, shape: Shape) -> int:
        key = template_key(shape.template)
        known = templates.signatures(self.store, site, key)
        place = nearest_template(shape.template, list(known.values()))
        if place is None:
            return templates.add(self.store, site, key, shape.template)
        return list(known)[place]


def _history(capture: Capture, assignment: Assignment, late: bool) -> dict[str, Any]:
    """The history row of a capture that is not a plain repeat of the one before."""
    shape = capture.shape
    return {
        "state": "ok" if capture.state == NOT_MODIFIED else capture.state,
        "detail": capture.detail,
        "changed": capture.state != NOT_MODIFIED,
        "layout": (shape.layout if late else pages.CURRENT_LAYOUT) if shape else None,
        "sketch": _sketch(capture.source.url, shape.features) if shape and late else None,
        **{name: getattr(assignment, name) for name in ("category", "confidence", "model_version")},
    }


def _sketch(url: str, features: bytes) -> bytes | None:
    try:
        return pack_skeleton(PageFeatures.from_bytes(url, features).skeleton)
    except ValueError:  # the damaged features are being replaced anyway
        return None


def _origin(capture: Capture) -> int | None:
    """Identifies a saved copy, so that ingesting it again changes nothing."""
    source = capture.source
    if not source.stamp:
        return None
    text = f"{source.stamp if source.at is None else source.at} {capture.state} {capture.digest}"
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=7).digest())
