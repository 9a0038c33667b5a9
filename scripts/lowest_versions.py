"""Prints a constraints file that pins each dependency to the lowest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

EXTRAS = ("render", "cluster", "parquet")


def main() -> None:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [one for name in EXTRAS for one in project["optional-dependencies"][name]]
    for requirement in (*project["dependencies"], *extras):
        if not (found := re.match(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", requirement)):
            raise SystemExit(f"{requirement} has no lower bound")
        print(f"{found[1]}=={found[2]}")


if __name__ == "__main__":
    main()
