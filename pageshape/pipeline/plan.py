"""The second step: all that a batch of records changes is worked out from one read, before the lock is taken."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from pageshape.classifier.prediction import Scores
from pageshape.classifier.vectors import Example, to_example
from pageshape.core import urls
from pageshape.core.items import PageState
from pageshape.core.times import DAY, to_iso
from pageshape.features import version
from pageshape.features.page import PageFeatures, pack_skeleton
from pageshape.pipeline import outcomes
from pageshape.pipeline.originals import Originals
from pageshape.pipeline.outcomes import Outcome, Stored
from pageshape.pipeline.prepare import Record
from pageshape.similarity import layout
from pageshape.store import captures, deleted, deletion, labels, pages
from pageshape.store.connection import Store
from pageshape.store.influence import Allowance, Claim
from pageshape.store.labels import StoredLabel
from pageshape.store.models import ProfileRow
from pageshape.store.pages import Assignment, ComparedPage
from pageshape.teaching import adaptation
from pageshape.teaching.model_store import ModelStore
from pageshape.templates.placing import Candidate, Placer


class Html(Enum):
    """What becomes of a page's kept HTML."""

    STAYS = auto()
    JOINS = auto()  # the record's is kept as an earlier version
    FOLLOWS = auto()  # it becomes the page's own
    REPLACES = auto()  # the same, in place of one from the same fetch
    GOES = auto()  # the record's is not being kept, so what there is would mislead


@dataclass
class PagePlan:
    """What one record changes."""

    record: Record
    old: ComparedPage | None
    outcome: Outcome
    moment: float = 0.0
    is_late: bool = False  # it is older than the stored page, which stays as it is
    is_reread: bool = False  # the page is unchanged, but its features are replaced
    template: Candidate | int | None = None  # provisional
    assignment: Assignment | None = None  # None if the stored one stands
    claim: Claim | None = None  # if it moves its category's profile
    html: Html = Html.STAYS
    moved: float = 0.0  # how far its layout is from the one that it replaces
    skeleton: bytes | None = None  # of the layout that goes into the history, if that is worth drawing
    label: StoredLabel | None = None  # that has no HTML, and may take this


@dataclass
class BatchPlan:
    pages: list[PagePlan] = field(default_factory=list)  # one for each record, in order
    profiles: list[ProfileRow] = field(default_factory=list)
    refused: list[Record] = field(default_factory=list)  # each with the reason, for the user
    deleted: int = 0  # records of pages that the user has deleted
    unresolved: list[Record] = field(default_factory=list)  # revisits whose originals may yet come


@dataclass(frozen=True)
class Batch:
    """Records for different pages, under the URLs that those are stored with, and what is stored for them."""

    records: list[Record]
    stored: dict[str, Stored]
    labels: dict[str, StoredLabel]
    deleted: set[str]
    now: float


def read_batch(store: Store, records: Sequence[Record]) -> Batch:
    now = store.clock()
    plain = {
        one.url: urls.without_session(one.url)
        for one in records
        if one.copy_id and urls.session_parameter(one.url)
    }
    found = pages.to_compare(store, {*(one.url for one in records), *plain.values()})
    records = [_under_stored_url(one, found, plain) for one in records]
    copies, history = [one for one in records if one.copy_id and one.url in found], defaultdict(list)
    since = to_iso(min((outcomes.moment_of(one, None, now) for one in copies), default=now))
    ids, origins = [found[one.url].id for one in copies], list(map(outcomes.copy_key, copies))
    for capture in captures.near_copies(store, ids, since, origins):
        history[capture.page].append(capture)
    sites = {one.redirect: "" for one in records if one.redirect} | {one.url: one.site for one in records}
    stored = {url: Stored(page, history[page.id]) for url, page in found.items()}
    return Batch(records, stored, labels.among(store, sites), deleted.among(store, sites, sites), now)


def _under_stored_url(record: Record, found: Mapping[str, ComparedPage], plain: Mapping[str, str]) -> Record:
    """Drop the session id from a saved copy's URL, if the page is stored without it and has the same content."""
    twin = None if record.url in found else found.get(plain.get(record.url, ""))
    return (
        replace(record, url=twin.url) if twin and record.content and twin.digest == record.digest else record
    )


