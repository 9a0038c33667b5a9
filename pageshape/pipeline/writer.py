"""Classify a batch of captures, learn from them, and store them."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import Any

from pageshape import urls
from pageshape.drift.monitor import Monitor
from pageshape.features.page import PageFeatures, pack_skeleton
from pageshape.items import PageItem, PageState
from pageshape.pipeline.extraction import label_html
from pageshape.pipeline.model_store import ModelStore
from pageshape.records import Summary
from pageshape.similarity import layout
from pageshape.store import events, models, pages, templates
from pageshape.store.connection import Row
from pageshape.store.pages import Assignment
from pageshape.templates.signatures import nearest_template, template_key
from pageshape.times import to_iso

KEEP_FETCHES = 50
_WORTH_A_SKETCH = 0.1  # layout distance between two items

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
        self.store, self.clock = model_store.store, model_store.clock
        self.summary = summary or Summary()
        self._adapt = adapt
        self._keep = keep_fetches
        self._monitor = Monitor(model_store.store)
        self._texts: dict[int, Sequence[str]] = {}

    def write(self, items: Sequence[PageItem]) -> list[bool]:
        """Store these, and say of each whether it differs from the page's previous item."""
        if not items:
            return []
        with self.store.transaction():
            self.model_store.sync()
            self._texts, last_event = {}, events.last_id(self.store)
            changed = [self._record(item) for item in items]
            pages.save_texts(self.store, self._texts)
            self.model_store.save_profiles(items[-1].fetched_at or self.model_store.clock())
            self.summary.events += events.last_id(self.store) - last_event
        return changed

    def finish(self) -> None:
        """Run the drift checks that wait for a pause in the stream."""
        with self.store.transaction():
            last_event = events.last_id(self.store)
            self._monitor.flush()
            self.summary.events += events.last_id(self.store) - last_event

    def _record(self, item: PageItem) -> bool:
        store = self.store
        moment = self.model_store.clock() if item.fetched_at is None else item.fetched_at
        at, old = to_iso(moment), pages.find(store, item.url)
        if item.state == PageState.NOT_MODIFIED and old is None:
            item.failed(PageState.ERROR, "HTTP 304, with no earlier copy").report_skipped(self.summary)
            return False
        origin = _origin(item)
        same = old is not None and (
            item.state == PageState.NOT_MODIFIED
            or (old["state"], old["digest"], old["detail"]) == (item.state, item.digest, item.detail)
        )
        repeated = old is not None and origin is not None and (
            (same and item.fetched_at is None) or pages.has_capture(store, old["id"], origin)
        )  # fmt: skip
        self._count(item, same or repeated)
        label = models.label_of(store, item.url)
        if label and label["lacks_html"] and item.html and item.digest == label["digest"]:
            models.attach_html(store, label["url"], label_html(item))
        if repeated:
            return False

        self._monitor.before_update(item.site, moment)
        late = old is not None and item.fetched_at is not None and at < old["fetched_at"]
        if old is not None and same and not late:
            page, kept = old["id"], ("state", "detail", "category", "confidence", "model_version")
            values = {name: old[name] for name in kept} | {"changed": False}
            pages.touch(store, page, at)
        else:
            assignment = self._classify(item, label, moment, counted=not same)
            values = _history(item, assignment, late)
            if old is not None and late:  # it joins the history, and the page stays as it is
                pages.seen_earlier(store, page := old["id"], at)
            else:
                page = self._save(item, at, old, assignment)
        values |= {"page": page, "fetched_at": at, "status": item.status, "origin": origin}
        pages.add_capture(store, values)
        if old is not None and origin is None:
            pages.prune_captures(store, page, self._keep)
        self._monitor.update(page, item.site, moment, is_revisit=old is not None, is_latest=not late)
        return not same

    def _classify(self, item: PageItem, label: Row | None, moment: float, counted: bool) -> Assignment:
        if item.example is None:
            return Assignment()
        assignment = self.model_store.assign(item.example, label["category"] if label else None)
        if self._adapt:
            self.model_store.adapt(item.example, assignment, item.site, moment, item.digest)
        if counted and (name := assignment.category):
            self.summary.categories[name] = self.summary.categories.get(name, 0) + 1
        return assignment

    def _count(self, item: PageItem, known: bool) -> None:
        if item.state not in ("ok", PageState.NOT_MODIFIED):
            item.report_skipped(self.summary)
        elif known:
            self.summary.unchanged += 1
        else:
            self.summary.pages += 1

    def _save(self, item: PageItem, at: str, old: Row | None, assignment: Assignment) -> int:
        url = item.url
        values: dict[str, object] = {
            "canonical": urls.other_spelling(url) if item.copy_id else None,
            "site": item.site,
            "is_entry": urls.is_web(url) and urls.is_entry(url),
            "status": item.status,
            "redirect": item.redirect or None,
            **{k: getattr(item, k) for k in ("state", "detail", "title", "truncated", "digest", "wording")},
        }
        if item.text is None:
            return pages.save(self.store, url, at, values, assignment)
        if old is not None:
            self._retire_layout(old, item)
        values |= item.traits
        values |= {"language": item.language or None, "template": self._template(item.site, item)}
        page = pages.save(self.store, url, at, values, assignment)
        pages.save_shape(
            self.store, page, item.packed_features, item.tag_counts, item.layout, item.layout_signature
        )
        self._texts[page] = (item.title, *astuple(item.text))
        return page

    def _retire_layout(self, old: Row, item: PageItem) -> None:
        """Move the old layout to the history; if it differs much, with its skeleton, to draw."""
        if (before := pages.layouts(self.store, [old["id"]]).get(old["id"])) is None:
            return
        sketch = None
        if layout.distance(*map(layout.from_bytes, (before, item.layout))) > _WORTH_A_SKETCH:
            sketch = _sketch(old["url"], next(pages.features(self.store, [old["id"]]))["data"])
        pages.retire_layout(self.store, old["id"], before, sketch)

    def _template(self, site: str, item: PageItem) -> int:
        key = template_key(item.template)
        known = templates.signatures(self.store, site, key)
        place = nearest_template(item.template, list(known.values()))
        if place is None:
            return templates.add(self.store, site, key, item.template)
        return list(known)[place]


def _history(item: PageItem, assignment: Assignment, late: bool) -> dict[str, Any]:
    """The history row of a capture that is not a plain repeat of the one before."""
    return {
        "state": "ok" if item.state == PageState.NOT_MODIFIED else item.state,
        "detail": item.detail,
        "changed": item.state != PageState.NOT_MODIFIED,
        "layout": (item.layout if late else pages.CURRENT_LAYOUT) if item.layout else None,
        "sketch": _sketch(item.url, item.packed_features) if item.layout and late else None,
        **{name: getattr(assignment, name) for name in ("category", "confidence", "model_version")},
    }


def _sketch(url: str, features: bytes) -> bytes | None:
    try:
        return pack_skeleton(PageFeatures.from_bytes(url, features).skeleton)
    except ValueError:  # the damaged features are being replaced anyway
        return None


def _origin(item: PageItem) -> int | None:
    """Identifies a saved copy, so that ingesting it again changes nothing."""
    if not item.copy_id:
        return None
    text = f"{item.copy_id if item.fetched_at is None else item.fetched_at} {item.state} {item.digest}"
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=7).digest())
