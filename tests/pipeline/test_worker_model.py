import pickle
from contextlib import closing

import numpy as np
import pytest

from pageshape import Database, PageClassifier
from pageshape.classifier.vectors import Example
from pageshape.core.items import PageItem
from pageshape.core.workers.processes import ProcessPool
from pageshape.pipeline.prepare import prepare
from pageshape.pipeline.worker_model import Scorer, WorkerModel
from pageshape.pipeline.writer import PageWriter
from tests.samples import article, recipe, spelled, sql, tree, write_manifest

pytestmark = pytest.mark.thorough

ASSIGNED = "url, category, confidence, unsure, distance, structure, content, evidence, shape"


@pytest.fixture
def scored_here(monkeypatch):
    """The pages that this process has classified."""
    seen, score_one = [], PageClassifier.score_one

    def noting(model, x, in_site=None):
        if in_site is None:  # upkeep reads close calls again within their site
            seen.append(x)
        return score_one(model, x, in_site)

    monkeypatch.setattr(PageClassifier, "score_one", noting)
    return seen


def item_of(html, url="https://a.example/one"):
    return prepare(PageItem(url, body=html.encode()))


def teach(db, folder):
    (folder / "taught.html").write_text(recipe(1))
    db.learn("dishes", folder / "taught.html")


@pytest.mark.parametrize("cluster", [None, pytest.param("local", marks=pytest.mark.slow)])
def test_workers_classify_an_ingest_exactly_as_the_writer_would(db, tmp_path, scored_here, cluster):
    rows = [
        {"html": recipe(n) if n % 3 else article(spelled(n)), "url": f"https://s{n % 9}.example/{n}"}
        for n in range(640)
    ]
    manifest = write_manifest(tmp_path, rows)
    with Database(tmp_path / "alone.db") as alone:
        for one in (alone, db):
            teach(one, tmp_path)
        alone.ingest(manifest, workers=1)
        scored_here.clear()
        db.ingest(manifest, workers=2, cluster=cluster)
        assert (
            200 <= len(scored_here) < (641 if cluster else 500)
        )  # a cluster gets the model in the background
        assert sql(db, f"SELECT {ASSIGNED} FROM page") == sql(alone, f"SELECT {ASSIGNED} FROM page")


def test_a_long_crawls_workers_classify(db, serve, scored_here):
    db.crawl(serve(tree(320)).url, delay=0)
    assert sql(db, "SELECT count(*) FROM page WHERE category NOT NULL") == [(320,)]
    assert sum(isinstance(page, Example) for page in scored_here) < 300


def test_scores_from_before_a_label_are_not_used(db, tmp_path):
    db.init()
    models = db._model_store()
    stale = Scorer(models.sync(), models.version)(item_of(recipe(1)))
    teach(db, tmp_path)
    PageWriter(db._model_store()).write([stale])
    assert sql(db, "SELECT category FROM pages") == [("dishes",)]


def test_a_copy_of_the_model_stays_right_while_the_original_adapts(db, tmp_path):
    teach(db, tmp_path)
    model, example = db._model_store().sync(), item_of(recipe(2)).content.evidence
    copy, before = pickle.loads(pickle.dumps(model)), model.assess_one(example)
    for _ in range(50):
        model.adapt_one(item_of(article("tea")).content.evidence, "article")
    model.alpha = 0.9
    own, shared = model.assess_one(example), model.assess_one(copy.score_one(example))
    assert np.array_equal(own.distances, shared.distances)
    assert not np.array_equal(own.distances, before.distances)


def test_the_model_is_sent_after_some_pages_and_again_some_pages_after_a_label(db, tmp_path):
    class Pool:
        step = staticmethod(lambda record: record)

        def set_step(self, step):
            self.step = step

    db.init()
    pool, item, models = Pool(), item_of(recipe(2)), db._model_store()
    sender, is_current = WorkerModel(models, pool, send_after=3), []
    for number in range(10):
        if number == 5:
            teach(db, tmp_path)
            models.sync()
        sender.note(record := pool.step(item))
        is_current.append(record.content.scored_by == models.version)
    assert is_current == ([False] * 3 + [True] * 2) * 2


def test_a_worker_that_starts_later_gets_the_step_too():
    pool = ProcessPool("operator:concat", [], 2, lazy=True)
    try:
        pool.set_step(abs)
        waiting = {pool.submit([-number]) for number in range(1, 9)}
        finished = []
        while len(finished) < len(waiting):
            finished += pool.collect(30)
        assert len(pool._tasks) == 2
    finally:
        pool.close()
    assert sorted(one.results for one in finished) == [[number] for number in range(1, 9)]


def test_a_result_that_a_step_fails_on_comes_back_as_it_is():
    with closing(ProcessPool("operator:concat", [], 1)) as pool:
        pool.set_step(abs)
        pool.submit(["no number"])
        assert pool.collect(30)[0].results == ["no number"]
