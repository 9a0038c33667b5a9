"""Putting a streamed page's content where its scripts would.

A React server sends what is slow to make at the end of the page, in a hidden block, with a call that swaps it for a
placeholder. The same page comes in either form, as the server's speed has it.
"""

from __future__ import annotations

import re
from typing import Any

from lxml import etree

_CALL = re.compile(r"""\$R([CRS])\(\s*["']([^"']{1,80})["']\s*,\s*["']([^"']{1,80})["']""")
_CALL_START = re.compile(rb"\$R[CRS]\(")


def is_streamed(html: bytes) -> bool:
    return _CALL_START.search(html) is not None


def as_shown(html: str) -> str:
    """Return a page's HTML with any streamed content in its place."""
    if not is_streamed(data := html.encode("utf-8", "replace")):
        return html
    root = etree.fromstring(data, etree.HTMLParser(encoding="utf-8", huge_tree=True))
    put_in_place(root)
    return str(etree.tostring(root, method="html", encoding="unicode", doctype="<!doctype html>"))


def put_in_place(root: Any) -> None:
    """Change a tree that still has its scripts and comments."""
    calls = [call for script in root.iter("script") for call in _CALL.findall(script.text or "")]
    by_id = {element.get("id"): element for element in root.xpath("//*[@id]")} if calls else {}
    for letter, first, second in calls:
        is_segment = letter == "S"  # it has no stand-in, and names its content first
        place, block = (by_id.pop(one, None) for one in ((second, first) if is_segment else (first, second)))
        if place is None or block is None or place.getparent() is None or block.getparent() is None:
            continue
        if place is block or block in place.iterancestors():
            continue
        if not is_segment:
            _remove_stand_in(place)
        _replace(place, block)


def _remove_stand_in(place: Any) -> None:
    """Remove what is shown while loading: all up to the comment that closes the placeholder."""
    depth, shown = 1, list[Any]()
    for sibling in place.itersiblings():
        comment = "" if isinstance(sibling.tag, str) else sibling.text or ""
        depth += comment.startswith("$") - (comment == "/$")
        if not depth:
            place.tail = None
            for one in shown:
                place.getparent().remove(one)
            return
        shown.append(sibling)


def _replace(place: Any, block: Any) -> None:
    parent, holder = place.getparent(), block.getparent()
    if holder is None:
        return
    holder.remove(block)
    if holder.get("hidden") is not None and not len(holder) and holder.getparent() is not None:
        holder.getparent().remove(holder)  # the table or picture that its content needed round it
    at, text, children = parent.index(place), block.text or "", list(block)
    if children:
        children[-1].tail = (children[-1].tail or "") + (place.tail or "")
    else:
        text += place.tail or ""
    if at:
        parent[at - 1].tail = (parent[at - 1].tail or "") + text
    else:
        parent.text = (parent.text or "") + text
    parent[at : at + 1] = children
