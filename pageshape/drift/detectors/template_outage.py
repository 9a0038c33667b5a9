"""`unavailable`, for one template: all its pages fail while the rest of the site works. `recovered`: one is back."""

from __future__ import annotations

from pageshape.drift.detector import Detector, History
from pageshape.items import PageState
from pageshape.store import events, members, observations, sites, templates
from pageshape.times import describe, from_iso

_MIN_FAILURES = 2  # in a row
_MIN_PAGES = 3
_NOT_FAILURES = (PageState.OK, PageState.REDIRECT, PageState.DISALLOWED)


class TemplateOutageDetector(Detector):
    def review(self, history: History) -> None:
        failed = [fetch["state"] not in _NOT_FAILURES for fetch in history.fetches]
        if not any(failed[-2:]) or not (member := members.get(self.store, history.page["id"])):
            return
        store, page, now = self.store, history.page, history.fetches[-1]["fetched_at"]
        template, key = templates.get(store, member["template"]), f"outage {member['template']}"
        event = events.get(store, observations.state(store, key).get("event", 0))
        if template is None:
            return
        name = f"{template['name'] or 'some'} pages of {page['site']}"
        if event and page["state"] == PageState.OK:
            observations.save_state(store, key, {})
            causes = event.details["serves"][0]
            events.revise(
                store,
                event.id,
                f"{name} all failed from {event.began_at[:10]} to {now[:10]}: {causes}",
                event.details,
            )
            events.end(store, event.id, now)
            summary = f"{name} work again, after {describe(from_iso(now) - from_iso(event.began_at))}"
            number = events.add(
                store,
                "recovered",
                summary,
                {"event": event.id, "url": page["url"]},
                now,
                now,
                site=page["site"],
            )
            events.end(store, number, now)
        elif not event and all(failed[-_MIN_FAILURES:]) and template["members"] >= _MIN_PAGES:
            began = history.fetches[len(failed) - [*failed[::-1], False].index(False)]["fetched_at"]
            if templates.count_pages(store, template["id"], 1) or not sites.states_since(
                store, page["site"], began
            ).get(PageState.OK):
                return
            serves = page["detail"] or page["state"]
            summary = (
                f"{name} have all failed since {began[:10]}, while others work: {serves}. See {page['url']}"
            )
            details = {"template": template["id"], "serves": [serves], "url": page["url"]}
            number = events.add(store, "unavailable", summary, details, began, now, site=page["site"])
            observations.save_state(store, key, {"event": number})


DETECTOR = TemplateOutageDetector
