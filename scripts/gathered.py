"""Real sites from public repositories. gathered.csv lists their pages, which git restores into a cache.

Nothing in a repository is checked out or run: each page is read from its commit.
"""

from __future__ import annotations

import csv
import gzip
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from pageshape.core.files import replacing
from pageshape.features.arrays import hash_text

INDEX = Path(__file__).with_suffix(".csv")
CACHE = Path(__file__).resolve().parent.parent / ".cache" / "gathered"
REMOTE = "https://github.com/{}.git"


@dataclass(frozen=True)
class Entry:
    repository: str
    commit: str
    path: str
    url: str
    label: str
    also: str
    site: str
    lang: str

    def file(self, cache: Path) -> Path:
        return cache / self.repository / f"{self.commit[:12]}-{hash_text(self.path):08x}.html.gz"


def entries(index: Path = INDEX) -> list[Entry]:
    with index.open(encoding="utf-8", newline="") as file:
        return [Entry(**row) for row in csv.DictReader(file)]


def restored(
    wanted: Sequence[Entry], clones: Path | None, cache: Path = CACHE, remote: str = REMOTE
) -> Iterator[tuple[Entry, Path]]:
    """Yield each entry with its file. Repositories are taken from the folder `clones` if given, and else fetched.

    One that cannot be had is named on standard error and left out, since public repositories come and go.
    """
    for (repository, commit), group in groupby(wanted, lambda entry: (entry.repository, entry.commit)):
        own = list(group)
        if missing := [entry for entry in own if not entry.file(cache).exists()]:
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    clone = (
                        _find(clones, repository)
                        if clones
                        else _fetch(remote.format(repository), commit, scratch)
                    )
                    for entry in missing:
                        _save(entry.file(cache), _git(clone, "cat-file", "blob", f"{commit}:{entry.path}"))
            except LookupError as error:
                print(f"left out pages of {repository}: {error}", file=sys.stderr)
        yield from ((entry, entry.file(cache)) for entry in own if entry.file(cache).exists())


def _find(clones: Path, repository: str) -> Path:
    """Return the git directory in or just under `owner/name` or `owner+name`."""
    for folder in (clones / repository, clones / repository.replace("/", "+")):
        for pattern in ("HEAD", "*/HEAD", "*/.git/HEAD"):
            for head in folder.glob(pattern):
                return head.parent
    raise LookupError(f"there is no clone of it in {clones}")


def _fetch(url: str, commit: str, folder: str) -> Path:
    _git(Path(folder), "init", "--bare")
    _git(Path(folder), "fetch", "--depth=1", url, commit)
    return Path(folder)


def _git(clone: Path, *arguments: str) -> bytes:
    command = ["git", "-c", "credential.interactive=false", "--git-dir", str(clone), *arguments]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, start_new_session=True)
    if done.returncode:
        raise LookupError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def _save(file: Path, html: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as draft:
        draft.write_bytes(gzip.compress(html, mtime=0))
