"""Holds every test, doctests included, to loopback."""

import compileall
import os
import runpy
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

OFFLINE = Path(__file__).parent / "tests" / "offline"
BREACHES = Path(tempfile.mkdtemp(prefix="pageshape-tests-"), "breaches")

os.environ["PAGESHAPE_TEST_BREACHES"] = str(BREACHES)
os.environ["PYTHONPATH"] = str(OFFLINE)
for name in [name for name in os.environ if name.lower().endswith("_proxy")] + ["PAGESHAPE_DB"]:
    os.environ.pop(name, None)
sys.path.insert(0, str(OFFLINE))
runpy.run_path(str(OFFLINE / "sitecustomize.py"))

# Tests start hundreds of processes. Where Python writes no bytecode, each would compile the package again.
compileall.compile_dir(Path(__file__).parent / "pageshape", quiet=1)

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def breaches():
    yield BREACHES
    if BREACHES.exists():
        tried = BREACHES.read_text()
        BREACHES.unlink()
        pytest.fail(f"the test reached beyond loopback:\n{tried}")
