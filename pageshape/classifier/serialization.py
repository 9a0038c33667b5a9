"""A model as plain numbers. Never a pickle, so a model file can run no code."""

from __future__ import annotations

import io
import json
from dataclasses import asdict
from functools import cache, lru_cache
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.lessons import Lesson, Lessons
from pageshape.classifier.margins import Centroids
from pageshape.classifier.profiles import Profile
from pageshape.classifier.state import Kind
from pageshape.classifier.tag_distance import Correlations
from pageshape.classifier.vectors import Vocabulary
from pageshape.errors import PageshapeError, UsageError
from pageshape.features.arrays import Array, pack, unpack

# Raise this when the file's layout changes, and have `load` go on reading the earlier ones. New
# blocks, measures and parameters need no new format: a file records those that it was trained with.
FORMAT = 3
_MAGIC = b"pageshape model\n"
# What a file was trained with if its header does not say.
_FORMAT_1: dict[str, Any] = {
    "unnamed": [],
    "emphasis": {
        **dict.fromkeys(("main_names", "phrases", "url_grams"), 1.2),
        "nesting": 0.75,
        "cues": 1.5,
        "measures": 0.72,
        "derived": 0.72,
    },
    "lessons": [],
    "kinds": [("homepage", {"stands_alone": True, "is_front": True}), ("links", {"stands_alone": True})],
    "parameters": {
        "C": 1 / 6,
        "n_components": 384,
        "min_labels": 30,
        "fading_factor": 1 / 300,
        "unsure_below": 0.5,
    },
    "blocks": {
        "nesting": 0.7,
        "main_names": 1.0,
        "names": 0.8,
        "declared": 0.5,
        "content": 1.0,
        "main": 1.0,
        "lead": 1.5,
        "heading": 0.3,
        "control": 1.0,
        "phrases": 1.0,
        "links": 0.5,
        "url": 0.9,
        "url_grams": 0.4,
    },
}


class DamagedModelError(ValueError):
    """The bytes are not a whole model."""


class NewerModelError(PageshapeError):
    """The model is whole, and only a later release can read it."""


def dump(model: PageClassifier, compact: bool = False) -> bytes:
    """Save exactly; or, for shipping, with fewer digits and one AROW precision for all categories."""
    vocabulary, margins = model.state.vocabulary, model.state.margins
    margins.reserve(vocabulary.size)
    model.state.centroids.reserve(vocabulary.size, len(model.state.labelled))
    ids = np.flatnonzero(vocabulary.row)
    seen = np.flatnonzero(vocabulary.seen)
    rows = np.concatenate(([0], vocabulary.row[ids]))

    def table(values: Array) -> Array:
        kept: Array = values[rows].T
        if compact:  # half precision, rounded to four bits of mantissa
            kept = ((kept.astype(np.float16).view(np.uint16) + 32) & 0xFFC0).view(np.float16)
        return kept

    names = list(model.state.labelled)
    sketches = [model.state.memory.sketches[name] for name in names]
    unnamed, lessons = model.state.memory.unnamed, model.state.lessons
    taught = [lesson.to_bytes() for lesson in lessons.lessons]
    header = {
        "format": FORMAT,
        "parameters": {name: getattr(model, name) for name in _FORMAT_1["parameters"]},
        "blocks": vocabulary.block_weights,
        "emphasis": vocabulary.emphasis,
        "correlated": model.state.correlations.pages,
        "categories": names,
        "born": [model.state.pages_before[name] for name in names],
        "owners": margins.owners,
        "sketches": list(map(len, sketches)),
        "unnamed": list(map(len, unnamed)),
        "lessons": list(zip(lessons.categories, map(len, taught), strict=True)),
        "kinds": [(name, asdict(kind)) for name, kind in model.state.kinds.items()],
        "pages": vocabulary.pages,
        "scales": vocabulary.scales,
    }
    arrays = {
        "ids": np.diff(ids, prepend=0),
        "seen_ids": np.diff(seen, prepend=0),
        "seen": vocabulary.seen[seen],
        "weights": table(margins.weights),
        "precision": table(margins.precision.mean(axis=1, keepdims=True) if compact else margins.precision),
        "centroids": table(model.state.centroids.sums),
        "profiles": np.array([model.state.labelled[name].to_row() for name in names]),
        "products": model.state.correlations.products,
        "mix": model.state.stacker.weights,
        "memory": np.array([one for kept in sketches + unnamed for one in kept], np.int8),
        "lessons": np.frombuffer(b"".join(taught), np.int8),
    }
    return _MAGIC + pack(header, arrays, level=9 if compact else 1)


