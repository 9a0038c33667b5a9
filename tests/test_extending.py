"""The examples in docs/contributing.md, applied to a copy of the package as a later release would."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.compatibility.release import FORMAT1
from tests.samples import SITES, captures, page, sql

ROOT = Path(__file__).resolve().parents[1]
GUIDE = (ROOT / "docs" / "contributing.md").read_text()


def test_the_guide_names_only_files_that_exist():
    files = [str(path) for path in (ROOT / "pageshape").rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", GUIDE)
    assert (
        len(named) > 20
        and [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
    )


def test_a_trait_a_block_a_reader_and_a_detector_each_take_one_file(db, ingest, tmp_path):
    later = tmp_path / "later"
    shutil.copytree(ROOT / "pageshape", later / "pageshape")
    examples = re.findall(r"```python\n# (\S+)\n(.*?)```", GUIDE, re.DOTALL)
    for name, code in examples:
        path = later / name
        path.write_text(
            path.read_text().replace("_DECLARED = (\n", f"_DECLARED = (\n{code}") if path.exists() else code
        )

    def run(*arguments):
        command = [sys.executable, "-m", "pageshape", *map(str, arguments), "--db", db.path]
        done = subprocess.run(command, cwd=later, capture_output=True, text=True)
        assert done.returncode == 0 and "damaged" not in done.stderr, done.stderr
        return done.stdout

    FORMAT1.copy_database(db.path)
    url = "https://a.example/"
    ingest(captures(url, page(body="<blockquote>Said</blockquote>" * 2)))
    db.reclassify()
    before = [(one.url, one.category) for one in db.export()]
    run("reprocess")
    assert len(examples) == 4 and [(one.url, one.category) for one in db.export()] == before
    assert sql(db, "SELECT quotes, features_version, count(*) FROM pages WHERE state = 'ok' GROUP BY 1") == [
        (None, 1, 19),
        (2, 4, 1),
    ]
    assert [hit["why"] for hit in json.loads(run("search", "at least 2 quotes", "--json"))] == ["quotes: 2"]

    lines = [{"url": f"{url}b", "html": SITES[f"{site}.example"]["/"]} for site in ("shop", "forum")]
    (tmp_path / "pages.jsonl").write_text("\n".join(map(json.dumps, lines)))
    run("ingest", tmp_path / "pages.jsonl")
    assert db.drift()[-1].summary == f"{url}b is now forum"
    run("delete", f"{url}b", "--yes")
    assert [event.kind for event in db.drift()] == ["redesign"]
