"""`redesign`, where it is made in CSS: a page's rules change, and so does what a visitor sees."""

from __future__ import annotations

from pageshape.core import urls
from pageshape.drift import deploys, redesigns
from pageshape.drift.deploys import Change, Deploy, Example
from pageshape.drift.detector import Detector, Redrawing
from pageshape.drift.redesigns import KIND, SUBJECT
from pageshape.store import events, looks

_EVENTS_SEARCHED = 5


class RestylingDetector(Detector):
    def redrawn(self, redrawing: Redrawing) -> None:
        """New markup has to be seen twice, so that is the other detector's. It only gets its pictures here."""
        page, before, after = redrawing.page, redrawing.before, redrawing.after
        difference = redesigns.difference(self.store, before, after)
        pictures = redesigns.pictures(self.store, before, after, difference)
        if self._illustrate(redrawing, pictures) or redrawing.is_rebuilt or before.styles == after.styles:
            return
        if not difference.is_redesign or self._is_rolled_back(redrawing):
            return
        change = pictures | {
            "url": page.url,
            "template": page.template,
            "cause": "stylesheets",
            "last_old_at": before.checked_at,
            "began_at": redrawing.at,
            "distance": difference.size,
            "category_before": page.category,
            "category_after": page.category,
            "capture_before": before.capture,
            "capture_after": after.capture,
            "html_before": None,
            "html_after": None,
        }
        host = urls.host_of(page.url, page.site)
        if not redesigns.join(self.store, page.site, host, change):
            redesigns.report(
                self.store, page.site, host, {"pages": 1, "tags": [], "examples": [change]}, redrawing.at
            )

    def _is_rolled_back(self, redrawing: Redrawing) -> bool:
        """Return True if the page has the stylesheets again that it had before a redesign, and end that."""
        page = redrawing.page
        for event in events.latest(self.store, page.site, KIND, _EVENTS_SEARCHED):
            deploy = Deploy.of(self.store, event)
            for change in deploy.changes if not event.accepted else ():
                if change.subject == SUBJECT and self._goes_back(change, redrawing):
                    if not change.ended_at:
                        deploy.end(change, redrawing.at)
                    return True
        return False

    def _goes_back(self, change: Change, redrawing: Redrawing) -> bool:
        for example in change.details["examples"]:
            old, new = (looks.get(self.store, example.get(f"look_{side}")) for side in ("before", "after"))
            if old and new and (new.styles, old.styles) == (redrawing.before.styles, redrawing.after.styles):
                return True
        return False

    def _illustrate(self, redrawing: Redrawing, pictures: Example) -> bool:
        """Give them to an event that names this very change, and was raised before the page was drawn again."""

        def fits(example: Example) -> bool:
            is_between = redrawing.before.capture < example["capture_after"] <= redrawing.after.capture
            return bool(example["url"] == redrawing.page.url and is_between and "look_after" not in example)

        for deploy, change in deploys.standing(self.store, redrawing.page.site, SUBJECT):
            if any(map(fits, examples := change.details["examples"])):
                redesigns.revise(deploy, change, [one | pictures if fits(one) else one for one in examples])
                return True
        return False


DETECTOR = RestylingDetector
