"""Which template built a page: the frame around its content, and the wrapper that holds it.

Prose plays no part, because two chapters of one manual can share hardly a tag.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pageshape.features.arrays import hash_text
from pageshape.features.names import name_words
from pageshape.features.parsing import Document
from pageshape.features.skeleton import Role, Skeleton
from pageshape.features.tags import TAGS, tag_set
from pageshape.similarity import layout

_WRAPPERS = tag_set("custom div main article section form")
_FRAME_DEPTH = 2  # below the top of a region; deeper down, menus follow the content
_SAME_FRAME = 0.6
_KEY_BYTES = 4
_SLIGHT_FRAME = 3
_SECTION = TAGS.index("section")
_HABITUAL_META = ("generator", "viewport", "resource-type", "theme-color", "format-detection")


def template_signature(
    document: Document, tree: Skeleton, measures: Mapping[str, float], generator: str
) -> bytes:
    """A key that must match, then a set of hashes that must be close."""

    def name(index: int) -> str:
        first = re.match(r"[\W_]*([^\W_]*)", document.elements[index].get("class", ""))
        return f"{TAGS[tree.tags[index]]}.{''.join(name_words(first[1]) if first else ())}"

    content = tree.totals(tree.words * tree.main)
    at = int(np.argmax(tree.where("body")))
    spine: list[str] = []
    while len(holders := [child for child in tree.children(at) if content[child]]) == 1:
        if not _WRAPPERS[tree.tags[holders[0]]] or tree.tags[at] == _SECTION or len(spine) > 20:
            break
        spine.append(name(at := holders[0]))
    without_version = re.split(r"[^a-zA-Z ]", generator, maxsplit=1)[0].lower()
    key = f"{without_version} {spine} {_purpose(tree, measures)}"

    head = list(document.root.find("head").iter("link", "meta"))
    region = (tree.roles > 0) & (tree.roles < Role.OVERLAY)
    region &= tree.levels(region) == 1
    shallow = tree.inside(region) & (tree.depths - tree.depths[tree.nearest(region)] <= _FRAME_DEPTH)
    parts = {f"{name(tree.parents[i])}>{name(i)}" for i in np.flatnonzero(shallow)[:300].tolist()}
    # How a generator writes the top of a page is much the same on all its pages.
    habits = [element.get("charset") or element.get("http-equiv", "").lower() for element in head]
    key += f"{document.root.getroottree().docinfo.doctype.lower()} {document.root.get('xmlns')}"
    key += f" {[habit for habit in habits if habit.lower() in ('utf-8', 'content-type')][:1]}"
    if len(parts) < _SLIGHT_FRAME:  # with little frame to go by, the head must match instead
        marks = " ".join(sorted({_head_part(element) for element in head})).strip()
        body = int(np.argmax(tree.where("body")))
        key += marks or " ".join(map(name, tree.children(body)[:3]))  # or, with none, the opening
    parts |= {f"body@{attribute}" for attribute in document.root.find("body").keys()}  # noqa: SIM118
    for part in map(_head_part, head):
        parts |= {f"{part}:{copy}" for copy in range(3 if part.startswith("sheet") else 1)}
    hashes = np.unique(np.array([hash_text(part) & 0xFFFF for part in (*parts, "page")], "<u2"))
    return hash_text(key).to_bytes(_KEY_BYTES) + hashes.tobytes()


def _head_part(element: Any) -> str:
    if element.tag == "meta":
        name = (element.get("name") or "").lower()
        return name if name in _HABITUAL_META else ""
    if "stylesheet" not in element.get("rel", "").lower():
        return ""
    return "sheet " + re.split(r"[^a-zA-Z]", element.get("href", "").rpartition("/")[2])[0]


def _purpose(tree: Skeleton, measures: Mapping[str, float]) -> str:
    """Tells apart templates that put their content straight into one shared wrapper."""
    if measures["card_share"] > 0.5 and (measures["main_images"] > 2 or measures["prices"] > 2):
        return "cards"
    priced = measures["prices"] and measures["main_images"] and measures["longest_prose"] < 300
    return "offer" if priced or (tree.main & tree.where("form")).any() else ""


def template_key(signature: bytes) -> bytes:
    return signature[:_KEY_BYTES]


def nearest_template(signature: bytes, known: Sequence[bytes]) -> int | None:
    """The position in `known` of the template that this page was built on, if any."""
    key = template_key(signature)
    candidates = [i for i, other in enumerate(known) if template_key(other) == key]
    for index in candidates:
        if known[index] == signature:
            return index
    frames = [layout.from_bytes(known[index][_KEY_BYTES:]) for index in candidates]
    cosines = layout.similarities(layout.from_bytes(signature[_KEY_BYTES:]), frames)
    return candidates[int(np.argmax(cosines))] if candidates and cosines.max() >= _SAME_FRAME else None
