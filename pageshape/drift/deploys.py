"""One deploy is one event. Detectors report a host's changes here, and those that came together are joined."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pageshape.core.times import DAY, from_iso
from pageshape.records import Event
from pageshape.store import events, templates
from pageshape.store.connection import Store
from pageshape.store.events import HIGH, LOW
from pageshape.store.rows import EventId, TemplateId
from pageshape.store.selection import Selection
from pageshape.store.states import States

ROLLOUT = 7 * DAY  # that one change may take to reach all pages
STATES = States("deploy", "event")
_WORST_FIRST = ("unavailable", "redesign", "template", "mix")
_JOINABLE = 30  # of a site's last events
_TOLD = 3  # changes in a summary
_EXAMPLES = 8

Example = dict[str, Any]  # a page's `url`, and what else shows the change there


@dataclass
class Change:
    """One thing that happened on a host.

    Attributes
    ----------
    kind
        The event's, if this is its worst change.
    subject
        Tells a detector's changes from the others'.
    topic
        Changes with one subject and topic within a week are one rollout, even if each came at another moment.
    last_old_at, began_at
        It happened between these two captures.
    details
        What it adds to the event's. Its `examples` are joined with the other changes'.
    """

    kind: str
    subject: str
    topic: str
    severity: str
    summary: str
    last_old_at: str
    began_at: str
    details: dict[str, Any]
    templates: list[TemplateId] = field(default_factory=list)
    ended_at: str | None = None

    def came_with(self, other: Change) -> bool:
        if self.last_old_at < other.began_at and other.last_old_at < self.began_at:
            return True
        return self.began_at == other.began_at


@dataclass
class Deploy:
    """An event with its changes. Edit those, and then `save`."""

    store: Store
    event: Event
    changes: list[Change]

    @classmethod
    def of(cls, store: Store, event: Event) -> Deploy:
        return cls(store, event, [Change(**one) for one in STATES.get(store, event.id).get("changes", [])])

    def save(self) -> None:
        kind, severity, summary, details = _describe(self.event.host or self.event.site or "", self.changes)
        began = min(one.began_at for one in self.changes)
        events.revise(
            self.store, self.event.id, summary, details, kind=kind, severity=severity, began_at=began
        )
        STATES.save(self.store, self.event.id, {"changes": list(map(vars, self.changes))})

    def end(self, change: Change, at: str, recovery: str = "", url: str | None = None) -> None:
        """Record that a change has gone away. The event ends with the last of its worst changes.

        A `recovery` is the summary of an event that announces this.
        """
        store, event = self.store, self.event
        is_announced = any(
            one.details.get("event") == event.id and abs(from_iso(at) - from_iso(one.began_at)) < DAY
            for one in events.latest(store, event.site or "", "recovered", 1)
        )
        change.ended_at = at
        self.save()
        if all(one.ended_at for one in self.changes if one.severity == event.severity):
            events.end(store, event.id, at)
        if recovery and change.severity == HIGH and not is_announced:
            details = {"event": event.id} | ({"url": url} if url else {})
            summary = _on_host(event.host or event.site or "", recovery)
            number = events.add(
                store, "recovered", summary, details, at, at, site=event.site, host=event.host
            )
            events.end(store, number, at)  # it needs no attention


def get(store: Store, number: int | None) -> Deploy | None:
    event = events.get(store, number or 0)
    return Deploy.of(store, event) if event else None


def standing(
    store: Store, site: str, subject: str, host: str | None = None
) -> Iterator[tuple[Deploy, Change]]:
    """Yield the changes of this subject that have not ended, on one host or the whole site. The newest come first."""
    for event in events.unended(store, site, _JOINABLE, subject):
        if host in (None, event.host):
            deploy = Deploy.of(store, event)
            yield from (
                (deploy, one) for one in deploy.changes if one.subject == subject and not one.ended_at
            )


def report(
    store: Store, site: str, host: str | None, change: Change, now: str, category: str | None = None
) -> EventId:
    """Add a change to the event of its deploy, or raise one. With no `host`, it is about the whole site."""
    for template in change.templates:
        templates.keep_name(store, template)
    for event in events.unended(store, site, _JOINABLE):
        if host in (None, event.host) and _takes(deploy := Deploy.of(store, event), change):
            if _is_news(deploy, change):
                events.announce_again(store, event.id)
            deploy.changes.append(change)
            deploy.save()
            return EventId(event.id)
    kind, severity, summary, details = _describe(host or site, [change])
    number = events.add(
        store,
        kind,
        summary,
        details,
        change.began_at,
        now,
        category=category,
        site=site,
        host=host,
        severity=severity,
    )
    STATES.save(store, number, {"changes": [vars(change)]})
    return number


def forget(store: Store, deleted: Selection) -> None:
    """Take deleted pages out of the events' examples. A change goes with its last, as does an event."""
    for event in events.naming(store, deleted.urls):
        if not (deploy := Deploy.of(store, event)).changes:
            continue
        left = []
        for change in deploy.changes:
            examples = change.details.get("examples", [])
            kept = [one for one in examples if deleted.urls.isdisjoint([one["url"], one.get("moved_to")])]
            if kept or not examples:
                left.append(change)
            if kept != examples:
                change.details["examples"] = kept
        if left:
            deploy.changes = left
            deploy.save()
        else:
            events.remove(store, event.id)


