"""The copy of a page that a label keeps: its features, and its HTML to extract them from again."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from pageshape.classifier.vectors import Example, to_example
from pageshape.features import version
from pageshape.features.decoding import decode
from pageshape.features.extraction import wording_digest
from pageshape.features.page import PageFeatures
from pageshape.readers.reading import ReadPage, extract
from pageshape.similarity import layout
from pageshape.store import compression, labels
from pageshape.store.connection import Store
from pageshape.store.labels import LabelCopy, StoredLabel
from pageshape.store.pages import PageData

log = logging.getLogger("pageshape")
_SAME_LAYOUT = 0.35  # distance, within which a page that has changed still stands for its label


@dataclass(frozen=True)
class Label:
    example: Example
    category: str
    reach: str = "similar"
    new_features: bytes | None = None  # if they had to be extracted again


@dataclass(frozen=True, repr=False)
class LabelItem(ReadPage):
    """A page that is ready to be learned from: its `example` and `digest`, and the copy that its label keeps."""

    packed_features: bytes = b""
    html: bytes | None = None


def to_label_item(page: ReadPage) -> LabelItem:
    """Pack a page that was read to be stored."""
    if page.features is None:
        return page.into(LabelItem, body=None)
    html = _label_html(page.body, page.content_type) if page.body else None
    return page.into(
        LabelItem,
        body=None,
        example=page.example,
        digest=page.digest,
        packed_features=page.features.to_bytes(),
        html=html,
    )


def save(store: Store, item: LabelItem, reach: str, at: str) -> None:
    labels.save(store, item.url, item.label, reach, at, item.digest, item.packed_features, item.html)


def read_all(store: Store, from_html: bool = False) -> dict[str, Label]:
    """Return the labels by URL.

    By URL. Outdated features, or with `from_html` all, are extracted again where the HTML is there.
    """
    found = {}
    for row in labels.with_copies(store):
        stored = _stored(row.url, row.features)
        is_usable = stored is not None and stored.version >= version.VERSION and not from_html
        if not is_usable and (fresh := _extracted(row.url, row.html)):
            found[row.url] = Label(to_example(fresh), row.category, row.reach, fresh.to_bytes())
        elif stored:
            found[row.url] = Label(to_example(stored), row.category, row.reach)
        else:
            log.warning("%s: the saved copy is damaged; teach this page again", row.url)
    return found


def without(store: Store, left_out: Collection[str]) -> dict[str, Label]:
    """Return the stored labels, but for those of these URLs."""
    return {url: label for url, label in read_all(store).items() if url not in left_out}


def latest(store: Store, category: str, limit: int) -> list[PageFeatures]:
    found = (_stored(row.url, row.features) for row in labels.latest_features(store, category, limit))
    return list(filter(None, found))


def upgrade(store: Store, label: StoredLabel, data: PageData, html: bytes, content_type: str) -> None:
    """Give a label that has no HTML that of its page, unless the page has become something else."""
    taught = _stored(label.url, labels.contents(store, label.url).features)
    if taught and data.digest != label.digest:
        moved = layout.distance(layout.shingles(taught.skeleton), layout.from_bytes(data.layout))
        if moved > _SAME_LAYOUT:
            return
    labels.update(
        store, label.url, data.features, data.digest, _label_html(compression.decompress(html), content_type)
    )


def html_of(store: Store, url: str) -> bytes | None:
    """Return a label's HTML as UTF-8."""
    label = labels.of(store, url)
    return _unpacked(labels.contents(store, label.url).html) if label else None


def of_files_worded(store: Store, wordings: Collection[int]) -> Iterator[LabelCopy]:
    """Yield the labels of files whose words have one of these digests."""
    for row in labels.of_files(store):
        if (features := _stored(row.url, row.features)) and wording_digest(features) in wordings:
            yield row


def _label_html(body: bytes, content_type: str) -> bytes:
    """Compress a label's HTML without a dictionary, so that it outlives its page."""
    return zlib.compress(decode(body, content_type).utf8)


def _unpacked(html: bytes | None) -> bytes | None:
    with suppress(zlib.error, TypeError):
        return zlib.decompress(html or b"")
    return None


def _stored(url: str, features: bytes) -> PageFeatures | None:
    with suppress(ValueError):
        return PageFeatures.from_bytes(url, features)
    return None


def _extracted(url: str, html: bytes | None) -> PageFeatures | None:
    body = _unpacked(html)
    return extract(body, url, "text/html; charset=utf-8").features if body else None
