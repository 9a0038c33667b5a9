"""The one exception that callers need to catch."""


class PageshapeError(Exception):
    """Something that the user can put right. The message says what, where and how."""


class UsageError(PageshapeError):
    """An argument has a value that can never work."""


class NotFoundError(PageshapeError):
    """A page, site, category or event that the database does not hold."""
