"""The starter on whole sites that it has not seen, ingested as a user would."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from benchmarks import held_out
from benchmarks.held_out import FOLDS, SET_ASIDE
from pageshape.classifier import serialization
from pageshape.core import urls
from pageshape.records import Page
from pageshape.teaching.drafts import Draft
from pageshape.teaching.label_pages import Label
from scripts.starter import Source

Results = list[tuple[Source, Page]]
WHOLE = ("sites", "gathered")
# Narrow kinds, such as a user might add.
TAUGHT = "faq pricing download video form job event profile recipe legal contact product login search".split()
_STARTERS = 4  # each lacks a quarter of those, which is quicker than one for each and no easier


@cache
def ingested(fold: int, adapt: bool = True) -> Results:
    model, unseen = held_out.held_out(fold)
    sources = [source for source, _ in unseen if source.collection in WHOLE]
    with held_out.database(model, sources, adapt) as db:
        stored = {page.url: page for page in db.export()}
        if adapt:
            events = [event.summary[:120] for event in db.drift() if event.kind == "new-layout"]
            print(f"fold {fold}: {len(db.groups())} groups that fit no kind; events: {events}", flush=True)
    return [(source, stored[source.url]) for source in sources]


def is_right(source: Source, category: str | None) -> bool:
    return category in (source.label, source.also)


def accuracy(results: Results) -> float:
    return fmean(is_right(source, page.category) for source, page in results)


def report(name: str, folds: Sequence[int], collection: str) -> Results:
    adapted, alone = (
        [pair for fold in folds for pair in ingested(fold, adapt) if pair[0].collection == collection]
        for adapt in (True, False)
    )
    sure = [pair for pair in adapted if not pair[1].unsure]
    print(
        f"{name}: {len(adapted)} pages of {len({source.site for source, _ in adapted})} sites,"
        f" right {accuracy(adapted):.3f},"
        f" not adapting {accuracy(alone):.3f}; sure of {len(sure) / len(adapted):.3f}, right {accuracy(sure):.3f}"
    )
    return adapted


def f1(taken: Sequence[Source], kind: str, pages: int) -> float:
    """Return the F1 of a kind that has this many pages. A page whose `also` it is counts as right if it is taken."""
    precision = sum(is_right(source, kind) for source in taken) / max(1, len(taken))
    recall = sum(source.label == kind for source in taken) / pages
    return 2 * precision * recall / max(precision + recall, 1e-9)


def unseen_sites() -> None:
    both = []
    for collection in WHOLE:
        both += report(collection, FOLDS, collection)
        report(f"{collection}, set aside", [SET_ASIDE], collection)
    print(f"not in English: {accuracy([pair for pair in both if pair[0].language != 'en']):.3f}")
    sizes = Counter(source.label for source, _ in both)
    scores = {
        kind: f1([s for s, page in both if page.category == kind], kind, n) for kind, n in sizes.items()
    }
    print(
        "F1:",
        ", ".join(f"{kind} {scores[kind]:.2f}" for kind in sorted(scores, key=lambda kind: -scores[kind])),
    )


def newspapers() -> None:
    """Search among the front pages of `styled`, `sites` and the gathered sites."""
    counts = defaultdict[str, list[bool]](list)
    for fold in FOLDS:
        model, unseen = held_out.held_out(fold)
        fronts = {s.url: s for s, _ in unseen if s.collection in (*WHOLE, "styled") and urls.is_entry(s.url)}
        with held_out.database(model, fronts.values()) as db:
            found = [hit.url for hit in db.search("looks like a newspaper", limit=1000).pages if not hit.near]
        counts["results that are right"] += [is_right(fronts[url], "newspaper") for url in found]
        for source in (one for one in fronts.values() if one.label == "newspaper"):
            counts[f"found, of {source.collection}"].append(source.url in found)
    for name, hits in counts.items():
        print(f"{name}: {sum(hits)} of {len(hits)}")


def new_kinds() -> None:
    """A starter that has seen neither a kind nor `sites` is taught it from five gathered sites, five times over."""
    test = [pair for pair in held_out.training_pages() if pair[0].collection == "sites"]
    scores, right = {}, []
    without = cache(
        lambda turn: held_out.without({source.site for source, _ in test}, TAUGHT[turn::_STARTERS])
    )
    for place, kind in enumerate(TAUGHT):
        base = serialization.load(without(place % _STARTERS))
        others = {
            s.site: p for s, p in held_out.training_pages() if (s.collection, s.label) == ("gathered", kind)
        }
        draws = []
        for seed in range(5):
            taught = random.Random(seed).sample(list(others.values()), 5)
            model = (
                Draft(base)
                .amended({p.site: Label(p.example.alone or p.example, kind) for p in taught})
                .model()
            )
            taken = [s for s, p in test if model.predict_one(p.example.alone or p.example) == kind]
            draws.append(f1(taken, kind, sum(source.label == kind for source, _ in test)))
            right += [is_right(source, kind) for source in taken]
        scores[kind] = round(fmean(draws), 2)
    print(
        f"a new kind from five sites: {fmean(right):.2f} right, mean F1 {fmean(scores.values()):.3f} {scores}"
    )


PARTS = [unseen_sites, newspapers, new_kinds]
