"""What a robots meta tag, or an X-Robots-Tag header, forbids."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

SEARCH_ENGINES = ("robots", "googlebot", "bingbot")  # "robots" means all
_VALUED_DIRECTIVES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


def says(directive: str, content: str) -> bool:
    """Return True if a tag's content has "nofollow" or "noindex", or the "none" that stands for both.

    >>> [says("noindex", one) for one in ("NOINDEX, follow", "none", "max-image-preview: none")]
    [True, True, False]
    """
    return not {directive, "none"}.isdisjoint(re.split(r"[\s,;]+", re.sub(r":\s+", ":", content.lower())))


def header_says(directive: str, values: Iterable[str], robots: Collection[str]) -> bool:
    """Return True if a header has the directive for everyone, or for one of these robots.

    >>> [header_says("nofollow", [one], ["pageshape"]) for one in ("nofollow", "otherbot: nofollow")]
    [True, False]
    """
    for value in values:
        agent, colon, rest = (part.strip().lower() for part in value.partition(":"))
        is_to_one = colon and "," not in agent and agent not in _VALUED_DIRECTIVES
        if says(directive, (rest if agent in robots else "") if is_to_one else value):
            return True
    return False
