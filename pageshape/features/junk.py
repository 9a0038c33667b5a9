"""Responses that arrive as status 200 and are no page: challenges, placeholders, walls, shells."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from importlib import resources

import numpy as np

from pageshape.features.parsing import Document
from pageshape.features.skeleton import Role, Skeleton
from pageshape.items import PageState

_PHRASES = tomllib.loads(resources.files(__package__).joinpath("junk_phrases.toml").read_text("utf-8"))
_CUES = {name: re.compile("|".join(patterns)) for name, patterns in _PHRASES.items()}
_SMALL = 400  # words outside the frame; no junk page has more


def diagnose(
    document: Document, tree: Skeleton, title: str, source: str, measures: Mapping[str, float]
) -> tuple[PageState, str] | None:
    """The state and the reason, or None for a real page. Each rule needs a small page and a cue."""
    words, main_words = measures["words"], int(tree.words[tree.main].sum())
    title = title.lower()
    if main_words < 2 * _SMALL and measures["cards"] < 4 and _CUES["default_title"].search(title):
        return PageState.PLACEHOLDER, "a default server page"
    if main_words >= (_SMALL if measures["links"] >= 15 else 3 * _SMALL):
        return None
    if words < _SMALL:  # in reading order, so that a phrase may run across inline tags
        source = " ".join(document.root.itertext())
    text = " ".join(source[:20_000].replace("\x00", " ").lower().split())
    body = text.removeprefix(title).strip()
    headings = [
        " ".join(" ".join(heading.itertext()).lower().split())
        for heading in document.root.xpath("(//h1|//h2)[position() < 3]")
    ]
    if main_words >= _SMALL:
        wall = _is_consent_wall(tree, text, [title, *headings], measures)
        return (PageState.CONSENT_WALL, "only a consent notice") if wall else None
    asks_for_input = measures["login_forms"] or measures["main_inputs"] > 1 or tree.where("textarea").any()
    bare = measures["links"] < 15 and measures["longest_prose"] < 120
    challenges = _CUES["challenge_title"].search(title) or (
        _CUES["challenge"].search(text) and not asks_for_input
    )
    if bare and words < _SMALL and challenges:
        return PageState.BLOCKED, "a bot challenge or a refusal"
    if words < _SMALL and measures["longest_prose"] < 120 and _CUES["parked"].search(text):
        return PageState.PARKED, "a parked domain"
    if bare and words < 150 and _CUES["default"].search(body):
        return PageState.PLACEHOLDER, "a default server page"
    shown = (document.elements[index] for index in np.flatnonzero(tree.main & (tree.words > 0))[:40])
    words_in_main = " ".join(element.text or "" for element in shown).lower().split()
    labels = [*re.split(r" [-|–—·:] |: ", title), *headings[: 1 if main_words > 80 else 2]]
    if main_words < 40:
        labels.append(" ".join(words_in_main))
    slight = measures["longest_prose"] < 80 and not measures["posts"]
    if slight and main_words < 100 and any(_CUES["broken"].search(label[:200]) for label in labels):
        return PageState.ERROR, "an error or maintenance notice"
    if slight and any(_CUES["missing"].search(label[:200]) for label in labels):
        return PageState.SOFT_404, "says that the page was not found"
    if _is_consent_wall(tree, text, [title, *headings], measures):
        return PageState.CONSENT_WALL, "only a consent notice"
    if main_words < 30 and not (measures["inputs"] or measures["videos"]):
        return _diagnose_shell(document, tree, body, main_words, measures)
    return None


def _is_consent_wall(tree: Skeleton, text: str, labels: list[str], measures: Mapping[str, float]) -> bool:
    cues = len(_CUES["consent"].findall(text))
    if (
        not cues
        or not _CUES["accept"].search(text)
        or not _CUES["tracking"].search(text)
        or measures["login_forms"]
    ):
        return False
    overlaid = tree.inside(tree.roles == Role.OVERLAY)
    if tree.words[overlaid].sum() > 10:
        return bool(tree.words[tree.body & ~overlaid].sum() < 8 and not measures["main_inputs"])
    asks = any(_CUES["consent"].search(label) or "before you continue" in label for label in labels)
    choice = tree.where("button").any() or measures["forms"] or measures["words"] < 80
    small = measures["links"] < 15 and measures["headings"] < 6
    words_per_cue = 60 if asks and measures["words"] < _SMALL else 20
    return bool(small and choice and cues > measures["words"] / words_per_cue)


def _diagnose_shell(
    document: Document, tree: Skeleton, body: str, main_words: int, measures: Mapping[str, float]
) -> tuple[PageState, str] | None:
    shown = measures["links"] + measures["images"] + (tree.where("frame") | tree.where("iframe")).sum()
    asks = _CUES["needs_script"].search(f"{body} {document.noscript}".lower())
    waiting = re.match(r"\W*(?:loading|please wait)", body)
    tells = re.search(r"enabl|requir|need|turn on|aktivier", f"{body} {document.noscript}".lower())
    if asks and tells and measures["links"] < 3 and (main_words < 5 or _CUES["needs_script"].search(body)):
        return PageState.NEEDS_JAVASCRIPT, "asks for JavaScript"
    skips = re.fullmatch(r"skip to [\w ]{1,20}", body)
    blank = measures["words"] == 0 or skips or (waiting and measures["words"] < 6)
    if blank and document.scripts and measures["links"] == bool(skips) and shown < 2:
        return PageState.NEEDS_JAVASCRIPT, "an empty shell for scripts to fill"
    if measures["words"] == 0 and shown == 0 and measures["elements"] < 30:
        return PageState.EMPTY, "nothing to show"
    return None
