"""The index of the starter's sites, and restoring their pages."""

import gzip
import shutil
import subprocess
import tomllib

import pytest

from pageshape.core import urls
from scripts import gathered
from scripts.starter import ROOT
from tests.samples import CORPUS, needs_shared


def test_the_index_has_300_sites_whose_labels_are_the_starters():
    entries = gathered.entries()
    kinds = tomllib.loads((ROOT / "pageshape/classifier/kinds.toml").read_text())
    assert len({one.site for one in entries}) >= 300
    assert {one.label for one in entries} == set(kinds) >= {one.also for one in entries} - {""}
    assert all(urls.normalize(one.url) and len(one.commit) == 40 for one in entries)


@needs_shared
def test_the_index_has_nothing_that_is_reserved():
    reserved = set((CORPUS / "reserved.txt").read_text().lower().split())
    assert not reserved & {name.lower() for one in gathered.entries() for name in (one.repository, one.site)}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("has_clones", [True, False])
def test_pages_are_restored_from_their_commit_and_a_lost_repository_is_named(tmp_path, capsys, has_clones):
    (clone := tmp_path / "clones/owner/site").mkdir(parents=True)

    def git(*arguments):
        who = ("-c", "user.name=x", "-c", "user.email=x@a.example")
        return subprocess.check_output(["git", "-C", clone, *who, *arguments], text=True).strip()

    git("init", "-q")
    for text in ("then", "now"):
        (clone / "a b.html").write_text(text)
        git("add", ".")
        git("commit", "-qm", text)
    wanted = [
        gathered.Entry(
            name, git("rev-parse", "HEAD~"), "a b.html", "https://a.example/", "faq", "", "a.example", "en"
        )
        for name in ("owner/gone", "owner/site")
    ]
    clones = tmp_path / "clones" if has_clones else None
    ((entry, file),) = gathered.restored(wanted, clones, tmp_path / "cache", f"file://{tmp_path}/clones/{{}}")
    assert entry == wanted[1] and gzip.decompress(file.read_bytes()) == b"then"
    assert "left out pages of owner/gone" in capsys.readouterr().err
