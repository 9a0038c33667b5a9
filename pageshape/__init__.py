"""Crawl the web, classify pages by their layout, and search and monitor them by how they look.

The names here, and the records in `pageshape.records`, are the whole public API.
"""

from __future__ import annotations

import importlib
import logging
from typing import TYPE_CHECKING, Any

from pageshape.core import VERSION, credentials
from pageshape.errors import PageshapeError, UsageError

if TYPE_CHECKING:
    from pageshape.classifier.learner import PageClassifier
    from pageshape.crawler.scrapy.addon import Addon
    from pageshape.database import Database
    from pageshape.operations.evaluate import evaluate, neighbour_test
    from pageshape.readers.reading import extract
    from pageshape.templates.scraping import Scraper

__version__ = VERSION

logging.getLogger("pageshape").addFilter(credentials.hide_in_record)
__all__ = [
    "Addon",
    "Database",
    "PageClassifier",
    "PageshapeError",
    "Scraper",
    "UsageError",
    "evaluate",
    "extract",
    "neighbour_test",
]

# Loaded on first use: Scrapy and river take a second to import, and a search needs neither.
_HOMES = {
    "Addon": "crawler.scrapy.addon",
    "Database": "database",
    "PageClassifier": "classifier.learner",
    "Scraper": "templates.scraping",
    "evaluate": "operations.evaluate",
    "extract": "readers.reading",
    "neighbour_test": "operations.evaluate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pageshape' has no attribute {name!r}")
    return getattr(importlib.import_module(f"pageshape.{_HOMES[name]}"), name)