class Planner:
    """It writes nothing. But the model's profiles and the `placer`'s templates move as if its plans were committed."""

    def __init__(self, model_store: ModelStore, adapt: bool, keep_html: bool) -> None:
        self._model_store, self._store = model_store, model_store.store
        self._adapt, self._keep_html = adapt, keep_html
        self._originals, self.placer = Originals(self._store), Placer(self._store)

    def decide(self, batch: Batch, may_wait: bool) -> BatchPlan:
        """Give each record its outcome. With `may_wait`, a revisit whose original is missing is not refused yet."""
        plan = BatchPlan()
        for given in batch.records:
            stored = batch.stored.get(given.url)
            old = stored.page if stored else None
            moment = outcomes.moment_of(given, old, batch.now)
            if (record := self._admit(given, stored, batch, moment, plan, may_wait)) is None:
                plan.pages.append(PagePlan(given, old, Outcome.SKIPPED))
                continue
            outcome = outcomes.decide(record, stored, moment)
            is_late = old is not None and to_iso(moment) < old.fetched_at and not outcome.replaces_page
            plan.pages.append(PagePlan(record, old, outcome, moment, is_late))
        return plan

    def decide_to_reread(self, batch: Batch) -> BatchPlan:
        """Plan new readings of kept HTML. One is skipped if its page has other HTML than its `copy_id` by now."""
        plan = BatchPlan()
        for record in batch.records:
            old = stored.page if (stored := batch.stored.get(record.url)) else None
            is_current = old is not None and str(old.html) == record.copy_id
            plan.pages.append(PagePlan(record, old, Outcome.REREAD if is_current else Outcome.SKIPPED))
        return plan

    def complete(self, plan: BatchPlan, batch: Batch, between: Callable[[], None]) -> None:
        """Place and classify the pages, and say what becomes of their HTML. `between` is called after each."""
        classifier = _Classifier(self._model_store, batch.labels, self._adapt)
        for page in plan.pages:
            if page.outcome.replaces_page:
                self._plan_new_version(page, classifier)
            elif page.outcome in (Outcome.LATE, Outcome.LATE_COPY):
                self._plan_earlier_version(page, classifier)
            elif page.outcome not in (Outcome.SKIPPED, Outcome.SUPERSEDED):
                self._plan_same_version(page, classifier)
            label = batch.labels.get(page.record.url)
            if (
                label
                and label.lacks_html
                and page.outcome not in (Outcome.SKIPPED, Outcome.LATE, Outcome.SUPERSEDED)
            ):
                page.label = label
            between()
        plan.profiles = classifier.profiles()

    def _admit(
        self,
        record: Record,
        stored: Stored | None,
        batch: Batch,
        moment: float,
        plan: BatchPlan,
        may_wait: bool,
    ) -> Record | None:
        """Return the record as it is to be compared with its page; or None, after noting in `plan` why not."""
        if stored is None and record.only_if_known and not record.repeats:
            return None
        if stored is None and record.url in batch.deleted:
            plan.deleted += 1
            return None
        if record.redirect in batch.deleted:
            record = replace(record, redirect="", detail=deletion.MOVED)
        if problem := outcomes.date_problem(record, stored, batch.now):
            plan.refused.append(record.failed(PageState.MISSING, problem))
            return None
        if record.state is not PageState.NOT_MODIFIED or (
            stored and outcomes.is_stored_already(record, stored)
        ):
            self._originals.remember(record)
            return record
        resolved = self._originals.resolve(record, stored.page if stored else None, moment)
        if resolved and resolved.state is not PageState.MISSING:
            return resolved
        if resolved is None and may_wait and record.copy_id:
            plan.unresolved.append(record)
        elif resolved or stored or not record.only_if_known:
            reason = "it says that the page is unchanged, and no earlier copy is stored that it can mean"
            plan.refused.append(resolved or record.failed(PageState.MISSING, reason))
        return None

    def _plan_new_version(self, page: PagePlan, classifier: _Classifier) -> None:
        record, old = page.record, page.old
        page.template = self._template_of(page)
        classifier.classify_and_adapt(page)
        if record.html:
            page.html = Html.FOLLOWS if self._keep_html else Html.GOES if old else Html.STAYS
        if old and old.layout and record.content:
            page.moved = layout.distance(
                layout.from_bytes(old.layout), layout.from_bytes(record.content.data.layout)
            )
            page.skeleton = _skeleton_of(old.features) if page.moved > layout.MOVED else None

    def _plan_earlier_version(self, page: PagePlan, classifier: _Classifier) -> None:
        classifier.classify_and_adapt(page)
        page.skeleton = _skeleton_of(page.record.packed_features)
        page.html = Html.JOINS if page.record.html and self._keep_html else Html.STAYS

    def _plan_same_version(self, page: PagePlan, classifier: _Classifier) -> None:
        """Plan for an unchanged page, whose HTML may be missing or differ in markup, or features be outdated."""
        record, old = page.record, page.old
        assert old
        is_other_html = bool(record.html) and old.html_checksum != record.checksum
        is_newest = not page.is_late and not (page.outcome is Outcome.KNOWN and record.fetched_at is None)
        if not record.html or (is_other_html and old.html and not is_newest):
            return
        has_features = (old.state, old.features_version) == (record.state, version.VERSION) and (
            record.content is None or record.packed_features == old.features
        )
        page.is_reread = not has_features or page.outcome is Outcome.REREAD
        if page.is_reread:
            page.template = self._template_of(page)
            if not (has_features and old.category and old.model_version == self._model_store.version):
                classifier.classify(page, old.pools)
        if is_other_html and self._keep_html:
            is_same_fetch = page.outcome is not Outcome.UNCHANGED or to_iso(page.moment) == old.fetched_at
            page.html = Html.REPLACES if is_same_fetch and old.html else Html.FOLLOWS
        elif is_other_html and not has_features:
            page.html = Html.GOES

    def _template_of(self, page: PagePlan) -> Candidate | int | None:
        """Choose a provisional template. A known page keeps its own until its site is regrouped."""
        if (content := page.record.content) is None:
            return None
        if page.old and page.old.member_of:
            return page.old.member_of
        return self.placer.place(
            page.old.site if page.old and page.is_reread else page.record.site, content.profile
        )