def load(data: bytes) -> PageClassifier:
    if not data.startswith(_MAGIC):
        raise DamagedModelError("not a pageshape model")
    try:
        text, arrays = _unpacked(data)
        header = _FORMAT_1 | json.loads(text)
        model, names = PageClassifier(**header["parameters"]), header["categories"]
        model.state.vocabulary = Vocabulary(model.n_components, header["blocks"], header["emphasis"])
        model.state.labelled = dict(zip(names, map(Profile.from_row, arrays["profiles"]), strict=True))
        model.state.pages_before = dict(zip(names, header["born"], strict=True))
        vocabulary, margins = model.state.vocabulary, model.state.margins
        vocabulary.pages, vocabulary.scales = header["pages"], header["scales"]
        vocabulary.assign_rows(np.cumsum(arrays["ids"], dtype=np.int64))
        vocabulary.seen[np.cumsum(arrays["seen_ids"], dtype=np.int64)] = arrays["seen"]
        margins.owners = header["owners"]
        margins.weights, margins.precision = arrays["weights"], arrays["precision"]
        model.state.centroids = Centroids(arrays["centroids"])
        model.state.correlations = Correlations(arrays.get("products"), header.get("correlated", 0))
        model.state.stacker.resume(arrays["mix"], model.state.trained_pages)
        sketches = (one.ravel() for one in arrays["memory"].astype(np.int8))
        for name, count in zip(names, header["sketches"], strict=True):
            model.state.memory.sketches[name] = [next(sketches) for _ in range(count)]
        model.state.memory.unnamed = [[next(sketches) for _ in range(count)] for count in header["unnamed"]]
        taught = io.BytesIO(arrays["lessons"].astype(np.int8).tobytes() if header["lessons"] else b"")
        model.state.lessons = Lessons(
            tuple(name for name, _ in header["lessons"]),
            tuple(Lesson.from_bytes(taught.read(size)) for _, size in header["lessons"]),
        )
        model.state.kinds = {name: Kind(**kind) for name, kind in header["kinds"]}
    except (ValueError, KeyError, IndexError, TypeError, StopIteration, UsageError) as error:
        raise DamagedModelError(f"the model cannot be read: {error}") from None
    return model


@lru_cache(maxsize=1)
def _unpacked(data: bytes) -> tuple[str, dict[str, Array]]:
    """Return a file's header as JSON, and its arrays. Its models share those, and copy a table to change it."""
    header, arrays = unpack(data[len(_MAGIC) :], widen=False)
    if header["format"] > FORMAT:
        raise NewerModelError(
            f"the model was written by a newer pageshape (format {header['format']};"
            f" this release reads up to {FORMAT}). Upgrade pageshape"
        )
    for name in ("weights", "precision", "centroids"):
        arrays[name] = np.array(arrays[name].T, np.float32, order="C")
    for array in arrays.values():
        array.flags.writeable = False
    return json.dumps(header), arrays


@cache
def starter_bytes() -> bytes:
    return resources.files(__package__).joinpath("starter.model").read_bytes()


def is_model_file(path: Path) -> bool:
    """An empty file counts, so that one may be overwritten."""
    try:
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) in (_MAGIC, b"")
    except OSError:
        return False
