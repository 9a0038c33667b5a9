from contextlib import closing

import psutil
import pytest

from pageshape import Database
from pageshape.operations.loading import prepare_all
from pageshape.pipeline import upkeep
from pageshape.pipeline.writer import PageWriter
from pageshape.readers.targets import expand
from tests.samples import article, needs, sql, write_manifest
from tests.templates import shop

RENAMED = '<p class="amount">£{}.50</p>'
two_cores = needs(upkeep.cores() > 1, "two cores")


@pytest.fixture
def history(tmp_path):
    """A shop on two days. On the second its prices have another class."""
    rows = shop.rows(shop.whole()) + shop.rows(shop.products(price=RENAMED), day=2)
    return write_manifest(tmp_path / "pages", rows)


@pytest.fixture
def expected(history, tmp_path):
    with Database(tmp_path / "plain.db") as plain:
        plain.ingest(history, workers=1)
        assert plain.drift()
        return results(plain)


@pytest.fixture
def no_compacting(monkeypatch):
    """A deletion ends by waiting for all readers, and these tests delete in the middle of a read."""
    monkeypatch.setattr("pageshape.store.maintenance.compact", lambda store: None)


def results(db):
    assert sql(db, "SELECT count(*) FROM backlog") == [(0,)]
    pages = [(one.url, one.category) for one in db.export()]
    return pages, shop.groups(db), [one.parts for one in db.templates()], [one.summary for one in db.drift()]


def writer_with_a_worker(db):
    return closing(PageWriter(db._model_store(create=True), upkeep_options=upkeep.Options(worker_after=0)))


def workers():
    return [one for one in psutil.Process().children() if one.status() != psutil.STATUS_ZOMBIE]


@two_cores
@pytest.mark.parametrize("is_killed", [False, True])
def test_upkeep_in_a_process_of_its_own_gives_the_same_results(db, history, expected, is_killed):
    records, others = list(prepare_all(expand([history]), workers=1)), workers()
    with writer_with_a_worker(db) as writer:
        writer.write(records[:5])
        (worker,) = set(workers()).difference(others)
        if is_killed:
            worker.kill()
        for start in range(5, len(records), 5):
            writer.write(records[start : start + 5])
        writer.finish()
    assert results(db) == expected and not worker.is_running()


def test_upkeep_that_a_kill_has_left_is_done_by_the_next_run(db, history, expected, monkeypatch):
    first_day = list(prepare_all(expand([history]), workers=1))[: len(shop.whole())]
    with monkeypatch.context() as patch:
        patch.setattr(PageWriter, "keep_up", lambda writer: None)
        PageWriter(db._model_store(create=True)).write(first_day)
    assert sql(db, "SELECT count(*) FROM backlog") == [(len(first_day),)]
    assert all(one.template for one in db.export()) and all(one.name for one in db.templates())
    db.ingest(history, workers=1)
    assert results(db) == expected


@pytest.mark.usefixtures("no_compacting")
def test_work_on_a_snapshot_starts_again_after_a_deletion_and_not_after_a_new_page(db, ingest, tmp_path):
    ingest(shop.rows(shop.products(3)))
    new = write_manifest(tmp_path / "new", [{"html": article("tea"), "url": "https://tea.example/"}])

    def counts_seen(meanwhile):
        store, seen = db._store, []

        def work():
            seen.append(store.value("SELECT count(*) FROM page"))
            if len(seen) == 1:
                with Database(db.path) as other:
                    meanwhile(other)
            with store.transaction():
                store.set_setting("counted", seen[-1])

        store.optimistically(work)
        assert store.setting("counted") == seen[-1]
        return seen

    def commit_a_page(other):
        records = list(prepare_all(expand([new]), workers=1))
        PageWriter(other._model_store()).write_together(lambda: records, lambda plans: None)

    assert counts_seen(commit_a_page) == [3]
    assert counts_seen(lambda other: other.delete("https://tea.example/")) == [4, 3]


@pytest.mark.usefixtures("no_compacting")
def test_a_batch_is_planned_again_if_a_page_is_deleted_before_its_commit(db, ingest, tmp_path):
    url = "https://tea.example/"
    ingest([{"html": article("tea"), "url": url, "date": "2025-01-01"}])
    later = write_manifest(
        tmp_path / "later", [{"html": article("coffee"), "url": url, "date": "2025-01-01T01:00"}]
    )
    writer = PageWriter(db._model_store())

    def delete():
        with Database(db.path) as other:
            if other.status().pages:
                other.delete(url)

    with writer.store.filling_waits(delete):
        writer.write(list(prepare_all(expand([later]), workers=1)))
    assert list(db.export()) == [] and writer.summary.skipped == {"deleted": 1}
