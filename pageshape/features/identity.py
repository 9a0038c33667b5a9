"""What sets a page apart from the others of its site: its own name, opening, wrapper classes, and where it links."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice
from urllib.parse import unquote

import numpy as np

from pageshape.core import urls
from pageshape.features import cues
from pageshape.features.arrays import Ints, hash_texts, places_of
from pageshape.features.page import PageFeatures
from pageshape.features.parsed import ParsedPage
from pageshape.features.signals import step
from pageshape.features.words import split, to_terms

_DIGITS = re.compile(r"[0-9]+")
_FILE = re.compile(r"(?:index)?\.\w{3,4}$")
_OPENING_WORDS, _HEADINGS, _CLASSES, _LINKS = 50, 12, 30, 200
_PLAYER = re.compile(r"youtu|vimeo|soundcloud|spotify|player|podcast")
_FILE_KINDS = {
    extension: kind
    for kind, extensions in {
        "file": "pdf zip doc docx gz exe dmg xls xlsx deb",
        "picture": "jpg jpeg png",
        "recording": "mp3 mp4",
    }.items()
    for extension in extensions.split()
}
_RELATIONS = ("child", "above", "sibling", "same host", "elsewhere")


def name(page: ParsedPage) -> Ints:
    """Return the words of the page's own title and of its first heading."""
    return to_terms((word for words in page.own_names.values() for word in words), page.words.language)


def name_cues(page: ParsedPage) -> Ints:
    """Return the kinds that the page's own title and first heading name, and the length of each."""
    names = page.own_names.items()
    lengths = (f"{place} {min(len(words), 8)}" for place, words in names)
    return hash_texts([*lengths, *(cue for place, words in names for cue in cues.in_words(place, words))])


def opening(page: ParsedPage) -> Ints:
    """Return the first words of the main region."""
    words = page.words
    chosen = places_of(words.drawn & page.tree.main[words.owners])
    first = np.argsort(words.owners[chosen], kind="stable")[:_OPENING_WORDS]
    return words.terms[chosen[first]]


def wrappers(page: ParsedPage) -> Ints:
    """Return the whole classes of `body`, `main` and `article`, where publishing systems write the type of page."""
    tokens = [""]
    for index in places_of(page.where("body main article"))[:4].tolist():
        attribute = page.names.labels[page.names.class_of[index]]
        classes = _DIGITS.sub("", attribute[:2000].lower()).split()[:_CLASSES]
        tokens += classes if page.document.tag(index) == "body" else [f"inner {one}" for one in classes[:8]]
    return hash_texts(tokens)


def holdings(page: ParsedPage) -> Ints:
    """Return roughly how many things of each type the page declares, and its players, maps and questions."""
    declared = Counter("Event" if one.endswith("Event") else one for one in page.notes.schema_types)
    frames = [one.get("src") or one.get("data-src", "") for one in page.document.every("iframe")]
    counts = {
        "frames": len(frames),
        "players": sum(bool(_PLAYER.search(source[:200])) for source in frames),
        "maps": sum("map" in source[:200] for source in frames),
        "questions": sum(one.rstrip().endswith(("?", "？")) for one in page.headings("h2 h3 h4", _HEADINGS)),
    }
    return hash_texts(
        [
            *(f"{one} {min(n, 3)}" for one, n in declared.items()),
            *(f"{one} {step(n)}" for one, n in counts.items()),
        ]
    )


def link_relations(page: ParsedPage) -> Ints:
    """Return roughly how many of the main region's links lead below, above and beside its URL, and to files."""
    if not urls.is_web(page.url):
        return hash_texts(())
    own, in_main = urls.place_key(page.url), page.tree.main.tolist()
    folder, host = own.rpartition("/")[0], own.partition("/")[0]
    counts = dict.fromkeys((*_RELATIONS, *_FILE_KINDS.values()), 0)
    targets = dict.fromkeys(to for index, to in page.links.leaving.items() if in_main[index])
    for target in map(urls.place_key, islice(targets, _LINKS)):
        if target.partition("/")[0] != host:
            counts["elsewhere"] += 1
        elif target.startswith((f"{own}/", f"{own}?")):
            counts["child"] += 1
        elif own.startswith(f"{target}/"):
            counts["above"] += 1
        else:
            counts["sibling" if target.rpartition("/")[0] == folder else "same host"] += 1
        if kind := _FILE_KINDS.get(target.rpartition(".")[2]):
            counts[kind] += 1
    return hash_texts(f"{name} {step(count)}" for name, count in counts.items())


def _steps(url: str) -> list[str]:
    path = url[len(urls.origin(url)) :].partition("?")[0][:300] if urls.is_web(url) else ""
    return list(filter(None, _FILE.sub("", unquote(path).lower()).split("/")))


def url_end(page: PageFeatures) -> Ints:
    """Return the last step of the URL's path, its words if it is short, and the words of its folder."""
    if not urls.is_web(page.url):
        return hash_texts(())
    steps = _steps(page.url)
    folder, last = ["", "", *steps][-2:]
    words = split(last)
    shape = (
        f"entry {urls.is_entry(page.url)}",
        f"{min(len(steps), 4)} {min(len(words), 5)}",
        _DIGITS.sub("9", last),
    )
    return hash_texts(
        [*shape, *(f"last {one}" for one in words if len(words) < 4), *(f"in {one}" for one in split(folder))]
    )


def url_end_cues(page: PageFeatures) -> Ints:
    """Return the kinds that the last step of the URL's path names, and those that its folders name."""
    *folders, last = "", *_steps(page.url)
    found = [*cues.in_words("end", split(last)), *cues.in_words("folder", split(" ".join(folders)))]
    return hash_texts(["", *found] if urls.is_web(page.url) else ())
