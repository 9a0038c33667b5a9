"""Run each generator once, and keep its pages: python -m scripts.generated.cache [NAME...]

A generator is a module of `applications` or `themes` with a function `pages(folder)`. It installs
what it needs under `folder`, and yields `Page`s. Naming a generator runs it again.
"""

from __future__ import annotations

import csv
import gzip
import importlib
import pkgutil
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pageshape.core.files import replacing

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "generated"
_GROUPS = ("applications", "themes")


@dataclass(frozen=True)
class Page:
    url: str  # on a host under .example, one for each `site`
    html: bytes
    label: str
    site: str  # the application or theme, with its skin and language
    route: str  # the view or layout that made it, as the software names it


def generators() -> dict[str, str]:
    """Each generator's module, by its name."""
    return {
        module.name: f"{__package__}.{group}.{module.name}"
        for group in _GROUPS
        for module in pkgutil.iter_modules([str(Path(__file__).parent / group)])
    }


def manifest(name: str) -> Path:
    return CACHE / name / "pages.csv"


def generate(name: str) -> Counter[str]:
    """Run one generator. Returns how many pages of each label it made."""
    folder = CACHE / name
    (folder / "work").mkdir(parents=True, exist_ok=True)
    (folder / "pages").mkdir(exist_ok=True)
    pages: list[Page] = list(importlib.import_module(generators()[name]).pages(folder / "work"))
    with replacing(manifest(name)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "url", "site", "label", "route"])
        for number, page in enumerate(pages):
            path = f"pages/{number}.html.gz"
            (folder / path).write_bytes(gzip.compress(page.html, mtime=0))
            table.writerow([path, page.url, page.site, page.label, page.route])
    return Counter(page.label for page in pages)


def manifests() -> Iterator[tuple[str, Path]]:
    """Each generator's name and manifest, running those that have not run yet."""
    for name in generators():
        if not manifest(name).exists():
            generate(name)
        yield name, manifest(name)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or [name for name in generators() if not manifest(name).exists()]:
        print(chosen, dict(generate(chosen)))
