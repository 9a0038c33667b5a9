"""`PageshapeError` is the one exception that callers need to catch."""

from __future__ import annotations

from collections.abc import Iterator


class PageshapeError(Exception):
    """Something that the user can put right. The message says what, where and how."""


class UsageError(PageshapeError):
    """An argument has a value that can never work."""


class InputError(PageshapeError):
    """A file of the user's cannot be read as a whole."""

    def __init__(self, where: object, reason: str) -> None:
        super().__init__(where, reason)
        self.where, self.reason = str(where), reason

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


class NotFoundError(PageshapeError):
    """A page, site, category or event that the database does not hold."""


def causes(error: BaseException) -> Iterator[BaseException]:
    """An exception, and those that led to it."""
    link: BaseException | None = error
    seen = set()
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or link.__context__
