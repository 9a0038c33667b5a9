"""What it means for an earlier release's database to open whole."""

import hashlib

import pytest

from tests.samples import sql

MUG = "https://shop.example/products/slate-mug"
THREAD = "https://forum.example/threads/slugs-ate-everything-again.102"


def fingerprint(value):
    """The saved answers hold a hash in place of bytes."""
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else value


def assert_whole(db, answers):
    """Every row that the release showed is there, and searches and comparisons give what they gave."""
    for name, view in answers["views"].items():
        rows = sql(db, f"SELECT {', '.join(view['columns'])} FROM {name}")
        rows = [list(map(fingerprint, row)) for row in rows]
        assert sorted(rows, key=str) == sorted(view["rows"], key=str), name
    for query, released in answers["searches"].items():  # those went on with near misses
        hits = db.search(query).pages
        if db.search(query).undrawn:  # what was only guessed to have the look is now a near miss
            assert set(released) <= {hit.url for hit in db.search(query, near=True, limit=999).pages}, query
            continue
        guesses = {hit.url for hit in hits if hit.unsure and "probably" in hit.why}  # these now come last
        expected = sorted(released[: max(1, len(hits))], key=guesses.__contains__)
        assert [hit.url for hit in hits] == expected, query
    nearest = [
        hit["url"] for hit in answers["similar"][:3]
    ]  # further down, layout now weighs more than markup
    assert [hit.url for hit in db.similar(MUG, by="both", limit=3)] == nearest
    distances = {one.measure: one.distance for one in db.compare(MUG, THREAD)}
    assert distances == pytest.approx(
        {one["measure"]: one["distance"] for one in answers["distances"]}, nan_ok=True
    )
    assert sql(db, "PRAGMA integrity_check") == [("ok",)]
