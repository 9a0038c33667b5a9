import pytest

from tests.templates import shop


@pytest.fixture
def days(db, ingest):
    """Store each of these versions of a site on the next day, in one run. Returns all events so far."""
    numbers = iter(range(999))

    def store(*versions, site="https://shop.example", **options):
        ingest([row for pages in versions for row in shop.rows(pages, next(numbers), site)], **options)
        return db.drift()

    return store
