"""The starter on whole sites that it has not seen, ingested as a user would."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from benchmarks import held_out
from benchmarks.held_out import FOLDS, SET_ASIDE
from pageshape import Database
from pageshape.core import urls
from pageshape.records import Page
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


def taught_in(db: Database, kind: str, seed: int) -> tuple[list[bool], float]:
    """Teach a kind from five sites: of `sites` if two more have it, and else gathered ones.

    Returns whether each other page that it takes is right, and the F1.
    """
    stored, others = ([s for s, _ in held_out.training_pages() if s.collection == name] for name in WHOLE)
    own = {source.site: source for source in stored if source.label == kind}
    offered = own if len(own) >= 7 else {source.site: source for source in others if source.label == kind}
    taught = random.Random(seed).sample(list(offered.values()), 5)
    db.learn_from(held_out.write_manifest(db.path.with_name("taught.csv"), taught))
    moved, rest = (
        {page.url for page in db.export(category=kind)},
        [one for one in stored if one not in taught],
    )
    db.forget(*(label.url for label in db.labels()))
    taken = [source for source in rest if source.url in moved]
    return [is_right(source, kind) for source in taken], f1(
        taken, kind, sum(one.label == kind for one in rest)
    )


def new_kinds(turns: Sequence[int] = range(_STARTERS)) -> None:
    """A starter that has seen neither a kind nor `sites` ingests them, and is taught the kind, twice over."""
    test = [source for source, _ in held_out.training_pages() if source.collection == "sites"]
    scores, right = {}, []
    for kinds in (TAUGHT[turn::_STARTERS] for turn in turns):
        with held_out.database(held_out.without({source.site for source in test}, kinds), test) as db:
            for kind in kinds:
                draws = [taught_in(db, kind, seed) for seed in range(2)]
                right += [hit for hits, _ in draws for hit in hits]
                scores[kind] = round(fmean(score for _, score in draws), 2)
    print(
        f"of {len(right)} pages taken, {fmean(right):.2f} right; mean F1 {fmean(scores.values()):.3f} {scores}"
    )


PARTS = [unseen_sites, newspapers, new_kinds]
