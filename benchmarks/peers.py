"""Other tools, timed in an interpreter of their own because they need Python 3.12 or later.

This file is also what that interpreter runs: it reads file names and prints JSON.
"""

from __future__ import annotations

import gzip
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_HOME = Path(__file__).resolve().parent.parent / ".cache" / "peers"
_PACKAGES = ("rs-trafilatura==0.1.1", "html-similarity==0.5.0")


def run(task: str, paths: Sequence[Path]) -> Any:
    python = _HOME / "bin" / "python"
    if not (_HOME / "ready").exists():
        subprocess.run([os.environ.get("PEER_PYTHON", "python3.12"), "-m", "venv", _HOME], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "--ignore-requires-python", *_PACKAGES], check=True
        )
        (_HOME / "ready").touch()
    names = "\n".join(map(str, paths))
    done = subprocess.run(
        [python, "-P", __file__, task], input=names, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def _trafilatura(pages: list[str]) -> float:
    import rs_trafilatura

    started = time.process_time()
    for page in pages:
        rs_trafilatura.extract(page, url="https://example.org/")
    return (time.process_time() - started) / len(pages)


def _similarity(pages: list[str]) -> dict[str, Any]:
    from html_similarity import similarity

    started, size = time.process_time(), len(pages)
    matrix = [[-1.0] * size for _ in pages]
    for row in range(size):
        for column in range(row):
            matrix[row][column] = matrix[column][row] = similarity(pages[row], pages[column])
    return {"seconds": (time.process_time() - started) * 2 / size / (size - 1), "matrix": matrix}


if __name__ == "__main__":
    texts = [
        gzip.decompress(Path(name).read_bytes()).decode("utf-8", "replace")
        for name in sys.stdin.read().split("\n")
    ]
    print(json.dumps(_trafilatura(texts) if sys.argv[1] == "trafilatura" else _similarity(texts)))
