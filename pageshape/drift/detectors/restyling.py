"""`redesign`, where it is made in CSS: a page's rules change, and so does what a visitor sees."""

from __future__ import annotations

from pageshape.drift import redesigns
from pageshape.drift.detector import Detector, Redrawing
from pageshape.drift.redesigns import KIND, Change
from pageshape.store import events


class RestylingDetector(Detector):
    def redrawn(self, redrawing: Redrawing) -> None:
        """New markup has to be seen twice, so that is the other detector's. It only gets its pictures here."""
        page, before, after = redrawing.page, redrawing.before, redrawing.after
        difference = redesigns.difference(self.store, before, after)
        pictures = redesigns.pictures(self.store, before, after, difference)
        if self._illustrate(redrawing, pictures) or redrawing.is_rebuilt or before.styles == after.styles:
            return
        if not difference.is_redesign:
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
        if not redesigns.join(self.store, page.site, change):
            details, at = {"pages": 1, "tags": [], "examples": [change]}, redrawing.at
            summary = redesigns.summary(page.site, details)
            events.add(self.store, KIND, summary, details, at, at, category=page.category, site=page.site)

    def _illustrate(self, redrawing: Redrawing, pictures: Change) -> bool:
        """Give them to an event that names this very change, and was raised before the page was drawn again."""

        def fits(example: Change) -> bool:
            is_between = redrawing.before.capture < example["capture_after"] <= redrawing.after.capture
            return bool(example["url"] == redrawing.page.url and is_between and "look_after" not in example)

        for event in events.latest(self.store, redrawing.page.site, KIND, 5):
            if any(map(fits, examples := event.details["examples"])):
                redesigns.revise(
                    self.store, event, [one | pictures if fits(one) else one for one in examples]
                )
                return True
        return False


DETECTOR = RestylingDetector
