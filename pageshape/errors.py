"""`PageshapeError` is the one exception that callers need to catch."""

from __future__ import annotations

from collections.abc import Iterator

from pageshape.core import credentials


class PageshapeError(Exception):
    """Something that the user can put right. The message says what, where and how."""

    def __str__(self) -> str:
        return credentials.hide(super().__str__())


class UsageError(PageshapeError):
    """An argument has a value that can never work."""


class InputError(PageshapeError):
    """A file of the user's cannot be read as a whole."""

    def __init__(self, where: object, reason: str) -> None:
        super().__init__(where, reason)
        self.where, self.reason = str(where), reason

    def __str__(self) -> str:
        return credentials.hide(f"{self.where}: {self.reason}")


class NotFoundError(PageshapeError):
    """A page, site, category or event that the database does not hold."""


class UnreadableError(Exception):
    """A file or URL could not be read. Whoever asked for it names it, and goes on with the others."""


def causes(error: BaseException) -> Iterator[BaseException]:
    """An exception, and those that led to it."""
    link: BaseException | None = error
    seen = set()
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or link.__context__
