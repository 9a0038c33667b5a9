"""The first step, in workers: a page becomes a finished record, so that the writer has nothing left to unpack."""

from __future__ import annotations

import hashlib
import json
import pickle
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pageshape.classifier.prediction import Scores
from pageshape.classifier.vectors import Example
from pageshape.core.items import Navigation, PageItem
from pageshape.features.tags import TAGS
from pageshape.features.traits import TRAITS
from pageshape.readers.reading import Purpose, ReadPage, read
from pageshape.similarity import layout
from pageshape.store import compression
from pageshape.store.links import PackedLinks
from pageshape.store.pages import PageData
from pageshape.templates.profile import Profile

if TYPE_CHECKING:  # a worker imports the learner only when it is sent one
    from pageshape.classifier.learner import PageClassifier


@dataclass(frozen=True)
class Content:
    """What is known of a real page."""

    data: PageData  # for its rows
    signature: bytes
    selectors: str  # the stable names in its signature, a line each
    profile: Profile  # the signature as templates are compared with it
    evidence: Example | Scores  # for its category; the latter once a worker has scored it
    scored_by: int | None = None  # the version of that worker's model


@dataclass(frozen=True, repr=False)
class Record(PageItem):
    """A fetch that is ready to be stored, whatever it gave."""

    navigation: Navigation = field(default_factory=Navigation)
    html: bytes = b""  # the body as it was served, compressed
    checksum: int = 0  # of that body
    content: Content | None = None  # if its state is OK

    @property
    def digest(self) -> int:
        return self.content.data.digest if self.content else 0

    @property
    def packed_features(self) -> bytes:
        return self.content.data.features if self.content else b""


def prepare(item: PageItem, purpose: Purpose = Purpose.STORE) -> Record:
    """Read an item, and make its record."""
    return to_record(read(item, purpose))


def to_record(page: ReadPage) -> Record:
    """Pack a page that was read to be stored. One that came from the database is only passed on."""
    if page.body is None or page.span or page.is_stored:
        return page.into(Record, navigation=page.navigation)
    html, checksum = compression.compress(page.body), checksum_of(page.body)
    return page.into(
        Record, body=None, navigation=page.navigation, html=html, checksum=checksum, content=_content(page)
    )


def checksum_of(body: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(body, digest_size=7).digest())


def _content(page: ReadPage) -> Content | None:
    features, text, signature = page.features, page.text, page.signature
    if features is None or text is None or signature is None or page.example is None:
        return None
    shingles, counts = layout.shingles(features.skeleton), features.skeleton.tag_counts.tolist()
    tag_counts = {tag: count for tag, count in zip(TAGS, counts, strict=True) if count}
    data = PageData(
        digest=page.digest,
        steady_digest=page.steady_digest,
        wording=page.wording,
        main_words=int(features.skeleton.words[features.skeleton.main].sum()),
        language=features.language or None,
        canonical_url=page.canonical_url or None,
        traits=tuple(features.measures[name] for name in TRAITS),
        features=features.to_bytes(),
        tag_counts=json.dumps(tag_counts, separators=(",", ":")),
        layout=shingles.tobytes(),
        simhash=layout.simhash(shingles),
        links=PackedLinks.of(page.url, page.site_links),
        text=(page.title, text.headings, text.emphasis, text.body),
    )
    return Content(data, signature.to_bytes(), "\n".join(page.selectors), Profile.of(signature), page.example)


class Scorer:
    """Does the costly half of classifying a record, with a copy of the writer's model.

    The copy is unpickled for the first page that needs it, so a worker that meets only 304s never loads it.
    """

    def __init__(self, model: PageClassifier, version: int | None) -> None:
        self.version = version
        self._model: PageClassifier | bytes = model

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_model": pickle.dumps(self._loaded(), pickle.HIGHEST_PROTOCOL)}

    def _loaded(self) -> PageClassifier:
        model: PageClassifier = pickle.loads(held) if isinstance(held := self._model, bytes) else held
        self._model = model
        return model

    def __call__(self, record: Record) -> Record:
        content = record.content
        if content is None or isinstance(content.evidence, Scores) or not self._loaded().categories:
            return record
        scores = self._loaded().score_one(content.evidence)
        return replace(record, content=replace(content, evidence=scores, scored_by=self.version))
