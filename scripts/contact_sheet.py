"""Draw corpus pages side by side, a row for each kind: python -m scripts.contact_sheet FILE [SEED]"""

from __future__ import annotations

import random
import sys
from pathlib import Path

from pageshape.browsing.wireframe import wireframe
from pageshape.readers.reading import extract
from scripts.starter import CORPUS, corpus_sources

ROWS = {"newspaper": "fronts", "article": "types", "collection": "types", "forum": "types", "links": "genres"}
COLUMNS = 12


def main() -> None:
    rng = random.Random(sys.argv[2] if len(sys.argv) > 2 else 0)
    html = ["<style>body{background:#888;font:14px sans-serif;margin:4px}svg{width:140px;margin:3px}</style>"]
    for label, collection in ROWS.items():
        html.append(f"<div>{label}</div>")
        for source in rng.sample(
            [s for s in corpus_sources(CORPUS, collection) if s.label == label], COLUMNS
        ):
            if page := extract(source.path.read_bytes(), source.url).features:
                html.append(wireframe(page.skeleton))
    Path(sys.argv[1]).write_text("".join(html), encoding="utf-8")


if __name__ == "__main__":
    main()
