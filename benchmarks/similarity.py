"""Similarity on real pages, and the tables of Tombros and Ali on `topics`."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.data import extracted, features_of, items
from pageshape import Database
from pageshape.features.arrays import Floats
from pageshape.features.tags import CLASS_TAGS, TAG_CLASSES
from pageshape.pipeline.writer import PageWriter
from pageshape.similarity import layout
from pageshape.similarity.nearest import PRESETS
from pageshape.similarity.neighbours import NeighbourTest
from pageshape.similarity.sources import Collection
from scripts.starter import CORPUS, corpus_sources

_SHARES = (0.2, 0.4, 0.5, 0.6, 0.8)


def same_site_share(matrix: Floats, sites: Sequence[str]) -> float:
    """Of pages whose site was captured twice, how many are nearest to the other item."""
    np.fill_diagonal(matrix, -1)
    return float(
        np.mean(
            [
                sites[row.argmax()] == site
                for row, site in zip(matrix, sites, strict=True)
                if sites.count(site) > 1
            ]
        )
    )


def pairs() -> None:
    found = extracted(corpus_sources(CORPUS, "pairs"))
    sites = [source.site for source, _ in found]
    stored = [layout.shingles(page.features.skeleton).tobytes() for _, page in found if page.features]
    started = time.process_time()
    matrix = np.array(
        [[1 - layout.distance(layout.from_bytes(a), layout.from_bytes(b)) for a in stored] for b in stored]
    )
    ours = (time.process_time() - started) / matrix.size
    peer = peers.run("similarity", [source.path for source, _ in found])
    print(
        f"nearest is the other item: ours {same_site_share(matrix, sites):.1%},"
        f" html-similarity {same_site_share(np.array(peer['matrix']), sites):.1%}"
    )
    print(
        f"a pair: ours {ours * 1e6:.0f} µs, html-similarity {peer['seconds'] * 1e3:.1f} ms,"
        f" {peer['seconds'] / ours:.0f} times faster"
    )


def content() -> None:
    """What narrowing by the full-text index costs, against comparing a page with every other."""
    sets = ("types", "fronts", "genres", "topics", "pairs")
    stored = {item.url: item for name in sets for item in items(name)}
    pages = list(map(features_of, stored.values()))
    whole, recalls = Collection(pages), []
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "c.db")) as db:
        PageWriter(db._model_store(create=True)).write(list(stored.values()))
        for probe in range(0, len(pages), 40):
            nearest = [n for n in np.argsort(-whole.mixed(probe, PRESETS["content"])) if n != probe][:10]
            found = {hit.url for hit in db.similar(pages[probe].url, by="content")}
            recalls.append(np.mean([pages[n].url in found for n in nearest]))
    print(f"similar by content among {len(pages)} pages: recall@10 {np.mean(recalls):.3f}")


def tables() -> None:
    found = extracted(corpus_sources(CORPUS, "topics"))
    test = NeighbourTest(
        [page.features for _, page in found if page.features], [source.label for source, _ in found]
    )

    def cell(weights: dict[str, float]) -> str:
        score = test.score(weights)
        return f"{score.relevant:.2f}{'*' if score.p_value < 0.05 else ''}"

    def best(first: str, second: str) -> str:
        return cell(
            max(({first: a, second: 1 - a} for a in _SHARES), key=lambda mix: test.per_page(mix).mean())
        )

    print(len(found), "pages; * differs from content at p < 0.05")
    print("Table 2:", {name: cell({name: 1}) for name in (*TAG_CLASSES, "query", "query-product", "layout")})
    print("Table 3:", {name: cell({f"tags-{name}": 1}) for name in (*CLASS_TAGS, "a", "b")})
    for tags in ("image", "list", "anchor", "table"):
        print(
            f"Table 4, {tags}:",
            {name: best(f"tags-{tags}", name) for name in ("font", "heading", "list", "title", "content")},
        )
    for a in _SHARES:
        joint = {"content": 0.8 * a, "query": 0.2 * a}
        print(
            f"Table 5, {a}:",
            cell({"content": a, "query": 1 - a}),
            *(cell(joint | {name: 1 - a}) for name in ("font", "heading", "title")),
        )


PARTS = [pairs, content, tables]