class _Classifier:
    """Gives the pages of one batch their categories, and lets the confident ones move the profiles."""

    def __init__(self, model_store: ModelStore, given: Mapping[str, StoredLabel], adapt: bool) -> None:
        self._assigner = model_store.assigner()
        self._model = model_store.model
        self._version = model_store.version
        self._labels, self._adapt, self._allowance = given, adapt, Allowance(model_store.store)
        self._rows: list[ProfileRow] = []
        self._moved: set[str] = set()  # categories, since their rows were last made
        self._moment = 0.0

    def classify(self, page: PagePlan, pools: bool) -> Example | Scores | None:
        """Set the page's `assignment`, and return what that was made from."""
        record, content = page.record, page.record.content
        if content is None or not self._model.categories:
            page.assignment = Assignment(model_version=self._version if content else None, pools=pools)
            return None
        evidence = content.evidence
        if isinstance(evidence, Scores) and content.scored_by != self._version:
            evidence = to_example(PageFeatures.from_bytes(record.url, content.data.features))
        label = self._labels.get(record.url)
        verdict = self._assigner.verdict(
            page.template.id if isinstance(page.template, Candidate) else page.template
        )
        prediction = self._model.assess_one(evidence)
        page.assignment = self._assigner.assign(
            record.url, prediction, label.category if label else None, verdict, pools, page.old
        )
        return evidence

    def classify_and_adapt(self, page: PagePlan) -> None:
        evidence = self.classify(page, self._adapt)
        assignment, content = page.assignment, page.record.content
        if not (self._adapt and evidence and content and assignment and adaptation.may_adapt(assignment)):
            return
        category = str(assignment.category)
        page.claim = self._allowance.claim(
            page.record.site, content.data.digest, category, page.moment, evidence.tags.by_name
        )
        if page.claim:
            if page.moment // DAY != self._moment // DAY:  # a profile's history has a row for each day
                self.profiles()
            self._model.adapt_one(evidence, category)
            self._moved.add(category)
            self._moment = page.moment

    def profiles(self) -> list[ProfileRow]:
        """Return the rows of the profiles that have moved so far."""
        self._rows += adaptation.profile_rows(self._model, sorted(self._moved), self._moment)
        self._moved = set()
        return self._rows


def _skeleton_of(features: bytes | None) -> bytes | None:
    try:
        return pack_skeleton(PageFeatures.from_bytes("", features).skeleton) if features else None
    except ValueError:  # the damaged features are being replaced anyway
        return None
