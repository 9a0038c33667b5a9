"""A category's state and its events agree, whatever is done in whichever order."""

import shutil
import tempfile
from datetime import date, timedelta
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from pageshape import Database
from pageshape.demo import sites
from pageshape.drift.category_events import FROM_REVISITS, Subject
from tests.samples import SITES, spelled, sql, write_manifest

STORY, THREAD = list(sites.newspaper(0).values())[1], list(SITES["forum.example"].values())[1]
EXTRAS = [
    "",
    "<table><tr><td><font>old</font></td></tr></table>" * 3,
    "<dl><dt><code>new</code></dt><dd></dd></dl>" * 4,
]
LOOKS = [STORY.replace("</article>", f"{extra}</article>") for extra in EXTRAS]


def rows(htmls, day):
    return [
        {
            "html": html.replace("</title>", f" {spelled(n)}</title>"),
            "url": f"https://s{n}.example/a/{n}",
            "date": str(date(2025, 1, 1) + timedelta(day)),
        }
        for n, html in enumerate(htmls)
    ]


def trend_of(db, category="article"):
    return next(trend for trend in db.trends() if trend.category == category)


def profile_events(db):
    return [event for event in db.drift() if event.kind == "profile"]


def test_the_life_of_a_categorys_events(db, ingest):
    ingest(rows([LOOKS[0]] * 3, 0))
    db.backup(start := db.path.with_name("start.db"))

    class Life(RuleBasedStateMachine):
        """The model: the look that the sites have, and the one that each accepted event made the reference."""

        def __init__(self):
            super().__init__()
            self.folder = Path(tempfile.mkdtemp(dir=db.path.parent))
            self.db = Database(shutil.copy(start, self.folder))
            self.day, self.look, self.accepted = 0, 0, {}

        def teardown(self):
            self.db.close()

        @property
        def reference(self):
            return self.accepted[max(self.accepted)] if self.accepted else 0

        def standing(self):
            return [one.id for one in profile_events(self.db) if not (one.accepted or one.ended_at)]

        @rule(look=st.integers(0, 2))
        def visit(self, look):
            self.day, self.look = self.day + 1, look
            self.db.ingest(write_manifest(self.folder, rows([LOOKS[look]] * 3, self.day)), workers=1)
            assert trend_of(self.db).state == ("stable" if look == self.reference else "drifted")

        @precondition(lambda self: self.standing())
        @rule(place=st.sampled_from([0, -1]))
        def accept(self, place):
            self.db.accept(number := self.standing()[place])
            self.accepted[number] = self.look
            assert trend_of(self.db).state == "collecting"

        @precondition(lambda self: self.accepted)
        @rule(place=st.sampled_from([0, -1]))
        def undo(self, place):
            self.db.accept(number := sorted(self.accepted)[place], undo=True)
            del self.accepted[number]

        @invariant()
        def state_and_events_agree(self):
            trend = trend_of(self.db)
            assert (trend.state == "drifted") == bool(self.standing())
            assert trend.state != "drifted" or (trend.level >= 0.5 and self.look != self.reference)

    quick = settings(
        max_examples=6,
        stateful_step_count=12,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Life, settings=quick)


def test_accepting_the_second_event_after_undoing_the_first_settles_both(db, ingest):
    for day in range(2):
        ingest(rows([LOOKS[day]] * 3, day))
    db.accept(first := profile_events(db)[0].id)
    ingest(rows([LOOKS[2]] * 3, 2))
    db.accept(first, undo=True)
    db.accept(profile_events(db)[1].id)
    assert [(one.accepted, bool(one.ended_at)) for one in profile_events(db)] == [
        (False, True),
        (True, False),
    ]
    ingest(rows([LOOKS[2]] * 3, 3))
    assert trend_of(db).state == "stable"
    assert [what for _, what, _ in db.browse.events.marks("article")] == ["began", "began", "accepted"]


def test_a_category_of_two_sites_moves_without_an_event(db, ingest):
    for day in range(2):
        ingest(rows([LOOKS[day]] * 2, day))
    assert (trend_of(db).state, profile_events(db)) == ("moving", []) and "needs 3 sites" in trend_of(db).note


def test_an_event_goes_with_the_last_of_its_sites(db, ingest):
    for day in range(2):
        ingest(rows([LOOKS[day]] * 3, day))
    for n in range(3):
        assert len(profile_events(db)) == 1
        db.delete(site=f"s{n}.example")
        assert f"s{n}.example" not in str(db.drift())
    assert db.drift() == [] and trend_of(db).state != "drifted"


def test_the_mix_of_ten_sites_is_judged_from_revisits_and_shown_by_day(db, ingest):
    for day, forums in enumerate([0, 1]):
        ingest(rows([THREAD] * forums + [STORY] * (10 - forums), day))
    assert trend_of(db, "(overall mix)").state == "stable"
    ingest(rows([THREAD] * 6 + [STORY] * 4, 2))
    (event,) = [one for one in db.drift() if one.kind == "mix"]
    assert (
        event.severity == "high"
        and "forum 0% → 60% (new)" in event.summary
        and "on 6 of 10 sites" in event.summary
    )
    db.rename_category("article", "story")
    assert sql(
        db, "SELECT day, category, pages, sites, share, unsure FROM category_mix WHERE day != '2025-01-02'"
    ) == [
        ("2025-01-01", "story", 10, 10, 1.0, 0),
        ("2025-01-03", "forum", 6, 6, 0.6, 0),
        ("2025-01-03", "story", 4, 4, 0.4, 0),
    ]


def test_the_whole_history_of_levels_is_kept(db, ingest):
    ingest(rows(LOOKS[:1], 0))
    for day in range(100):
        Subject(db._store, "article", FROM_REVISITS).record(
            3, 0.1, f"{date(2025, 1, 1) + timedelta(day)}T00:00:00Z"
        )
    assert len(db.browse.events.levels("article")) == 100
