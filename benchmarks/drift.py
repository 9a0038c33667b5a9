"""Delays and false alarms of drift detection on streams of real pages, beside plain ADWIN."""

from __future__ import annotations

import random
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.data import items
from pageshape import Database
from pageshape.items import PageItem
from pageshape.pipeline.model_store import ModelStore, open_or_create
from pageshape.pipeline.writer import PageWriter
from pageshape.records import Event
from pageshape.similarity import tfda
from pageshape.store import events, pages
from pageshape.times import from_iso
from scripts.starter import CORPUS

START, STEP = 1_700_000_000, 60
RUNS = 10


def play(stream: Sequence[PageItem]) -> tuple[list[Event], dict[str, list[int]]]:
    """Our events; and where ADWIN fires, on each category's share and on its TFDA distance."""
    from river.drift import ADWIN

    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_or_create(Path(folder, "drift.db"), time.time)) as store,
    ):
        model_store = ModelStore(store, time.time)
        writer = PageWriter(model_store)
        fixed = dict(model_store.sync().state.labelled)
        timed = [replace(c, fetched_at=START + STEP * n) for n, c in enumerate(stream)]
        for start in range(0, len(timed), 64):
            writer.write(timed[start : start + 64])
        writer.finish()
        given = {page["url"]: page["category"] for page in pages.export(store)}
        found = events.listed(store)
    detectors = {(kind, name): ADWIN() for kind in ("mix", "profile") for name in fixed}
    fired: dict[str, list[int]] = {"mix": [], "profile": []}
    for number, item in enumerate(stream):
        category, profile = given[item.url], fixed[given[item.url]]
        assert item.example
        distance = float(tfda.distance(item.example.frequencies, profile.mean, profile.tfda_weights))
        values = {("mix", name): float(name == category) for name in fixed} | {
            ("profile", category): distance
        }
        for key, value in values.items():
            detectors[key].update(value)
            if detectors[key].drift_detected:
                fired[key[0]].append(number)
    return found, fired


def position(event: Event) -> int:
    return round((from_iso(event.detected_at) - START) / STEP)


def in_bursts(stream: Sequence[PageItem], rng: random.Random) -> list[PageItem]:
    order = {site: rng.random() for site in sorted({item.site for item in stream})}
    return sorted(stream, key=lambda item: order[item.site])


@cache
def _labelled(collection: str, label: str) -> list[PageItem]:
    return [item for item in items(collection) if item.label == label]


def quiet_streams() -> None:
    ours: Counter[str] = Counter()
    adwin = 0
    for seed in range(20):
        rng, stream = random.Random(seed), items("types") + items("fronts") * (seed % 4 > 1)
        found, fired = play(in_bursts(stream, rng) if seed % 2 else rng.sample(stream, len(stream)))
        ours.update(event.kind for event in found)
        adwin += sum(map(len, fired.values()))
    print(f"false alarms in 20 streams: ours {dict(ours)}, ADWIN {adwin}")


def _delays(kind: str, streams: Sequence[tuple[list[PageItem], list[PageItem]]], unit: str) -> None:
    delays: dict[str, list[int | None]] = {"ours": [], "ADWIN": []}
    counts = []
    for before, after in streams:
        found, fired = play(before + after)
        ours = [position(event) for event in found if event.kind == kind and not event.site]
        counts.append(len(ours))
        for name, places in (("ours", ours), ("ADWIN", fired[kind])):
            first = next((place - len(before) + 1 for place in places if place >= len(before)), None)
            delays[name].append(
                first and (len({c.site for c in after[:first]}) if unit == "sites" else first)
            )
    print(f"{kind}, delay in {unit}: {delays}; our events a stream: {counts}")


def switch_to_2004() -> None:
    rng = random.Random(0)
    _delays(
        "profile",
        [
            (in_bursts(_labelled("types", "article"), rng), in_bursts(_labelled("genres", "article"), rng))
            for _ in range(RUNS)
        ],
        "sites",
    )


def tripled_share() -> None:
    """The share is 7% for 400 pages and then 21%; or 10% for 500 pages and then 30%."""
    rng = random.Random(0)
    for share, length in ((0.07, 400), (0.1, 500)):
        streams = []
        for run in range(RUNS):
            label = ("service", "forum", "product", "collection")[run % 4] if share < 0.1 else "homepage"
            rising = rng.sample(
                pool := _labelled("fronts" if label == "homepage" else "types", label), len(pool)
            )
            rest = rng.sample(pool := [c for c in items("types") if c.label != label], len(pool))
            parts = []
            for part_share, size in ((share, length), (3 * share, 300)):
                count = round(part_share * size)
                part = [rising.pop() for _ in range(count)] + [rest.pop() for _ in range(size - count)]
                parts.append(rng.sample(part, size))
            streams.append((parts[0], parts[1]))
        print(f"from {share:.0%}:", end=" ")
        _delays("mix", streams, "pages")


def slow_drift() -> None:
    """Over 300 pages, the chance that an article is from 2004 climbs from 0 to 50%."""
    rng, streams = random.Random(0), []
    for _ in range(RUNS):
        new, old = (in_bursts(_labelled(name, "article"), rng) for name in ("types", "genres"))
        streams.append(
            (new[:250], [old.pop() if old and rng.random() < n / 600 else new.pop() for n in range(300)])
        )
    _delays("profile", streams, "pages")


def history() -> None:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "history.db")) as db:
        db.ingest(CORPUS / "history.csv")
        for event in db.drift():
            print(event.kind, event.site, event.began_at[:10], event.detected_at[:10], event.summary)


PARTS = [history, switch_to_2004, tripled_share, slow_drift, quiet_streams]