def _takes(deploy: Deploy, change: Change) -> bool:
    """Return True if the change may have come with the deploy's. One that the user has accepted takes no news."""
    if not deploy.changes or (deploy.event.accepted and _is_news(deploy, change)):
        return False
    is_same_rollout = any(
        (one.subject, one.topic) == (change.subject, change.topic)
        and set(one.templates).isdisjoint(change.templates)
        and abs(from_iso(one.began_at) - from_iso(change.began_at)) < ROLLOUT
        and not one.ended_at
        for one in deploy.changes
    )
    return is_same_rollout or deploy.changes[0].came_with(change)


def _is_news(deploy: Deploy, change: Change) -> bool:
    """Return True if those who know of the event should hear again.

    They should when it first matters, and when something else is found broken a day or more later.
    """
    known = [one for one in deploy.changes if one.severity == HIGH]
    if change.severity == LOW or not known:
        return change.severity == HIGH
    is_later = from_iso(change.began_at) - max(from_iso(one.began_at) for one in known) >= DAY
    return is_later and all((one.subject, one.topic) != (change.subject, change.topic) for one in known)


def _describe(host: str, changes: list[Change]) -> tuple[str, str, str, dict[str, Any]]:
    """Return an event's kind, severity, summary and details."""
    ranked = sorted(changes, key=lambda one: (one.severity != HIGH, _WORST_FIRST.index(one.kind)))
    worst, details, examples = ranked[0], dict[str, Any](), dict[str, Example]()
    for change in ranked:
        details = change.details | details
        for example in change.details.get("examples", ()):
            examples[example["url"]] = example | examples.get(example["url"], {})
    if entries := [entry for change in ranked for entry in change.details.get("templates", ())]:
        details["templates"] = entries
    if examples:
        details["examples"] = list(examples.values())[:_EXAMPLES]
    if worst.kind == "unavailable" and worst.details["examples"]:
        details |= worst.details["examples"][0]
    shown = ("kind", "severity", "summary", "began_at", "ended_at", "templates")
    details["changes"] = [{name: getattr(one, name) for name in shown} for one in ranked]

    told = [one.summary for one in ranked if one.severity == worst.severity][:_TOLD]
    summary = _on_host(host, ". Also, ".join([told[0], *(one[0].lower() + one[1:] for one in told[1:])]))
    if rest := len(ranked) - len(told):
        summary += f". The event has {rest} more {'change' if rest == 1 else 'changes'}"
    if examples:
        first = worst.details.get("examples") or details["examples"]
        summary += f". See {max(first, key=lambda one: len(one.get('seen', ())))['url']}"
    return worst.kind, worst.severity, summary, details


def _on_host(host: str, text: str) -> str:
    return text if host in text.partition(". ")[0] else f"On {host}, {text}"
