"""python -m benchmarks [MODULE[.PART]]...  With no arguments, everything."""

from __future__ import annotations

import compileall
import importlib
import logging
import os
import sys

import pageshape

MODULES = (
    "accuracy",
    "whole_sites",
    "starter_model",
    "teaching",
    "searching",
    "junk",
    "similarity",
    "templates",
    "scraping",
    "drift",
    "category_drift",
    "looks",
    "speed",
    "interfaces",
    "scale",
    "writer",
    "web",
)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.getLogger("pageshape").setLevel(logging.ERROR)
    compileall.compile_dir(pageshape.__path__[0], quiet=1)  # as installing does, and as the peers are
    for wanted in sys.argv[1:] or MODULES:
        name, _, only = wanted.partition(".")
        parts = importlib.import_module(f"benchmarks.{name}").PARTS if name in MODULES else []
        if not (chosen := [part for part in parts if only in ("", part.__name__)]):
            sys.exit(f"no benchmark named {wanted}; the modules are {', '.join(MODULES)}")
        for part in chosen:
            print(f"\n== {name}.{part.__name__}", flush=True)
            part()
            sys.stdout.flush()


if __name__ == "__main__":
    main()
