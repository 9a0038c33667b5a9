import json
import shutil
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from pageshape import Database
from pageshape.cli import main
from pageshape.features import version
from tests.samples import write_manifest, write_samples
from tests.servers import Site


@pytest.fixture
def db(tmp_path):
    with Database(tmp_path / "test.db") as database:
        yield database


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda pages, **options: stack.enter_context(Site(pages, **options))


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A manifest of the demo's pages, each site under its own domain."""
    return write_samples(tmp_path_factory.mktemp("samples"))


@pytest.fixture(scope="session")
def _filled(samples, tmp_path_factory):
    with Database(tmp_path_factory.mktemp("filled") / "filled.db") as database:
        database.ingest(samples, workers=1)
    return database.path


@pytest.fixture
def filled(db, _filled):
    """A database that holds the sample pages."""
    shutil.copy(_filled, db.path)
    return db


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return json.loads(self.out)


@pytest.fixture
def run(db, monkeypatch, capsys, tmp_path):
    """The command line, on the test's database."""
    monkeypatch.setenv("PAGESHAPE_DB", str(db.path))
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr("sys.argv", ["pageshape", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, *capsys.readouterr())

    return command


@pytest.fixture(autouse=True)
def _warnings_reach_caplog(monkeypatch):
    import logging

    monkeypatch.setattr(logging.getLogger("pageshape"), "propagate", True)
    monkeypatch.setattr(logging.getLogger("pageshape"), "handlers", [])


@pytest.fixture(autouse=True)
def _one_fetching_worker(monkeypatch, request):
    """Starting Scrapy is most of what a small crawl costs. Slow tests and subprocesses keep the default."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr("pageshape.crawler.fetching.cores", lambda: 1)


@pytest.fixture
def ingest(db, tmp_path):
    """Ingest manifest rows into the test's database."""
    return lambda rows, **options: db.ingest(write_manifest(tmp_path, rows), workers=1, **options)


@pytest.fixture
def next_version(monkeypatch):
    """Call it to make every stored page's features outdated, as a later release would."""
    return lambda: monkeypatch.setattr(version, "VERSION", version.VERSION + 1)
