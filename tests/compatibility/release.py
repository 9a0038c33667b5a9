"""The earlier releases: their files, and their code from git's history.

`python -m tests.compatibility.release 2` has the format 2 release write the files in format2/ again.
"""

import io
import json
import lzma
import os
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Release:
    format: int
    commit: str

    @property
    def files(self):
        return HERE / f"format{self.format}"

    def in_history(self):
        try:
            found = subprocess.run(["git", "cat-file", "-e", self.commit], cwd=HERE, capture_output=True)
        except OSError:
            return False
        return found.returncode == 0

    def write(self, what, folder):
        """Have the release write one of the sets of files that its script knows."""
        command = ["git", "archive", self.commit]
        code = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, check=True).stdout
        with tempfile.TemporaryDirectory() as checkout, tarfile.open(fileobj=io.BytesIO(code)) as archive:
            archive.extractall(checkout, filter="data")
            path = os.pathsep.join(filter(None, [checkout, os.environ.get("PYTHONPATH")]))
            command = [sys.executable, HERE / f"written_by_format{self.format}.py", what, folder]
            subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, check=True)

    def copy_database(self, path):
        path.write_bytes(lzma.decompress((self.files / "pages.db.xz").read_bytes()))
        return path

    def answers(self):
        return json.loads(lzma.decompress((self.files / "answers.json.xz").read_bytes()))


FORMAT1 = Release(1, "0a4a60b04b93c1f7a027a1d8b5074b591da7cdca")
FORMAT2 = Release(2, "586424c15a060e2992f9bbe4002f613eeba1a496")

if __name__ == "__main__":
    release = {"1": FORMAT1, "2": FORMAT2}[sys.argv[1]]
    release.files.mkdir(exist_ok=True)
    release.write("small", release.files)
