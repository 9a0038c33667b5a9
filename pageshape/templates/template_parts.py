"""A template's parts: the selectors that most of its pages offer, and the user's, with their coverage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache, partial

from parsel import Selector

from pageshape.records import Part
from pageshape.store.connection import Store
from pageshape.store.members import SampledPage
from pageshape.templates import elements, matching
from pageshape.templates.landmarks import SAMPLE_LENGTH, Proposal
from pageshape.templates.parts import ROLES
from pageshape.templates.signatures import Signature

Proposals = Mapping[str, Proposal]  # one page's, by role
Parsed = Callable[[int | None], Selector | None]  # from the id of kept HTML
Chosen = dict[str, tuple[str, str]]

_LISTINGS = frozenset("listing collection search forum directory newspaper".split())
_FORMS, _COMPARED = 4, 40  # of a template's record; and the pages that they are tried on
_OTHER_PAGE = 0.4  # what a page counts for against a listing, since its run may be a mere row of boxes
_LEAST_VOTES = {"next": 0.15}  # a list's last page has no such link, and many lists have one page
_USUAL_LEAST_VOTES = 0.3
_LINKED = 0.2  # of the pages with records
_AS_GOOD = 0.9  # of the most votes
_VALUES, _OTHER_FORM = ("price", "date", "author"), 0.1  # the share of pages that earns a second selector
_MAY_BE_FRAME = ("record", "link", "price", "author")


def choose_parts(
    pages: Sequence[Proposals], elsewhere: Collection[Proposals], records: Sequence[str]
) -> Chosen:
    """Return the selector that most pages offer for each part, and a sample of what it finds.

    `elsewhere` has a page of each of the site's other templates. `records` are the forms of the record.
    """
    chosen: Chosen = {}
    for role in ROLES:
        offers = [page[role] for page in pages if role in page]
        if role in _MAY_BE_FRAME and _is_frame(offers, [page[role] for page in elsewhere if role in page]):
            continue
        if role == "link" and len(offers) < _LINKED * sum("record" in page for page in pages):
            continue  # its records are posts, a few of which hold a link
        forms = list[str | None]()
        is_usual = len(offers) >= _LEAST_VOTES.get(role, _USUAL_LEAST_VOTES) * len(pages)
        if is_usual and role not in ("record", "link"):
            forms.append(best := _most_offered(offers, None))
            rest = [offer for offer in offers if best not in offer.selectors]
            if role in _VALUES and len(rest) >= max(
                2, _OTHER_FORM * len(offers)
            ):  # as a price that is on sale
                forms.append(_most_offered(rest, None))
        if role == "record":
            forms += records
        elif role in ("link", *_VALUES) and "record" in chosen:
            forms += [
                _most_offered(offers, one)
                for one in records
                if not any(_begins_with(form, one) for form in forms)
            ]
        if found := list(filter(None, forms)):
            sample = next(one.sample for one in offers if found[0] in one.selectors)
            chosen[role] = ", ".join(dict.fromkeys(", ".join(found).split(", "))), sample
    return chosen


def _record_forms(parsed: Parsed, pages: Sequence[tuple[SampledPage, Proposals]]) -> list[str]:
    """Return the selectors that together find the right number of records on most pages.

    One design may serve several listings and other pages too, as where a site is put together from blocks.
    """
    is_usual = sum("record" in parts for _, parts in pages) >= _USUAL_LEAST_VOTES * len(pages)
    offers = {
        page: parts["record"]
        for page, parts in pages
        if "record" in parts and (is_usual or page.category in _LISTINGS)
    }
    forms, rest = list[str](), list(offers.values())
    while len(forms) < _FORMS and (best := _most_offered(rest, None)):
        forms.append(best)
        rest = [offer for offer in rest if best not in offer.selectors]
    if len(forms) < 2 or not any(page.html for page in offers):
        return forms[:1]
    documents = [(page, parsed(page.html)) for page in list(offers)[:_COMPARED]]
    counts = {
        page: {form: len(matching.compiled(form)(document.root)) for form in forms}
        for page, document in documents
        if document is not None
    }

    def pages_right(chosen: list[str]) -> float:
        right = (
            page for page, own in counts.items() if sum(own[form] for form in chosen) == offers[page].records
        )
        return sum(1 if page.category in _LISTINGS else _OTHER_PAGE for page in right)

    chosen = [max(forms, key=lambda form: pages_right([form]))]
    for form in forms:
        if form not in chosen and pages_right([*chosen, form]) >= pages_right(chosen) + 1:
            chosen.append(form)
    return chosen


def _most_offered(offers: Sequence[Proposal], record: str | None) -> str | None:
    """Return the highest ranked of the selectors that nearly as many pages offer as any.

    With a `record`, only those that begin with it.
    """
    ranks = defaultdict(list)
    for offer in offers:
        for rank, selector in enumerate(offer.selectors):
            if record is None or _begins_with(selector, record):
                ranks[selector].append(rank)
    most = max(map(len, ranks.values()), default=0)
    good = [selector for selector, found in ranks.items() if len(found) >= _AS_GOOD * most]
    return min(
        good, key=lambda selector: (sum(ranks[selector]) / len(ranks[selector]), selector), default=None
    )


def _begins_with(selector: str | None, record: str) -> bool:
    return f"{selector} ".startswith(f"{record} ")


def _is_frame(offers: Sequence[Proposal], elsewhere: Sequence[Proposal]) -> bool:
    """Return True if a part is the same on all these pages and on other templates, as a basket's total is."""
    samples = {offer.sample for offer in offers}
    return len(offers) > 2 and len(samples) == 1 and sum(one.sample in samples for one in elsewhere) >= 2


def proposals(page: SampledPage) -> Proposals:
    return Signature.from_bytes(page.signature).parts if page.signature else {}


def measured(
    store: Store, pages: Sequence[SampledPage], elsewhere: Collection[Proposals], given: Mapping[str, str]
) -> dict[str, Part]:
    """Choose a template's parts, and measure them and the `given` ones.

    A selector is run only on pages that did not offer it.
    """
    signatures = {page.id: Signature.from_bytes(page.signature) for page in pages if page.signature}
    offers = [(page, signatures[page.id].parts) for page in pages if page.signature]
    parsed = lru_cache(_COMPARED)(partial(matching.kept, store))
    chosen = choose_parts([parts for _, parts in offers], elsewhere, _record_forms(parsed, offers))
    selectors = {role: selector for role, (selector, _) in chosen.items()} | dict(given)
    samples = {role: sample for role, (_, sample) in chosen.items() if role not in given}
    counted = [page for page in pages if page.html] or [page for page in pages if page.signature]
    hits = dict.fromkeys(selectors, 0)
    for page in counted:
        known: set[str] = set()
        if signature := signatures.get(page.id):
            known = signature.matching if page.html else signature.offered
        sure = {
            role for role in samples if not known.isdisjoint([selectors[role], *selectors[role].split(", ")])
        }
        document = None if len(sure) == len(selectors) else parsed(page.html)
        for role, selector in selectors.items():
            found = [] if role in sure or document is None else matching.compiled(selector)(document.root)
            hits[role] += role in sure or bool(found)
            if found and not samples.get(role):
                samples[role] = elements.value(found[0])[:SAMPLE_LENGTH]
    return {
        role: Part(
            selector,
            round(hits[role] / max(len(counted), 1), 3),
            len(counted),
            samples.get(role, ""),
            role in given,
        )
        for role, selector in selectors.items()
        if hits[role] or role in given
    }
