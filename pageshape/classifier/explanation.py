"""Why a page got its category, in plain words."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.prediction import Prediction
from pageshape.classifier.vectors import Example, term_ids, to_example
from pageshape.features.arrays import TERM_MASK, Floats, hash_text
from pageshape.features.blocks import BLOCKS
from pageshape.features.page import PageFeatures
from pageshape.features.signals import url_tokens
from pageshape.features.tags import TAGS
from pageshape.features.traits import TRAITS
from pageshape.features.words import to_terms

_ON_ANY_PAGE = (
    "lists",
    "nested_lists",
    "longest_list",
    "headings",
    "links",
    "external_links",
)  # so they say little
_NOT_TO_BE_SEEN = """link_density layout_tables elements depth declares_dark unordered_lists longest_ordered_list
    longest_unordered_list""".split()


def explain(
    model: PageClassifier, page: PageFeatures, prediction: Prediction, words: Sequence[str], method: str
) -> list[str]:
    """One sentence a line. `words` are the page's own, since the model holds only their hashes."""
    order = np.argsort(prediction.distances)[:3].tolist()
    lines = [
        f"{'Nearest' if rank == 0 else 'Then'}: {prediction.categories[k]} at"
        f" {prediction.distances[k]:.2f}"
        f" (structure {prediction.structure[k]:.2f}, content {prediction.content[k]:.2f})."
        for rank, k in enumerate(order)
    ]
    if prediction.unsure:
        lines.append("Unsure: it is not near enough to any category, or none is clearly ahead.")
    if len(order) < 2:
        return lines
    best, second = (prediction.categories[k] for k in order[:2])
    example = to_example(page)
    tags = _deciding_tags(model, example.frequencies, best, second)
    if method in ("tags", "tfda", "papers"):  # the learned terms had no say
        return [*lines, f"Deciding tags: {', '.join(tags)}."] if tags else lines
    if not {best, second} <= model.state.labelled.keys():
        taught = (
            [f"It is like the pages that you labelled {best}."]
            if best in model.state.lessons.profiles
            else []
        )
        return [*lines, *taught, *([f"Deciding tags: {', '.join(tags)}."] if tags else [])]
    sparse, dense = _evidence(model, example, best, second)
    by_source = _by_source(example, sparse, dense)
    scores = model.state.vocabulary.standardised(example)
    measures = {
        f"{'high' if score > 0 else 'low'} {name.replace('_', ' ')} ({page.measures[name]:g})": push
        for name, score, push in zip(example.measures, scores, dense, strict=False)
    }
    for label, found in (
        (f"For {best} over {second}", _strongest(by_source, 4)),
        (f"For {second}", _strongest({k: -v for k, v in by_source.items()}, 2)),
        ("Deciding tags", tags),
        ("Deciding features", _strongest(measures, 4)),
        ("Deciding words", _strongest(_by_word(page, example, sparse, words), 6)),
    ):
        if found:
            lines.append(f"{label}: {', '.join(found)}.")
    return lines


def in_brief(model: PageClassifier, page: PageFeatures, prediction: Prediction, words: Sequence[str]) -> str:
    """The same in a sentence or two, without figures."""
    best, *others = (prediction.categories[k] for k in np.argsort(prediction.distances)[:2].tolist())
    if not others:
        return f"The model knows no other category than {best}."
    if best not in model.state.labelled:
        cause = "it resembles the pages that you labelled so"
    elif others[0] not in model.state.labelled:
        cause = "it is nearer to that than to the pages that you labelled otherwise"
    else:
        example = to_example(page)
        sparse, dense = _evidence(model, example, best, others[0])
        found = _shown_traits(model, page, example, dense)
        if telling := _strongest(_by_word(page, example, sparse, words), 3):
            found.append(f"the word{'s' * (len(telling) > 1)} {', '.join(telling)}")
        sources = _strongest(_by_source(example, sparse, dense), 1) or ["its tags"]
        cause = (
            f"it has {'; '.join(found[:-1])}{'; and ' * (len(found) > 1)}{found[-1]}"
            if found
            else f"of {sources[0]}"
        )
    rival = (
        "No category fits it clearly, and the next guess"
        if prediction.unsure
        else "The next nearest category"
    )
    return f"It is taken for {best} mostly because {cause}. {rival} is {others[0]}."


