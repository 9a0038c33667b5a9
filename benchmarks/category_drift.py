"""Category drift as someone sees it who watches 10, 50 or 500 sites: false alarms, and the delay in visits."""

from __future__ import annotations

import random
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.data import items
from pageshape.core.times import DAY, from_iso
from pageshape.drift import reports
from pageshape.pipeline.prepare import Record
from pageshape.pipeline.writer import PageWriter
from pageshape.store import events
from pageshape.teaching.model_store import ModelStore, open_or_create

START, WEEK = 1_700_000_000, 7 * DAY
QUIET_VISITS, DRIFTING_VISITS = 6, 5
STREAMS = {10: 10, 50: 3, 500: 1}  # by the number of sites
_ARTICLES, _OTHERS = 2, 3  # pages that are watched on a site
_EDITED, _REDESIGNED = 0.3, 0.02  # of the pages and of the sites, at each visit
_JOINING = 0.2  # of the sites, at each visit of the drift


@cache
def _pages() -> dict[str, dict[str, list[Record]]]:
    """The pages of `sites`, by site and label."""
    found: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in items("sites"):
        found[record.site][record.label].append(record)
    return found


def _visits(count: int, rng: random.Random) -> list[list[Record]]:
    """Return each visit's records. Sites are used again under other names if there are too few.

    An edit gives a URL another page of its site and label. A redesign gives the whole site another's pages of the
    same labels. In the drift, a site's articles become those of 2004, and one other page becomes a forum's.
    """
    usable = [own for own in _pages().values() if len(own["article"]) >= _ARTICLES and len(own) > _OTHERS]
    sources = rng.sample(usable, len(usable))
    old_articles = [one for one in items("genres") if one.label == "article"]
    forums = [one for one in items("types") if one.label == "forum"]
    sites = []
    for number in range(count):
        own = sources[number % len(sources)]
        labels = ["article"] * _ARTICLES + rng.sample(sorted(own.keys() - {"article"}), _OTHERS)
        sites.append([rng.choice(own[label]) for label in labels])
    visits = []
    for visit in range(QUIET_VISITS + DRIFTING_VISITS):
        drifted = round(count * _JOINING * max(0, visit + 1 - QUIET_VISITS))
        for number, pages in enumerate(sites):
            if number < drifted and pages[-1].label != "forum":
                pages[:_ARTICLES], pages[-1] = rng.sample(old_articles, _ARTICLES), rng.choice(forums)
            elif number >= drifted and visit:
                other = rng.choice(usable) if rng.random() < _REDESIGNED else None
                for place, page in enumerate(pages):
                    if other or rng.random() < _EDITED:
                        pages[place] = rng.choice((other or _pages()[page.site]).get(page.label) or [page])
        visits.append(
            [
                replace(
                    page,
                    url=f"https://s{n}.example/page/{place}",
                    given_site=f"s{n}.example",
                    fetched_at=START + visit * WEEK + n,
                )
                for n, pages in enumerate(sites)
                for place, page in enumerate(pages)
            ]
        )
    return visits


def _play(visits: list[list[Record]]) -> tuple[list[tuple[str, str | None, int]], Counter[bool]]:
    """Return the alerts about categories, each with its visit; and how many had an answer after the second."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_or_create(Path(folder, "d.db"), time.time)) as store,
    ):
        answered: Counter[bool] = Counter()
        for number, records in enumerate(visits):
            with closing(PageWriter(ModelStore(store), keep_html=False)) as writer:
                for start in range(0, len(records), 64):
                    writer.write(records[start : start + 64])
                writer.finish()
            if number == 1:
                stored = {*store.column("SELECT DISTINCT category FROM page"), reports.OVERALL}
                answered.update(
                    one.level is not None for one in reports.trends(store) if one.category in stored
                )
        found = [one for one in events.listed(store, only_high=True) if not one.site]
    return [
        (one.kind, one.category, int((from_iso(one.detected_at) - START) // WEEK)) for one in found
    ], answered


def watched_sites() -> None:
    for count, streams in STREAMS.items():
        false, answered, delays = 0, Counter[bool](), defaultdict(list)
        for seed in range(streams):
            alerts, own = _play(_visits(count, random.Random(seed)))
            false, answered = false + sum(visit < QUIET_VISITS for _, _, visit in alerts), answered + own
            for kind in ("profile", "mix"):
                visits = (
                    visit + 1 - QUIET_VISITS
                    for own_kind, category, visit in alerts
                    if own_kind == kind and visit >= QUIET_VISITS and (kind == "mix" or category == "article")
                )
                delays[kind].append(next(visits, None))
        print(
            f"{count} sites, {streams} streams: {answered[True]} of {answered.total()} categories answered,"
            f" {false} false alarms; delays in visits {dict(delays)}"
        )


PARTS = [watched_sites]
