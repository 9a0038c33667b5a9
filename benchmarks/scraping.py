"""`scrape` against what pages declare, with the declarations hidden from it; and its count of listings' records."""

from __future__ import annotations

import csv
import gzip
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from lxml import etree
from parsel import Selector

from pageshape import Database
from pageshape.features.words import split
from pageshape.templates import values
from pageshape.templates.declared import Declarations
from pageshape.templates.scraping import SEPARATOR
from scripts.starter import CORPUS

FIELDS = ("title", "date", "price")
_DECLARING = """//script[contains(@type, "ld+json")] | //meta[@property or @itemprop or starts-with(@name, "twitter:")
    or contains(@name, "date") or contains(@name, "title") or starts-with(@name, "og:")]"""


@cache
def pages() -> dict[str, tuple[str, dict[str, Any]]]:
    """By URL: each page of `sites` without its declarations, and what they said."""
    found = {}
    with (CORPUS / "sites.csv").open() as file:
        for row in csv.DictReader(file):
            root = Selector(gzip.decompress((CORPUS / row["path"]).read_bytes()).decode(), type="html").root
            declared = Declarations(root, row["url"])
            day, price = values.find_date(next(declared.dates(), "")), next(declared.prices(), None)
            truth: dict[str, Any] = {"title": next(declared.titles(), None), "date": day and day.isoformat()}
            truth |= {"price": price.amount if price else None, "label": row["label"]}
            for element in root.xpath(_DECLARING):
                element.drop_tree()
            etree.strip_attributes(root, "itemprop", "itemscope", "itemtype")
            found[row["url"]] = etree.tostring(root, method="html", encoding="unicode"), truth
    return found


@contextmanager
def stored() -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "scrape.db")) as db:
        with (manifest := Path(folder, "pages.csv")).open("w") as file:
            writer = csv.writer(file)
            writer.writerow(["path", "url"])
            for number, (url, (html, _)) in enumerate(pages().items()):
                Path(folder, f"{number}.html").write_text(html, "utf-8-sig")
                writer.writerow([f"{number}.html", url])
        db.ingest(manifest)
        yield db


def is_right(field: str, given: Any, true: Any) -> bool:
    """A title is right if it has the words of the declared one, or of that without pieces at its ends."""
    if field != "title":
        return bool(given == true)
    pieces = [split(piece) for piece in SEPARATOR.split(true)]
    runs = (
        [word for piece in pieces[i:j] for word in piece]
        for i in (0, 1)
        for j in range(i + 1, len(pieces) + 1)
    )
    return split(given) in [one for one in runs if one] or split(true) == split(SEPARATOR.split(given)[0])


def scores(rows: dict[str, dict[str, Any]], labels: str = "") -> dict[str, tuple[float, float, int]]:
    """For each field: the share of given values that are right, the share of declared ones given, and their number."""
    tally = Counter[tuple[str, str]]()
    for url, (_, truth) in pages().items():
        for field in FIELDS:
            if truth[field] is not None and (not labels or re.fullmatch(labels, truth["label"])):
                given = rows.get(url, {}).get(field)
                for name in (field, "all"):
                    tally[name, "true"] += 1
                    tally[name, "given"] += given is not None
                    tally[name, "right"] += given is not None and is_right(field, given, truth[field])
    return {
        name: (
            round(tally[name, "right"] / max(tally[name, "given"], 1), 3),
            round(tally[name, "given"] / max(tally[name, "true"], 1), 3),
            tally[name, "true"],
        )
        for name in (*FIELDS, "all")
    }


def _report(name: str, read: Callable[[], dict[str, dict[str, Any]]]) -> None:
    started = time.process_time()
    rows = read()
    print(f"{name}: {1000 * (time.process_time() - started) / len(rows):.1f} ms a page; {scores(rows)}")
    print(f"  articles, events, recipes and products: {scores(rows, 'article|event|recipe|product')}")


def declared_values() -> None:
    with stored() as db:
        _report("pageshape", lambda: {row["url"]: row for row in db.scrape()})
    try:
        import htmldate
        import trafilatura
    except ImportError:
        print("For the peers' figures, install trafilatura")
        return

    def extracted(url: str, html: str) -> dict[str, Any]:
        found = trafilatura.bare_extraction(html, url=url, with_metadata=True)
        return {"title": found.title, "date": found.date} if found else {}

    def dated(url: str, html: str) -> dict[str, Any]:
        return {"date": htmldate.find_date(html, url=url, original_date=True)}

    for name, read in (("trafilatura", extracted), ("htmldate", dated)):
        _report(name, lambda: {url: read(url, html) for url, (html, _) in pages().items()})  # noqa: B023


def record_counts() -> None:
    with (Path(__file__).parent / "listings.csv").open() as file:
        labelled = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "scrape.db")) as db:
        db.ingest(CORPUS / "sites.csv")
        counts = Counter(row["url"] for row in db.scrape(records=True))
    for use in ("tuning", "test"):
        exact = [counts[row["url"]] == int(row["records"]) for row in labelled if row["use"] == use]
        print(f"{use}: {sum(exact)} of {len(exact)} listings have the exact number of records")


PARTS = [declared_values, record_counts]
