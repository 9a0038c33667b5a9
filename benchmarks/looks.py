"""Look traits against labels, searches by look, and what drawing costs."""

from __future__ import annotations

import csv
import io
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import BIN, manuals
from pageshape import Database, extract
from pageshape.classifier.evaluation import LabelledPage, cross_validate
from pageshape.classifier.vectors import to_example
from pageshape.features.visual.traits import LOOK_TRAITS
from pageshape.records import Box
from scripts.starter import CORPUS

Labels = Mapping[str, str]
TRAITS = ("columns", "sidebar", "dark", "top_picture", "card_grid")
SEARCHES: dict[str, Callable[[Labels], bool]] = {
    "dark background": lambda page: page["dark"] == "1",
    "sidebar on the left": lambda page: page["sidebar"] in ("left", "both"),
    "sidebar on the right": lambda page: page["sidebar"] in ("right", "both"),
    "single column": lambda page: page["columns"] == "1",
    "two columns": lambda page: page["columns"] == "2",
    "three column layout": lambda page: page["columns"] == "3",
    "big photo at the top": lambda page: page["top_picture"] == "1",
    "grid of cards": lambda page: page["card_grid"] == "1",
}
# It runs a command as the parent of all its descendants, as Chromium leaves processes for others to wait for.
_WITH_CPU = """
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
subprocess.run(sys.argv[1:], check=True, capture_output=True)
try:
    while True:
        os.wait()
except ChildProcessError:
    print(sum(os.times()[2:4]))
"""


def cpu_of(*command: object) -> float:
    done = subprocess.run(
        [sys.executable, "-c", _WITH_CPU, *map(str, command)], capture_output=True, check=True
    )
    return float(done.stdout)


@cache
def labels() -> dict[str, Labels]:
    """By URL. They are model-labelled, from the screenshots. Odd files are held out, and even ones tuned on."""
    with (CORPUS / "styled.csv").open(encoding="utf-8") as file:
        urls = {Path(row["path"]).name: row["url"] for row in csv.DictReader(file)}
    with Path(__file__).with_name("styled_labels.csv").open(encoding="utf-8") as file:
        return {urls[row["file"]]: row for row in csv.DictReader(file)}


def is_held_out(page: Labels) -> bool:
    return int(page["file"][:3]) % 2 == 1


def agreement(db: Database, chosen: Mapping[str, Labels]) -> dict[str, float]:
    """A page that could not be drawn with its styles counts as wrong."""
    rows = {row["url"]: row for row in db.rows()}

    def given(row: Mapping[str, Any], trait: str) -> str:
        value = row.get("grid_columns" if trait == "card_grid" else trait)
        is_flag = trait in ("dark", "top_picture", "card_grid")
        return str(int(bool(value)) if is_flag and value is not None else value)

    return {
        trait: statistics.mean(given(rows.get(url, {}), trait) == page[trait] for url, page in chosen.items())
        for trait in TRAITS
    }


def right_at_the_top(db: Database, words: str) -> tuple[int, int]:
    """Of the first five labelled results."""
    found = [labels()[hit.url] for hit in db.search(words, limit=20).pages if hit.url in labels()][:5]
    return sum(map(SEARCHES[words], found)), len(found)


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "look.db")


def styled() -> None:
    with _scratch() as path, Database(path) as db:
        db.ingest(CORPUS / "styled.csv")
        db.close()
        size = path.stat().st_size
        seconds = cpu_of(BIN / "pageshape", "look", "--db", path, "--workers", 1)
        looks, grown = db.status().looks, path.stat().st_size - size
        pages = sum(looks.values())
        print(f"{looks}; a page takes {seconds / pages:.2f} s of CPU and {grown / pages / 1e3:.1f} kB")
        report(db)


def report(db: Database) -> None:
    for name, held_out in (("tuned on", False), ("held out", True)):
        half = {url: page for url, page in labels().items() if is_held_out(page) == held_out}
        print(name, {trait: round(share, 3) for trait, share in agreement(db, half).items()})
    for words in SEARCHES:
        print(words, "{} of {}".format(*right_at_the_top(db, words)))
    _neighbours(db)
    _screenshots(db)


def _neighbours(db: Database) -> None:
    drawn = {row["url"] for row in db.rows() if row["look"] == "drawn"} & labels().keys()
    for by in ("layout", "look"):
        same = [
            labels()[url][trait] == labels()[hit.url][trait]
            for url in drawn
            for hit in [hit for hit in db.similar(url, by=by) if hit.url in labels()][:3]
            for trait in TRAITS
        ]
        print(f"the three nearest by {by} have {statistics.mean(same):.2f} of a page's labels")


