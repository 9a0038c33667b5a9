"""Building a model from the base model and the labels, without touching the database.

A label is kept as a lesson, which costs the same however many there are. Once some categories have labels
from many sites, those are trained into the margins together, which is more accurate and takes a rebuild.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from pageshape.classifier.learner import PageClassifier, with_lessons
from pageshape.classifier.lessons import Lesson, Lessons
from pageshape.core import urls
from pageshape.store.connection import Store
from pageshape.teaching import base_model
from pageshape.teaching.label_pages import Label

MANY_SITES = 20  # with fewer, a margin would learn the sites' frames
MANY_LABELS = 100
_GROWTH = 1.25  # of the labels that could be trained, from one rebuild to the next
_MAX_TRAINED = 40  # categories; each is a column in tables of every term


@dataclass(frozen=True)
class Draft:
    """A model that need not be in use yet."""

    trained: PageClassifier  # the base model, and the labels that are in its margins
    lessons: Mapping[str, tuple[str, Lesson]] = field(default_factory=dict)  # the other labels, by URL
    trained_labels: int = 0
    # What is new since the draft in use, and has to be saved with it.
    learned: Mapping[str, Label] = field(default_factory=dict)
    base_categories: dict[str, bool] | None = None  # of a rebuild: see `base_model.adopted`

    def model(self) -> PageClassifier:
        pairs = self.lessons.values()
        return with_lessons(
            self.trained, Lessons(tuple(name for name, _ in pairs), tuple(one for _, one in pairs))
        )

    def amended(self, new: Mapping[str, Label], forgotten: Collection[str] = ()) -> Draft:
        kept = {url: one for url, one in self.lessons.items() if url not in new and url not in forgotten}
        for url, label in new.items():
            lesson = Lesson.of(label.example, self.trained.state.vocabulary)
            kept[url] = label.category, lesson.confined() if label.reach == "page" else lesson
        return replace(self, lessons=kept, learned=new, base_categories=None)

    def is_outgrown(self, labels: Mapping[str, tuple[str, str]]) -> bool:
        """Return True if a rebuild with these labels (category and reach, by URL) would train many more."""
        return len(_trainable(labels)) > _GROWTH * self.trained_labels


def build(
    store: Store,
    labels: Mapping[str, Label],
    changes: base_model.Changes | None = None,
    imported: PageClassifier | None = None,
) -> Draft:
    """Train labels into the database's base model and its changed categories, unless others are given."""
    changes = changes or base_model.Changes.read(store)
    base = imported or base_model.original(store)
    taken = {*(label.category for label in labels.values()), *changes.names.values()}
    adopted = dict.fromkeys(base.categories, True) if imported else base_model.adopted(store, base, taken)
    base = base_model.with_changes(base, changes, adopted)
    in_margins = _trainable({url: (label.category, label.reach) for url, label in labels.items()})
    base.learn_all([(label.example, label.category) for url, label in labels.items() if url in in_margins])
    rest = {url: label for url, label in labels.items() if url not in in_margins}
    draft = Draft(base, trained_labels=len(in_margins)).amended(rest)
    return replace(draft, learned=labels, base_categories=adopted)


def _trainable(labels: Mapping[str, tuple[str, str]]) -> set[str]:
    reaching = {url: category for url, (category, reach) in labels.items() if reach != "page"}
    sizes = Counter(reaching.values())
    sites = defaultdict(set)
    for url, category in reaching.items():
        if sizes[category] >= MANY_SITES:
            sites[category].add(urls.site_of(url) if urls.is_web(url) else url)
    broad = [name for name, _ in sizes.most_common() if len(sites[name]) >= MANY_SITES][:_MAX_TRAINED]
    found = {url for url, category in reaching.items() if category in broad}
    return found if len(found) >= MANY_LABELS and len(broad) > 1 else set()
