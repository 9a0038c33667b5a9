"""What a template's pages say together, and what that makes of each of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pageshape.core import urls

Evidence = Mapping[str, float]  # a page's own probabilities, the likeliest first

_CONFIDENCE_OF_TAUGHT = 0.9
_OWN_DOUBT = 0.03  # the chance of any category, however sure a page is of another
_STRAY = 0.02  # a template's chance to hold a page of any kind
_AGREED = 0.7  # the share of a template that must be of one kind: many sites put every kind into one template
_SETTLED = 30  # pages
_MANY = 4  # pages of a template, of which few can be the site's front page
_TAKEN_FOR = 0.1  # the probability from which a labelled page had been taken for a kind
# The confidence from which a page resists its template.
_SURE_ALONE = 0.5  # if its kind stands alone
_SURE_FRONT = 0.9  # if it seems the front page, and is an inner page among many
_CERTAIN = 0.97  # whatever its kind
_SURE = 0.8  # and the label of a page that was taken for another kind


def folder_of(url: str) -> str:
    """Return what the URLs of one route share. It is empty for a page at the top of its site, which has no route.

    >>> [folder_of(f"https://a.example/{path}") for path in ("2019/05/tea/", "author/ann", "faq/", "view.php?id=7")]
    ['/N/N', '/author', '', '/view.php?id']
    """
    pattern = urls.pattern(url) if urls.is_web(url) else ""
    path = pattern.partition("?")[0].removesuffix("/index.html").rstrip("/")
    return path.rpartition("/")[0] or (pattern if "?" in pattern else "")


@dataclass(frozen=True)
class Kinds:
    """The categories that pool otherwise. See kinds.toml."""

    alone: Collection[str] = ()
    fronts: Collection[str] = ()
    catch_alls: Collection[str] = ()


@dataclass(frozen=True)
class Taught:
    """A label of one of a template's pages."""

    category: str
    before: Evidence = field(default_factory=dict)  # of that page, from the model without the user's lessons
    is_for_template: bool = False
    folder: str = ""  # of that page's URL: see `folder_of`


@dataclass(frozen=True)
class Verdict:
    pages: int = 0  # that pool their evidence
    mix: dict[str, float] = field(default_factory=dict)  # the mean of that
    # Labels, and the kinds that their pages seemed.
    taught: dict[str, list[str]] = field(default_factory=dict)
    broad: list[str] = field(default_factory=list)  # those labels that also take the pages that are in doubt
    ordered: str | None = None  # the user's label for the whole template
    # The labels of pages that seemed of a catch-all kind, each with the URL folders in which alone it takes pages.
    folders: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, evidence: Iterable[Evidence]) -> Verdict:
        sums, pages = Counter[str](), 0
        for own in evidence:
            sums.update(own)
            pages += 1
        mix = {name: round(total / pages, 3) for name, total in sorted(sums.items()) if total > 0.01 * pages}
        return cls(pages, mix)

    @property
    def is_settled(self) -> bool:
        """True if so many pages agree that the rest of their site has nothing to add."""
        return self.pages >= _SETTLED and max(self.mix.values(), default=0) >= _AGREED

    def with_labels(self, labels: Sequence[Taught], kinds: Kinds) -> Verdict:
        """In place of those that it had. The newest comes first."""
        taught: dict[str, list[str]] = {}
        broad, folders = set(), dict[str, list[str]]()
        for label in (one for one in labels if one.category not in kinds.alone):
            seemed = {name for name, share in label.before.items() if share >= _TAKEN_FOR}
            taught[label.category] = sorted(seemed.union(taught.get(label.category, ())))
            if not seemed.isdisjoint(kinds.catch_alls):
                folders[label.category] = sorted({label.folder, *folders.get(label.category, ())} - {""})
            if not any(
                label.before.get(one, 0) >= _SURE_ALONE for one in kinds.alone if one not in kinds.fronts
            ):
                broad.add(label.category)
        ordered = next((label.category for label in labels if label.is_for_template), None)
        return replace(self, taught=taught, broad=sorted(broad), ordered=ordered, folders=folders)

    def within(self, categories: Collection[str]) -> Verdict:
        """Without the categories that the model has lost since."""
        return replace(
            self,
            mix={name: share for name, share in self.mix.items() if name in categories},
            taught={name: seemed for name, seemed in self.taught.items() if name in categories},
            ordered=self.ordered if self.ordered in categories else None,
        )

    def overrule(
        self, own: Evidence, kinds: Kinds, pools: bool, is_inner: bool, folder: str = ""
    ) -> tuple[str, float] | None:
        """The page's category and confidence, or None if its own stand.

        `pools` is false for a page that was stored without adapting, and `is_inner` for a site's entry.
        `folder` is that of its URL.

        >>> verdict, kinds = Verdict.of([{"wiki": 0.9}] * 8), Kinds(alone={"legal"})
        >>> verdict.overrule({"article": 0.6, "wiki": 0.3}, kinds, True, True)
        ('wiki', 0.9)
        >>> verdict.overrule({"legal": 0.6, "wiki": 0.3}, kinds, True, True) is None
        True
        """
        if self.ordered:
            return self.ordered, 1.0
        best = next(iter(own))
        is_misplaced = is_inner and best in kinds.fronts and self.pages >= _MANY and own[best] < _SURE_FRONT
        is_alone = best in kinds.alone and own[best] >= _SURE_ALONE and not is_misplaced
        if reaching := [
            name
            for name, seemed in self.taught.items()
            if name == best
            or (self._may_take(name, folder) and best in seemed and not (is_alone and name in self.broad))
            or (self._may_take(name, folder) and name in self.broad and not is_alone and own[best] < _SURE)
        ]:
            chosen = max(reaching, key=lambda name: own.get(name, 0))
            return None if own.get(chosen, 0) >= _CONFIDENCE_OF_TAUGHT else (chosen, _CONFIDENCE_OF_TAUGHT)
        if own[best] >= _CERTAIN and not is_misplaced:
            return None
        if is_alone or self.broad or not pools or self.pages < 2:
            return None

        def weight(name: str) -> float:
            return (own.get(name, 0) + _OWN_DOUBT) * (self.mix.get(name, 0) + _STRAY + 1 / self.pages**2) ** 2

        others = [name for name in self.mix if name not in kinds.alone]
        chosen = max(others if is_misplaced and others else [best, *others], key=weight)
        if chosen == best or not (is_misplaced or self.mix[chosen] >= _AGREED):
            return None
        return chosen, max(0.1, round(self.mix[chosen], 1))

    def _may_take(self, label: str, folder: str) -> bool:
        """Return False for a page outside the label's folders, or if the template is much of other kinds."""
        if folder not in self.folders.get(label, [folder]):
            return False
        seemed = self.taught[label]
        return not (seemed and self.mix) or sum(self.mix.get(name, 0) for name in {label, *seemed}) >= _AGREED

    def reason(self, category: str) -> str:
        """Why it overruled a page with this category."""
        if self.ordered:
            return f"You labelled its template {category}."
        if category in self.taught:
            return f"You labelled another page of its template {category}."
        return f"The {self.pages:,} pages of its template are {self.mix[category]:.0%} {category}, taken together."