def _shown_traits(model: PageClassifier, page: PageFeatures, example: Example, pushes: Floats) -> list[str]:
    """Return the telling ones among the things that a person can count on the page."""
    found = {}
    scores = model.state.vocabulary.standardised(example)
    for name, score, push in zip(example.measures, scores, pushes, strict=False):
        if name in TRAITS and name not in _NOT_TO_BE_SEEN:
            trait, number = TRAITS[name], int(page.measures[name])
            noun = trait.noun or name.replace("_", " ")
            noun = re.sub(r"s\b", "", noun, count=1) if number == 1 else noun
            push *= 0.2 if name in _ON_ANY_PAGE else 1
            if trait.is_flag and number:
                found[trait.presence or noun] = push
            elif score > 0 and number >= trait.least:
                found[f"{number:,} {noun}"] = push
            elif score < 0 and name in ("words", "links", "images", "headings"):
                found[f"only {number:,} {noun}" if number else f"no {noun}"] = push
    return _strongest(found, 3)


def _by_source(example: Example, sparse: Floats, dense: Floats) -> dict[str, float]:
    found = {"its layout measures": float(dense.sum())}
    for block, total in zip(BLOCKS, np.bincount(example.blocks, sparse, len(BLOCKS)), strict=True):
        found[block.meaning] = found.get(block.meaning, 0) + total
    return found


def _evidence(model: PageClassifier, example: Example, best: str, second: str) -> tuple[Floats, Floats]:
    """How far each term, and each dense feature, pushes towards `best` and away from `second`."""
    margins, sparse, dense = model.state.margins, np.zeros(len(example.ids)), []
    alpha = model.structure_weight
    for half, share in zip(model.state.vocabulary.vectors(example), (alpha, 1 - alpha), strict=True):
        scores = margins.scores(half)
        ours, theirs = (
            np.argmax(np.where([owner == name for owner in margins.owners], scores, -np.inf))
            for name in (best, second)
        )
        weights = margins.weights[half.rows]
        pushes = share * half.values * (weights[:, ours] - weights[:, theirs])
        sparse[half.kept] = pushes[: len(half.kept)]
        dense.append(pushes[len(half.kept) :])
    return sparse, dense[0]


def _by_word(page: PageFeatures, example: Example, pushes: Floats, words: Sequence[str]) -> dict[str, float]:
    by_id = dict(zip(example.ids.tolist(), pushes.tolist(), strict=True))
    found: dict[str, float] = {}
    words = [word for word in words if len(word) > 1]
    distinct = dict(zip(to_terms(list(words), page.language).tolist(), words, strict=True))
    in_url = {hash_text(word) & TERM_MASK: word for word in url_tokens(page.url) if word.isalpha()}
    for block in (block for block in BLOCKS if block.field or block.name == "url"):
        named = distinct if block.field else in_url
        ids = term_ids(block, np.array(list(named), np.int64)).tolist()
        for word, term in zip(named.values(), ids, strict=True):
            found[f'"{word}"'] = found.get(f'"{word}"', 0) + by_id.get(term, 0)
    return found


def _deciding_tags(model: PageClassifier, page: Floats, best: str, second: str) -> list[str]:
    ours, theirs = model.profile(best), model.profile(second)
    gains = (page - theirs.mean) ** 2 * theirs.tfda_weights - (page - ours.mean) ** 2 * ours.tfda_weights
    nearer = np.abs(page - ours.mean) < np.abs(page - theirs.mean)

    def describe(i: int) -> str:
        return f"<{TAGS[i]}> {page[i]:.1f}% ({best} {ours.mean[i]:.1f}%, {second} {theirs.mean[i]:.1f}%)"

    return _strongest({describe(i): gains[i] for i in np.flatnonzero(nearer).tolist()}, 3)


def _strongest(pushes: dict[str, float], count: int) -> list[str]:
    ranked = sorted(pushes, key=lambda name: -pushes[name])[:count]
    return [name for name in ranked if pushes[name] > 0]