def _screenshots(db: Database) -> None:
    """One window's worth, scrolled a little, with a scroll bar's width cut off, as a JPEG of another size."""
    from PIL import Image

    places = []
    with tempfile.TemporaryDirectory() as folder:
        for url in (row["url"] for row in db.rows() if row["look"] == "drawn"):
            whole = Image.open(io.BytesIO(db.screenshot(url).webp)).convert("RGB")
            whole.crop((0, 12, 505, 300)).resize((1440, 821)).save(
                file := Path(folder, "shot.jpg"), quality=70
            )
            found = [hit.url for hit in db.similar(file, limit=5)]
            places.append(found.index(url) if url in found else 5)
    first, top = (statistics.mean(place < most for place in places) for most in (1, 5))
    print(f"a screenshot finds its page first {first:.2f} of the time, and among five {top:.2f}")


def crawl() -> None:
    with manuals() as seeds, _scratch() as plain, _scratch() as looked:
        command = (BIN / "pageshape", "crawl", *seeds, "--delay", 0, "--db")
        without, with_look = cpu_of(*command, plain), cpu_of(*command, looked, "--look")
        with Database(looked) as db:
            now = db.status()
    drawn = sum(now.looks.values())
    print(
        f"{now.looks} of {now.pages} pages ({drawn / now.pages:.1%}); CPU {with_look:.1f} s against"
        f" {without:.1f} s; ratio {with_look / without:.2f}"
    )


def geometry() -> None:
    """Whether the classifier gains by a drawing: five folds by site, on the pages that have a kind."""
    with (CORPUS / "styled.csv").open(encoding="utf-8") as file:
        kinds = {row["url"]: row["label"] for row in csv.DictReader(file) if row["label"]}
    with (CORPUS / "apps" / "pages.csv").open(encoding="utf-8") as file:
        kinds |= {row["url"]: row["label"] for row in csv.DictReader(file) if row["label"]}
    for name, targets in (
        ("styled", [CORPUS / "styled.csv"]),
        ("apps", sorted(CORPUS.glob("apps/*.warc.gz"))),
    ):
        with _scratch() as path, Database(path) as db:
            db.ingest(*targets)
            db.look(*(row["url"] for row in db.rows() if row["url"] in kinds and row["state"] == "ok"))
            print(name, _with_each_block(db, kinds))


def _with_each_block(db: Database, kinds: Mapping[str, str]) -> dict[str, float]:
    rows = [row for row in db.rows() if row["look"] == "drawn" and row["url"] in kinds]
    sites = {
        kind: len({row["site"] for row in rows if kinds[row["url"]] == kind}) for kind in set(kinds.values())
    }
    rows = [row for row in rows if sites[kinds[row["url"]]] > 1]  # or no other site could teach it
    pages: dict[str, list[LabelledPage]] = {"none": [], "traits": [], "grid": [], "both": []}
    for row in rows:
        features = extract(db.html(row["url"], raw=True), row["url"]).features
        assert features
        example, grid = to_example(features), _grid(db.screenshot(row["url"]).boxes)
        traits = {name: math.log1p(row[name]) for name, trait in LOOK_TRAITS.items() if trait.type is not str}
        traits |= {side: float(row["sidebar"] in (side, "both")) for side in ("left", "right")}
        for name, more in {"none": {}, "traits": traits, "grid": grid, "both": traits | grid}.items():
            names = (*example.measures, *(f"look {key}" for key in more))
            values = [*example.values, *more.values()]
            wider = replace(example, measures=names, values=np.array(values))
            pages[name].append(LabelledPage(wider, kinds[row["url"]], row["site"]))
    found = {name: round(cross_validate(own, ["default"])[0].accuracy, 3) for name, own in pages.items()}
    return found | {"pages": len(rows)}


def _grid(boxes: Sequence[Box]) -> dict[str, float]:
    """The area of each kind of box, by the quarter of the width and the half screen that its middle is in."""
    areas = {
        f"{kind} {x} {y}": 0.0
        for kind in ("text", "link", "heading", "image", "field")
        for x in range(4)
        for y in range(4)
    }
    for box in boxes:
        if (
            key := f"{box.kind} {(box.x + box.width // 2) // 320} {(box.y + box.height // 2) // 400}"
        ) in areas:
            areas[key] += box.width * box.height
    return {key: math.log1p(area / 1000) for key, area in areas.items()}


PARTS = [styled, geometry, crawl]
