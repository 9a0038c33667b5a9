"""Delays of drift detection on streams of real pages, beside ADWIN at an equal rate of false alarms."""

from __future__ import annotations

import csv
import random
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.data import features_of, items
from pageshape import Database
from pageshape.classifier.vectors import to_example
from pageshape.core.times import from_iso
from pageshape.pipeline.prepare import Record
from pageshape.pipeline.writer import PageWriter
from pageshape.records import Event
from pageshape.similarity import tfda
from pageshape.store import events, pages
from pageshape.teaching.model_store import ModelStore, open_or_create
from scripts.starter import CORPUS

START, STEP = 1_700_000_000, 60
RUNS = 10
_QUIET_STREAMS = 20
_DELTAS = (0.9, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, *(10.0**-power for power in range(3, 13)))

Signals = dict[
    tuple[str, str], list[tuple[int, float]]
]  # by kind and category: places in the stream, and values


def play(stream: Sequence[Record]) -> tuple[list[Event], Signals]:
    """Our events; and what ADWIN is given: each category's share, and each page's TFDA distance from its category."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_or_create(Path(folder, "drift.db"), time.time)) as store,
    ):
        model_store = ModelStore(store)
        writer = PageWriter(model_store, keep_html=False)
        fixed = {name: one.frequencies for name, one in model_store.sync().state.labelled.items()}
        timed = [replace(c, fetched_at=START + STEP * n) for n, c in enumerate(stream)]
        for start in range(0, len(timed), 64):
            writer.write(timed[start : start + 64])
        writer.finish()
        given = {page["url"]: page["category"] for page in pages.export(store)}
        found = events.listed(store)
    signals: Signals = defaultdict(list)
    for number, item in enumerate(stream):
        category, profile = given[item.url], fixed[given[item.url]]
        example = to_example(features_of(item))
        distance = float(tfda.distance(example.frequencies, profile.mean, profile.tfda_weights))
        signals["profile", category].append((number, distance))
        for name in fixed:
            signals["mix", str(name)].append((number, float(name == category)))
    return found, signals


def adwin(signals: Signals, kind: str, delta: float) -> list[int]:
    """Where in the stream it fires."""
    from river.drift import ADWIN

    fired = []
    for (own_kind, _), values in signals.items():
        detector = ADWIN(delta=delta, clock=1)
        for number, value in values if own_kind == kind else ():
            detector.update(value)
            if detector.drift_detected:
                fired.append(number)
    return sorted(fired)


def position(event: Event) -> int:
    return round((from_iso(event.detected_at) - START) / STEP)


def in_bursts(stream: Sequence[Record], rng: random.Random) -> list[Record]:
    order = {site: rng.random() for site in sorted({item.site for item in stream})}
    return sorted(stream, key=lambda item: order[item.site])


@cache
def _labelled(collection: str, label: str) -> list[Record]:
    return [item for item in items(collection) if item.label == label]


@cache
def _quiet_runs() -> list[tuple[list[Event], Signals]]:
    """Half come a site at a time, as in a crawl, and half are shuffled."""
    runs = []
    for seed in range(_QUIET_STREAMS):
        rng, stream = random.Random(seed), items("types") + items("fronts") * (seed % 4 > 1)
        runs.append(play(in_bursts(stream, rng) if seed % 2 else rng.sample(stream, len(stream))))
    return runs


def _false_alarms(kind: str, delta: float | None = None) -> int:
    """The streams in which we, or with a `delta` ADWIN, raised any."""
    return sum(
        bool(adwin(signals, kind, delta)) if delta else any(event.kind == kind for event in found)
        for found, signals in _quiet_runs()
    )


@cache
def equal_delta(kind: str) -> float:
    """The most sensitive setting at which ADWIN raises no more false alarms than we do."""
    return next(
        (delta for delta in _DELTAS if _false_alarms(kind, delta) <= _false_alarms(kind)), _DELTAS[-1]
    )


def quiet_streams() -> None:
    for kind in ("mix", "profile"):
        delta = equal_delta(kind)
        print(
            f"{kind}, of {_QUIET_STREAMS} streams: ours {_false_alarms(kind)};"
            f" ADWIN {_false_alarms(kind, delta)} at delta {delta:g}"
        )


def _delays(kind: str, streams: Sequence[tuple[list[Record], list[Record]]], unit: str) -> None:
    delays: dict[str, list[int]] = {"ours": [], "ADWIN": []}
    for before, after in streams:
        found, signals = play(before + after)
        ours = [position(event) for event in found if event.kind == kind and not event.site]
        for name, places in (("ours", ours), ("ADWIN", adwin(signals, kind, equal_delta(kind)))):
            if first := next((place - len(before) + 1 for place in places if place >= len(before)), None):
                delays[name].append(len({c.site for c in after[:first]}) if unit == "sites" else first)
    print(
        f"{kind}, delays in {unit} where found, of {len(streams)}:",
        {name: sorted(own) for name, own in delays.items()},
    )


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


def changed_share() -> None:
    """One category's share changes for the last 300 pages."""
    rng = random.Random(0)
    for share, later, length in ((0.07, 0.21, 400), (0.1, 0.3, 500), (0.15, 0.03, 500), (0.25, 0.45, 400)):
        streams = []
        for run in range(RUNS):
            label = ("service", "forum", "product", "collection")[run % 4] if share < 0.1 else "homepage"
            rising = rng.sample(
                pool := _labelled("fronts" if label == "homepage" else "types", label), len(pool)
            )
            rest = rng.sample(pool := [c for c in items("types") if c.label != label], len(pool))
            parts = []
            for part_share, size in ((share, length), (later, 300)):
                count = round(part_share * size)
                part = [rising.pop() for _ in range(count)] + [rest.pop() for _ in range(size - count)]
                parts.append(rng.sample(part, size))
            streams.append((parts[0], parts[1]))
        print(f"{share:.0%} to {later:.0%}:", end=" ")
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


def _alerts(target: Path) -> list[Event]:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "drift.db")) as db:
        db.ingest(target)
        found = db.drift()
    alerts = [event for event in found if event.severity == "high"]
    for event in alerts:
        print(event.kind, event.host, event.began_at[:10], event.detected_at[:10], event.summary)
    print(f"{len(alerts)} alerts among {len(found)} events")
    return alerts


def history() -> None:
    _alerts(CORPUS / "history.csv")


def years() -> None:
    with (CORPUS / "years.csv").open() as file:
        verdicts = {(row["host"], row["date"]): row["verdict"] for row in csv.DictReader(file)}
    told = Counter(
        verdicts.get((one.host or "", one.began_at[:10]), "other") for one in _alerts(CORPUS / "years")
    )
    print(f"Alerts by verdict: {dict(told)}, of {dict(Counter(verdicts.values()))}")


PARTS = [history, years, quiet_streams, switch_to_2004, changed_share, slow_drift]
