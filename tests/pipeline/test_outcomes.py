from dataclasses import replace

import pytest

from pageshape.core.items import PageItem
from pageshape.core.times import DAY, from_iso
from pageshape.pipeline.outcomes import Outcome, decide
from pageshape.pipeline.plan import read_batch
from pageshape.pipeline.prepare import prepare
from pageshape.pipeline.writer import PageWriter
from tests.samples import article

URL = "https://a.example/tea"
START = from_iso("2025-01-01T00:00:00Z")
TEA, COFFEE = article("tea"), article("coffee")


def fetch(html, day, status=200):
    return prepare(PageItem(URL, fetched_at=START + day * DAY, status=status, body=html.encode()))


def copy(html, day):
    return replace(fetch(html, day), copy_id="a.warc")


def file(html, name):
    return replace(fetch(html, 0), copy_id=name, fetched_at=None)


@pytest.mark.parametrize(
    ("stored", "record", "outcome"),
    [
        ([], fetch(TEA, 1), Outcome.NEW),
        ([fetch(TEA, 1)], fetch(TEA, 2), Outcome.UNCHANGED),
        ([fetch(TEA, 1)], fetch("", 2, 304), Outcome.UNCHANGED),
        ([fetch(TEA, 1)], fetch(f"<!-- built today -->{TEA}", 2), Outcome.UNCHANGED),
        ([fetch(TEA, 1)], fetch(COFFEE, 2), Outcome.CHANGED),
        ([fetch(TEA, 1)], fetch(TEA.replace("<h1>", "<h1 class=headline>"), 2), Outcome.CHANGED),
        ([fetch(TEA, 1)], fetch("", 2, 404), Outcome.CHANGED),
        ([copy(TEA, 2)], copy(COFFEE, 1), Outcome.LATE),
        ([copy(TEA, 2)], copy(TEA, 1), Outcome.LATE_COPY),
        ([copy(TEA, 1)], copy(TEA, 1), Outcome.KNOWN),
        ([fetch(TEA, 1)], copy(TEA, 1), Outcome.KNOWN),
        ([copy(TEA, 1), copy(COFFEE, 2)], copy(TEA, 1), Outcome.SUPERSEDED),
        ([file(TEA, "a.html")], file(TEA, "b.html"), Outcome.SAME_FILE),
    ],
)
def test_what_a_record_is_to_its_stored_page(db, stored, record, outcome):
    writer = PageWriter(db._model_store(create=True, empty=True))
    writer.write(stored)
    batch = read_batch(writer.store, [record])
    assert decide(record, batch.stored.get(URL), record.fetched_at or batch.now) is outcome
