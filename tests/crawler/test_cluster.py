import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import pytest
from dask import config

from pageshape import Database, PageshapeError
from pageshape.core.workers import cluster
from tests.crawler.test_resilience import assert_whole
from tests.samples import SITES, sql, start, tree
from tests.servers import unused_port, wait_until


@pytest.fixture
def dask(tmp_path):
    """A real scheduler. Calling it starts a worker process."""
    with ExitStack() as stack:

        def launch(role, *arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *local]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        def worker():
            return launch("worker", worker.address, "--no-nanny", "--nthreads", "1")

        port = unused_port()
        worker.scheduler = launch("scheduler", "--port", str(port))
        worker.address = f"tcp://127.0.0.1:{port}"
        yield worker


def contents(db):
    return sorted(sql(db, "SELECT url, title, category, data FROM page JOIN page_features USING (id)"))


@pytest.mark.slow
def test_a_cluster_gives_the_same_pages_and_features_as_one_process(db, dask, serve, samples, tmp_path):
    dask(), dask()
    seeds = [serve(SITES[name]).url for name in ("shop.example", "forum.example")]
    with Database(tmp_path / "alone.db") as alone:
        for one, address in ((db, dask.address), (alone, None)):
            one.crawl(*seeds, delay=0, cluster=address)
            one.ingest(samples, cluster=address, workers=1)
        assert contents(db) == contents(alone) and len(contents(db)) > 100


@pytest.mark.slow
def test_workers_may_die_and_join_and_the_delay_holds_across_them(db, dask, serve):
    site, first = serve(tree(60)), dask()
    db.init()
    crawler = threading.Thread(
        target=lambda: Database(db.path).crawl(site.url, delay=0.05, cluster=dask.address)
    )
    crawler.start()
    wait_until(lambda: len(site.paths) > 15)
    dask(), dask()
    first.kill()
    crawler.join(60)
    assert_whole(db, 60)
    assert min(site.gaps) >= 0.05


@pytest.mark.slow
def test_a_killed_engine_loses_nothing(db, dask, serve):
    site = serve(tree(300))
    dask(), dask()
    with start("crawl", site.url, "--delay", 0, "--cluster", dask.address, "--db", db.path) as crawler:
        wait_until(lambda: len(site.paths) > 100)
        crawler.kill()
    db.crawl(site.url, delay=0, cluster=dask.address)
    assert_whole(db, 300)


@pytest.mark.slow
def test_a_scheduler_that_dies_gives_one_clear_error_and_the_crawl_resumes(db, dask, serve):
    site = serve(tree(100))
    dask()
    with start("crawl", site.url, "--delay", 0.05, "--cluster", dask.address, "--db", db.path) as crawler:
        wait_until(lambda: len(site.paths) > 15)
        dask.scheduler.kill()
        said = crawler.communicate(timeout=60)[1]
    assert crawler.returncode == 1 and "Traceback" not in said
    assert f"ERROR Error: the cluster at {dask.address} failed" in said.splitlines()[-1]
    db.crawl(site.url, delay=0)
    assert_whole(db, 100)


@pytest.mark.slow
def test_a_local_cluster_needs_no_set_up(db, serve):
    with start("crawl", serve(tree(20)).url, "--delay", 0, "--cluster", "local", "--db", db.path) as crawler:
        said = crawler.communicate()[1]
    assert all(" INFO " in line for line in said.splitlines()) and db.status().pages == 20


def test_an_unreachable_scheduler_gives_a_clear_error(db, serve, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    address = f"tcp://127.0.0.1:{unused_port()}"
    with pytest.raises(PageshapeError, match=f"cannot reach the Dask scheduler at {address}: Timed out"):
        db.crawl(serve({}).url, cluster=address)


@pytest.mark.parametrize("scheme", ["", "http://"])
def test_a_port_that_is_no_schedulers_is_refused_in_time(monkeypatch, scheme):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(PageshapeError, match="dashboard"):
        cluster.ClusterPool("operator:concat", (), f"{scheme}127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.slow
def test_workers_stop_asking_when_the_engine_has_gone(db, dask, serve):
    site = serve(tree(60, fan=59))
    dask()
    with start("crawl", site.url, "--delay", 0.15, "--cluster", dask.address, "--db", db.path) as run:
        wait_until(lambda: len(site.paths) > 10)  # early in a batch of 25 or more
        run.kill()
    time.sleep(2)
    assert len(site.paths) < 17


def test_tls_without_certificates_says_what_to_set(db, serve, tmp_path):
    with pytest.raises(PageshapeError, match="set DASK_DISTRIBUTED__COMM__TLS__CA_FILE"):
        db.crawl(serve({}).url, cluster="tls://127.0.0.1:1")
    with (
        config.set({"distributed.comm.tls.ca-file": str(tmp_path / "typo.pem")}),
        pytest.raises(PageshapeError, match=r"no file at .*typo\.pem"),
    ):
        db.crawl(serve({}).url, cluster="tls://127.0.0.1:1")


@pytest.mark.slow
def test_a_worker_that_hangs_does_not_hold_up_sending_a_step(dask):
    worker = dask()
    with closing(cluster.ClusterPool("operator:concat", (), dask.address)) as pool:

        def result():
            pool.submit([-1])
            return list(pool.collect(60)[0].results)

        assert result() == [-1]
        worker.send_signal(signal.SIGSTOP)
        pool.set_step(abs)
        worker.send_signal(signal.SIGCONT)
        wait_until(lambda: result() == [1])
        pool.set_step(None)
        assert result() == [-1]


@pytest.mark.slow
def test_a_worker_of_another_version_gives_no_pages(db, dask, samples, monkeypatch):
    dask()
    monkeypatch.setattr("pageshape.__version__", "0.0.1")
    with pytest.raises(PageshapeError, match=r"this is 0\.0\.1.*install the same version"):
        db.ingest(samples, cluster=dask.address)
    assert not db.path.exists() or not list(db.export())
