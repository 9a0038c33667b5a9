"""Finding readers and detectors, so that adding one takes one file."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Any


def declared_in(package: str, name: str) -> list[Any]:
    """The value of `name` in each module of a package, in the order of the modules' names."""
    modules = sorted(found.name for found in pkgutil.iter_modules(importlib.import_module(package).__path__))
    return [getattr(importlib.import_module(f"{package}.{module}"), name) for module in modules]
