"""The format 1 release: its files, and its code from git's history."""

import io
import json
import lzma
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

COMMIT = "0a4a60b04b93c1f7a027a1d8b5074b591da7cdca"
HERE = Path(__file__).resolve().parent
FILES = HERE / "format1"


def in_history():
    try:
        return (
            subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=HERE, capture_output=True).returncode == 0
        )
    except OSError:
        return False


def write(what, folder):
    """Have the release write its `small` or its `on-starter` files."""
    code = subprocess.run(["git", "archive", COMMIT], cwd=HERE.parents[1], capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as checkout, tarfile.open(fileobj=io.BytesIO(code.stdout)) as archive:
        archive.extractall(checkout, filter="data")
        path = os.pathsep.join(filter(None, [checkout, os.environ.get("PYTHONPATH")]))
        command = [sys.executable, HERE / "written_by_format1.py", what, folder]
        subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, check=True)


def copy_database(path):
    path.write_bytes(lzma.decompress((FILES / "pages.db.xz").read_bytes()))
    return path


def answers():
    return json.loads(lzma.decompress((FILES / "answers.json.xz").read_bytes()))


if __name__ == "__main__":
    write("small", FILES)
