"""Labels one at a time: reviewing them, taking them back, and following what each has moved."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pageshape.store import labels, listings, models, observations, pages, verdicts
from pageshape.store.connection import Store
from pageshape.store.labels import StoredLabel
from pageshape.store.pages import StoredPage
from pageshape.teaching import labelling, preview
from pageshape.teaching.labelling import Saved, is_near, label_name
from pageshape.teaching.model_changes import one_line
from pageshape.teaching.model_store import ModelStore
from pageshape.teaching.reclassification import Reclassifier

__all__ = ["Aim", "Labels", "Saved", "is_near", "label_name", "one_line"]


@dataclass(frozen=True)
class Aim:
    """Where a change to a label shows first."""

    template: int | None
    moved_before: Sequence[int] = ()  # by the label that the page had

    def steps(self, reclassifier: Reclassifier) -> Iterator[int]:
        yield from reclassifier.steps_over(self.moved_before)
        if self.template:
            yield from reclassifier.steps_by_verdict(self.template)


class Labels:
    def __init__(self, store: Store, open_models: Callable[[], ModelStore]) -> None:
        self._store, self._models = store, open_models

    def of(self, url: str) -> StoredLabel | None:
        return labels.of(self._store, url)

    def page_of(self, url: str) -> StoredPage | None:
        return labels.page_of(self._store, url)

    def listed(
        self, category: str, words: str = "", limit: int = -1, offset: int = 0
    ) -> list[listings.LabelLine]:
        return listings.labels(self._store, category, words, limit, offset)

    def counts(self) -> dict[str, int]:
        return listings.label_counts(self._store)

    def count_beside(self, page: StoredPage) -> int:
        """Return how many pages of this one's template are labelled."""
        return len(verdicts.labelled(self._store, page.template or 0))

    def count_moved(self, label: StoredLabel) -> dict[str, int]:
        """Return how many other pages the label has moved on each site."""
        return labels.count_moved(self._store, label)

    def moved_by(self, label: StoredLabel, limit: int, offset: int) -> list[StoredPage]:
        return list(pages.by_ids(self._store, labels.moved_by(self._store, label, limit, offset)).values())

    def count_unchecked(self, label: StoredLabel | None = None) -> int:
        """Return how many stored pages have yet to meet this label, or with None the newest."""
        valid = models.oldest_valid_version(self._store)
        return pages.count_outdated(self._store, min(valid, (label and label.model_version) or valid))

    def is_caught_up(self) -> bool:
        return observations.is_reclassified(self._store)

    def estimates(self, page: StoredPage) -> dict[str | None, int]:
        """Return about how many pages of the page's template each category would move. None is a new category."""
        self.load_model()
        return dict(preview.estimate(self._store, self._models().assigner(), page))

    def load_model(self) -> None:
        self._models().sync()

    def saved(self, url: str) -> Saved | None:
        """Return a page's label with all that it takes to give it again."""
        return labelling.saved(self._store, url)

    def put_back(self, url: str, earlier: Saved | None) -> None:
        """Give a page an earlier label, or with None no label. No other page is reclassified."""
        if earlier:
            labelling.restore(self._models(), earlier)
        else:
            labelling.teach(self._models(), [], [url])

    def aim(self, url: str) -> Aim:
        page, label = self.page_of(url), self.of(url)
        return Aim(page.template if page else None, labels.moved_by(self._store, label) if label else ())

    def reclassifier(self, batch: int) -> Reclassifier:
        return Reclassifier(self._models(), batch=batch)
