"""`template`, for a selector that the user watches: it no longer matches pages that it did."""

from __future__ import annotations

from pageshape.drift.detector import Detector, Fetch
from pageshape.drift.part_changes import Comparison
from pageshape.items import PageState
from pageshape.records import Event
from pageshape.store import events, kept_html, members, observations, selectors, templates
from pageshape.store.connection import Row
from pageshape.templates import matching
from pageshape.times import to_iso

_LATEST = 20  # of the pages where it should match
_FALL = 0.2  # of those
_MIN_LOST = 3  # unless it should match fewer
_NEARLY_ALL, _KNOWN_PAGES = 0.9, 5  # of a template's pages, for a match to be expected on its new ones
_EXAMPLES = 3


class SelectorDetector(Detector):
    def update(self, fetch: Fetch) -> None:
        is_real = fetch.is_latest and fetch.item.state in (PageState.OK, PageState.NOT_MODIFIED)
        watched = selectors.of_site(self.store, fetch.site) if is_real else []
        if not watched or not (member := members.get(self.store, fetch.page)):
            return
        watched = [one for one in watched if one["template"] in (None, member["template"])]
        if watched and (document := matching.latest(self.store, fetch.page, fetch.item)) is not None:
            for selector in watched:
                found = bool(document.css(selector["css"]))
                if self._record(selector, fetch, member["template"], found) and (
                    selector["event"] or not found
                ):
                    self._check(selector, to_iso(fetch.moment))

    def accept(self, event: Event) -> None:
        """It is no longer expected on the pages that have lost it."""
        if (selector := self._selector_of(event)) and selector["event"] == event.id:
            lost = selectors.expect_only_found(self.store, selector["id"])
            observations.save_state(self.store, f"accepted {event.id}", {"pages": lost})
            selectors.set_event(self.store, selector["id"], None)

    def undo(self, event: Event) -> None:
        if (selector := self._selector_of(event)) and (
            state := observations.state(self.store, f"accepted {event.id}")
        ):
            selectors.expect(self.store, selector["id"], state["pages"])
            selectors.set_event(self.store, selector["id"], selector["event"] or event.id)
            observations.save_state(self.store, f"accepted {event.id}", {})

    def _selector_of(self, event: Event) -> Row | None:
        number = event.details.get("selector", {}).get("id")
        return next(
            (one for one in selectors.of_site(self.store, event.site or "") if one["id"] == number), None
        )

    def _record(self, selector: Row, fetch: Fetch, template: int, found: bool) -> bool:
        """Returns whether it was expected to match."""
        store, before = self.store, None
        if earlier := selectors.result(store, selector["id"], fetch.page):
            expected, before = earlier["expected"] or selectors.GAINED * found, earlier["html_before"]
            if earlier["found"] and fetch.previous:
                before = fetch.previous["html"]
        else:
            others = [] if found else selectors.results_in(store, selector["id"], template, 10 * _LATEST)
            expected = found or (len(others) >= _KNOWN_PAGES and others.count(1) >= _NEARLY_ALL * len(others))
        at = to_iso(fetch.moment)
        selectors.save_result(
            store, selector["id"], fetch.page, expected, found, at, None if found else before
        )
        return bool(expected)

    def _check(self, selector: Row, now: str) -> None:
        store, seen = self.store, selectors.latest_expected(self.store, selector, _LATEST)
        latest = [row for row in seen if row["expected"] != selectors.GAINED]
        gained = sum(row["found"] for row in seen if row["expected"] == selectors.GAINED)
        lost = [row for row in latest if not row["found"]]
        event = events.get(store, selector["event"] or 0)
        kept_html.set_pins(
            store, f"selector {selector['id']}", [] if event else [row["html_before"] for row in lost]
        )
        template = templates.get(store, selector["template"] or 0)
        where = f"{template['name']} pages" if template and template["name"] else selector["site"]
        counts = {"id": selector["id"], "selector": selector["css"], "template": selector["template"]}
        counts |= {"pages": len(lost), "checked": len(latest)}
        summary = f"{where}: your selector `{selector['css']}` is gone from {len(lost)} of {len(latest)}"
        fall, least = len(lost) - gained, selectors.count_expected(store, selector["id"], _MIN_LOST)
        if event and fall <= 0 and len(seen) >= (1 - _FALL) * event.details["selector"]["checked"]:
            events.end(store, event.id, now)
            selectors.set_event(store, selector["id"], None)
            found = len(latest) - len(lost)
            summary = f"{where}: your selector `{selector['css']}` is back on {found} of {len(latest)}"
            events.end(
                store,
                events.add(store, "recovered", summary, {"event": event.id}, now, now, site=selector["site"]),
                now,
            )
        elif event and len(lost) > event.details["selector"]["pages"]:
            summary += f". See {event.details['examples'][0]['url']}"
            events.revise(store, event.id, summary, event.details | {"selector": counts})
        elif not event and fall >= max(1, least, _FALL * len(seen)):
            examples = [
                {key: row[key] for key in ("url", "html_before", "html_after")}
                | Comparison.of(store, dict(row)).snippets(selector["css"], None)
                for row in lost[:_EXAMPLES]
            ]
            began, details = (
                min(row["checked_at"] for row in lost),
                {"selector": counts, "examples": examples},
            )
            number = events.add(
                store,
                "template",
                f"{summary}. See {lost[0]['url']}",
                details,
                began,
                now,
                site=selector["site"],
            )
            selectors.set_event(store, selector["id"], number)


DETECTOR = SelectorDetector
