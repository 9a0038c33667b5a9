"""Decides which new links are only known ones with a fresh token, which would add URLs at every visit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.store import frontier
from pageshape.store.connection import Row, Store

_COMPARED = 20  # known URLs of one form
_INCONCLUSIVE = (PageState.ERROR, PageState.NEEDS_JAVASCRIPT)  # different pages look alike in these states


def repeats(store: Store, links: Iterable[str], is_unchanged: bool) -> set[str]:
    """Return the links that differ from queued ones only in a token.

    A form's token is known by its name. Any other random value may be an id, so it takes two things:
    the page that offers it `is_unchanged`, and the URLs with other values have all given one answer.
    """
    by_form: dict[str, list[str]] = {}
    for url in links:
        if (is_unchanged or urls.has_form_token(url)) and (form := urls.token_form(url)):
            by_form.setdefault(form, []).append(url)
    found: set[str] = set()
    for form, members in by_form.items():
        known = frontier.answers_by_token_form(store, form, _COMPARED)
        if urls.has_form_token(members[0]):
            found.update(members if known else members[1:])
        elif _are_one_answer([row for row in known if row["is_judged"]]):
            found.update(members)
    return found


def _are_one_answer(rows: Sequence[Row]) -> bool:
    answers = {
        (
            row["state"],
            row["digest"],
            row["redirect"] and (urls.token_form(row["redirect"]) or row["redirect"]),
        )
        for row in rows
    }
    return len(rows) > 1 and len(answers) == 1 and rows[0]["state"] not in _INCONCLUSIVE
