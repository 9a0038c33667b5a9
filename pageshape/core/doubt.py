"""How a category that is only a guess is counted and worded."""

from __future__ import annotations

from collections.abc import Mapping

from pageshape.records import Template


def worded(category: str | None, unsure: bool | None) -> str:
    """Return a category's name as people are shown it.

    >>> worded("forum", False), worded("forum", True), worded(None, None)
    ('forum', 'probably forum', '')
    """
    return f"probably {category}" if category and unsure else category or ""


def of_template(template: Template) -> str:
    """Return a template's category as people are shown it."""
    return "mixed" if template.mixed else worded(template.category, template.unsure)


def apart(counts: Mapping[str, int], unsure: Mapping[str, int]) -> list[tuple[str, int, int]]:
    """Return each category with its sure and its unsure pages, the one with most sure pages first.

    >>> apart({"gallery": 17, "forum": 5}, {"gallery": 15})
    [('forum', 5, 0), ('gallery', 2, 15)]
    """
    rows = [(name, pages - unsure.get(name, 0), unsure.get(name, 0)) for name, pages in counts.items()]
    return sorted(rows, key=lambda row: (-row[1], -row[2]))
