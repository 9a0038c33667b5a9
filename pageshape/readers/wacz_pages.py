"""Which of a WACZ's records are pages. Its WARC files also hold every frame and scrap of HTML that those loaded."""

from __future__ import annotations

import json
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress

from pageshape.core import urls

_LISTS = re.compile(r"pages/[^/]+\.jsonl")


def listed_urls(package: zipfile.ZipFile) -> set[str]:
    """Return the URLs in the package's lists of pages. A plain ZIP file has none."""
    found = set()
    for name in filter(_LISTS.fullmatch, package.namelist()):
        with package.open(name) as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError, AttributeError):  # the first is a header
                    found.add(urls.normalize(json.loads(line)["url"]) or "")
    return found - {""}


def with_redirects(listed: set[str], redirects: Mapping[str, set[str]]) -> set[str]:
    """Add where the listed URLs redirect to, since a page may be listed under the URL that was first asked for."""
    found, new = set(listed), listed
    while new := {target for url in new for target in redirects.get(url, ())} - found:
        found |= new
    return found
