import time

from pageshape.pipeline import writer
from tests.samples import tree


def test_fetching_goes_on_while_a_batch_is_committed(db, serve, monkeypatch):
    """One commit lasts until the server has had more requests than were open when it began."""
    site, commit, asked_meanwhile = serve(tree(60, fan=60)), writer.commit, []

    def slow_commit(store, plan):
        if len(site.paths) > 1 and not asked_meanwhile:
            before, deadline = len(site.paths), time.monotonic() + 20
            while len(site.paths) < before + 10 and time.monotonic() < deadline:
                store.meanwhile()
            asked_meanwhile.append(len(site.paths) - before)
        return commit(store, plan)

    monkeypatch.setattr(writer, "commit", slow_commit)
    assert db.crawl(site.url, delay=0.03).pages == 60
    assert asked_meanwhile[0] >= 10
