"""Searches in people's own words, and similar pages, on sites that the model has not seen."""

from __future__ import annotations

import csv
import io
import statistics
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from benchmarks import looks, teaching
from benchmarks.held_out import SINGLE_PAGES, database, held_out, training_pages, without
from pageshape import Database
from pageshape.core import urls
from scripts.starter import CORPUS

Answers = Mapping[str, set[str]]  # what is true of each labelled page, by URL
ALIKE_KINDS = ("newspaper", "product", "collection", "forum", "login")
LOOKS = (
    "dark, light, sidebar, left sidebar, right sidebar, sidebars on both sides, single column, 3 columns, cards,"
    " 3 cards across, gallery, images, few images, many images, hero image, first screen full of pictures, big table,"
    " small table, table with more than 10 rows, dense, airy, long page, short page"
).split(", ")
_TOP = 5


def searches(is_held_out: bool) -> list[dict[str, str]]:
    """Model-written, before any tuning. Every second one is set aside."""
    with Path(__file__).with_name("searches.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))[is_held_out::2]


def right_at_the_top(db: Database, answers: Answers, search: Mapping[str, str]) -> tuple[int, int]:
    """How many of the first five labelled results are right, and how many must be: four, or all that are stored."""
    wanted = set(search["answer"].split())
    found = [answers[hit.url] for hit in db.search(search["words"], limit=40).pages if hit.url in answers]
    stored = sum(bool(wanted & true) for true in answers.values())
    return sum(bool(wanted & true) for true in found[:_TOP]), min(_TOP - 1, stored)


@contextmanager
def of_all_kinds() -> Iterator[tuple[Database, Answers]]:
    """Two fifths of the corpus's sites, and the applications."""
    model, unseen = held_out(0, 1)
    sources = [source for source, _ in unseen if source.collection in SINGLE_PAGES or source.label == "links"]
    with database(model, sources) as db:
        db.ingest(*sorted(CORPUS.glob("apps/*.warc.gz")))
        yield (
            db,
            {url: {kind} for url, kind in ({s.url: s.label for s in sources} | teaching.kinds()).items()},
        )


@contextmanager
def whole_sites() -> Iterator[tuple[Database, Answers]]:
    """All of `sites`, under a starter that has seen none of them."""
    sources = [source for source, _ in training_pages() if source.collection == "sites"]
    with database(without({source.site for source in sources}), sources) as db:
        yield db, {source.url: {source.label, source.also} for source in sources}


@contextmanager
def drawn() -> Iterator[tuple[Database, Answers]]:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "styled.db")) as db:
        db.ingest(CORPUS / "styled.csv", look=True)
        yield db, look_answers()


def look_answers() -> Answers:
    return {url: {f"{name}={page[name]}" for name in looks.TRAITS} for url, page in looks.labels().items()}


def report(collections: Mapping[str, tuple[Database, Answers]], is_held_out: bool) -> None:
    passed = []
    for search in (one for one in searches(is_held_out) if one["pages"] in collections):
        right, needed = right_at_the_top(*collections[search["pages"]], search)
        passed.append(right >= needed)
        if right < needed:
            print(f"  {search['words']}: {right} right", file=sys.stderr)
    print(
        f"{'set aside' if is_held_out else 'tuned on'}: {sum(passed)} of {len(passed)} ({statistics.fmean(passed):.0%})"
    )


def same_kind(db: Database, answers: Answers) -> dict[str, float]:
    """The share of the five nearest on other sites that are of the page's kind. Unlabelled pages are passed over."""
    found = {}
    for kind in ALIKE_KINDS:
        targets = [page.url for page in db.export() if page.state == "ok" and answers.get(page.url) == {kind}]
        found[kind] = statistics.fmean(
            answers[hit.url] == {kind}
            for url in targets
            if not urls.site_of(url).endswith(".example")
            for hit in [hit for hit in db.similar(url, other_sites=True, limit=20) if hit.url in answers][
                :_TOP
            ]
        )
    return found


def in_plain_words() -> None:
    with of_all_kinds() as kinds, drawn() as styled:
        for is_held_out in (False, True):
            report({"kinds": kinds, "styled": styled}, is_held_out)


def of_whole_sites() -> None:
    with whole_sites() as collection:
        for is_held_out in (False, True):
            report({"sites": collection}, is_held_out)


def guesses() -> None:
    """How often a guess from the HTML is right, for those that make a match."""
    with (
        drawn() as (db, _),
        tempfile.TemporaryDirectory() as folder,
        Database(Path(folder, "plain.db")) as plain,
    ):
        plain.ingest(CORPUS / "styled.csv")
        plain.look(db.search("dark").pages[0].url)  # with one drawing, traits are asked as looks too
        known = {row["url"] for row in db.rows() if row["look"] == "drawn"}
        for words in (*LOOKS, *(f"not {one}" for one in LOOKS)):
            true = {hit.url for hit in db.search(words, limit=999).pages if not hit.near}
            hits = plain.search(words, limit=999).pages
            if found := {hit.url for hit in hits if "guessed" in hit.why and not hit.near} & known:
                print(f"{words}: {len(found & true) / len(found):.2f} of {len(found)}")


def by_screenshot() -> None:
    """Each drawn page's first window as an uploaded picture, with its own site left out of the results."""
    from PIL import Image

    with drawn() as (db, _), tempfile.TemporaryDirectory() as folder:
        rows, good, honest = {row["url"]: row for row in db.rows() if row["look"] == "drawn"}, [], []
        for url, row in rows.items():
            shot = Image.open(io.BytesIO(db.screenshot(url).webp))
            shot.crop((0, 0, 512, min(shot.height, 320))).save(file := Path(folder, "shot.png"))
            hits = [hit for hit in db.similar(file, limit=9) if hit.site != row["site"]][:_TOP]
            alike = [all(rows[hit.url][name] == row[name] for name in ("columns", "dark")) for hit in hits]
            good.append(sum(alike) >= 3)
            honest.append(all(hit.near or is_alike for hit, is_alike in zip(hits, alike, strict=True)))
    print(
        f"of {len(rows)}: three of five share columns and tone for {sum(good)};"
        f" nothing unlike is called alike for {sum(honest)}"
    )


def one_notch() -> None:
    """Of ten neighbours by layout, those that stay with a little content: a slider's first notch, and a tenth."""
    with of_all_kinds() as (db, answers):
        targets = [page.url for page in db.export() if page.state == "ok" and page.url in answers][::20]
        nearest = {url: {hit.url for hit in db.similar(url)} for url in targets}
        for layout in (100, 10):
            mix = {"layout": layout, "content": 1}
            kept = [len(nearest[url] & {hit.url for hit in db.similar(url, weights=mix)}) for url in targets]
            print(
                f"{mix}: {statistics.fmean(kept):.1f} stay; at least 7 for {sum(n >= 7 for n in kept)} of {len(kept)}"
            )


def look_alikes() -> None:
    with of_all_kinds() as (db, answers):
        shares = same_kind(db, answers)
    print(
        f"of the same kind: {statistics.fmean(shares.values()):.3f}",
        {k: round(v, 2) for k, v in shares.items()},
    )


PARTS = [in_plain_words, of_whole_sites, guesses, by_screenshot, one_notch, look_alikes]
