"""From format 2 to 3: events get a severity and a host, and what stands of them is put so that it can still end."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlite_utils import Database

from pageshape.core import urls
from pageshape.features.tags import TAGS
from pageshape.store import mentions
from pageshape.store.rows import EventId, PageId, TemplateId

State = tuple[
    str, str, Any, dict[str, Any]
]  # a detector, the column of its subject, that subject, and the state
Row = dict[str, Any]


def convert(db: Database, states: list[State]) -> Iterator[State]:
    """Update the events, and yield the detectors' states as they are now kept."""
    found = [
        row | {"details": mentions.unpack(row["details"], row["id_places"])}
        for row in db.query("SELECT * FROM event")
    ]
    for event in found:
        event["severity"], event["host"] = _severity(event), _host(db, event)
        db.execute("UPDATE event SET severity = :severity, host = :host WHERE id = :id", event)
        if event["site"] and (changes := list(_changes(db, event))):
            yield "deploy", "event", event["id"], {"changes": changes}
    standing = [event for event in found if not event["ended_at"]]
    yield from _broken_parts(standing)
    yield from _lost_pages(db, standing)
    for detector, column, subject, state in states:
        if detector in ("population", "revisits"):
            yield detector, column, subject, _levels(found, detector, subject, state)
        elif (detector, column) == ("selector", "event"):
            (event,) = [one for one in found if one["id"] == int(subject)] or [{"details": {}}]
            if selector := event["details"].get("selector"):
                yield (
                    detector,
                    column,
                    subject,
                    {"lost": [{"selector": selector["id"], "pages": state["pages"]}]},
                )
        elif (detector, column) == ("redesign", "page"):
            yield detector, column, subject, state | _layout_before(db, found, subject, state)
        elif detector not in ("availability", "template_outage", "template"):
            yield detector, column, subject, state
    _add_baselines(db, found)


def _severity(event: Row) -> str:
    details = event["details"]
    if "templates" in details:
        is_high = any(entry["gone"] and entry["parts"] for entry in details["templates"])
    elif event["kind"] == "profile":
        is_high = "sites" in details
    elif event["kind"] == "mix":
        is_high = details.get("cause", "").startswith("changed")
    else:
        is_high = event["kind"] != "new-layout"
    return "high" if is_high else "low"


def _examples(event: Row) -> list[Row]:
    return [one for one in event["details"].get("examples", [event["details"]]) if "url" in one]


def _host(db: Database, event: Row) -> str | None:
    if not event["site"] or event["kind"] == "mix":
        return None
    sql = "SELECT url FROM page WHERE site = ? ORDER BY is_entry DESC, id LIMIT 1"
    named = [one["url"] for one in _examples(event)] or [url for (url,) in db.execute(sql, [event["site"]])]
    return urls.host_of(named[0] if named else "", event["site"])


def _changes(db: Database, event: Row) -> Iterator[Row]:
    kind, details = event["kind"], event["details"]
    change = {name: event[name] for name in ("kind", "severity", "began_at", "ended_at")}
    change |= {
        "summary": event["summary"].partition(". See ")[0],
        "last_old_at": event["began_at"],
        "topic": "",
    }
    if "templates" in details:
        for entry in details["templates"]:
            broken = [
                {"part": part, "selector": entry["gone"][0], "state": "gone"}
                for part in entry["parts"][: len(entry["gone"][:1])]
            ]
            own = details | {"templates": [entry | {"broken": broken}]}
            yield change | {"subject": "parts", "details": own, "templates": [entry["template"]]}
    elif "selector" in details:
        yield change | {"subject": "selector", "topic": details["selector"]["selector"], "details": details}
    elif kind == "unavailable":
        example = {name: details[name] for name in ("url", "html_before", "html_after") if name in details}
        own = {"serves": [], "pages": 1} | details | {"examples": [example] if example else []}
        if "template" in details:
            own["pages"] = len(_failing(db, details["template"]))
            yield change | {
                "subject": "pages",
                "topic": "down",
                "details": own,
                "templates": [details["template"]],
            }
        else:
            yield change | {"subject": "outage", "details": own}
    elif kind in ("redesign", "mix"):
        yield change | {"subject": "layout" if kind == "redesign" else "mix", "details": details}


def _broken_parts(standing: list[Row]) -> Iterator[State]:
    known: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for event in standing:
        for entry in event["details"].get("templates", ()):
            states = dict.fromkeys(entry["gone"], "gone") | dict.fromkeys(entry["came"], "holds")
            for selector, state in states.items():
                one = {"state": state, "role": "", "at": event["detected_at"], "event": EventId(event["id"])}
                known[entry["template"]][event["host"]].append({"selector": selector, "known": one})
    for template, by_host in known.items():
        yield "template", "template", template, {host: {"known": own} for host, own in by_host.items()}


def _failing(db: Database, template: int) -> list[int]:
    sql = "SELECT page FROM member JOIN page ON page.id = page WHERE member.template = ? AND state != 'ok' LIMIT 300"
    return [page for (page,) in db.execute(sql, [template])]


def _lost_pages(db: Database, standing: list[Row]) -> Iterator[State]:
    losses: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for event in standing:
        if event["kind"] == "unavailable" and (template := event["details"].get("template")):
            loss = {"template": TemplateId(template), "cause": "down", "event": EventId(event["id"])}
            loss |= dict.fromkeys(("last_old_at", "began_at"), event["began_at"])
            losses[event["site"]][event["host"]] += [
                loss | {"page": PageId(page)} for page in _failing(db, template)
            ]
    yield from (("lost_pages", "site", site, dict(by_host)) for site, by_host in losses.items())


def _layout_before(db: Database, found: list[Row], page: int, state: Row) -> Row:
    """Return the capture that a redesigned page would have to be like again."""
    own = [url for (url,) in db.execute("SELECT url FROM page WHERE id = ?", [page])]
    examples = (one for event in found if event["kind"] == "redesign" for one in _examples(event))
    same = [one for one in examples if [one["url"]] == own and one.get("began_at") == state["since"][0]]
    return {"before": same[0]["capture_before"]} if same and "capture_before" in same[0] else {}


def _accepted(found: list[Row], category: str, only_revisits: bool) -> Row | None:
    """Return the event that a category, or with "" the mix, is measured from."""
    own = (one for one in reversed(found) if one["accepted"] and not (one["ended_at"] or one["site"]))
    own = (
        one
        for one in own
        if (one["kind"] == "profile" and one["category"] == category if category else one["kind"] == "mix")
    )
    return next((one for one in own if "sites" in one["details"] or not only_revisits), None)


def _levels(found: list[Row], detector: str, category: str, state: Row) -> Row:
    reference = _accepted(found, category, detector == "revisits")
    return {
        "levels": state.get("levels", []),
        "sites": state.get("sites", 0),
        "reference": EventId(reference["id"]) if reference else None,
        "is_measured": bool(state.get("levels")) and not state.get("collecting"),
    }


def _add_baselines(db: Database, found: list[Row]) -> None:
    """Give each sampled page that has since changed its first observation as a baseline, unless that is accepted."""
    sql = """SELECT page, min(at) AS at, observation.category, observation.unsure, tags FROM observation
        JOIN page ON page.id = page GROUP BY page HAVING observation.digest != page.digest"""
    for row in list(db.query(sql)):
        accepted = _accepted(found, row["category"], only_revisits=True)
        if not accepted or row["at"] > accepted["detected_at"]:
            shares = zip(TAGS, np.frombuffer(row["tags"], "<f2").tolist(), strict=False)
            row["tags"] = json.dumps({tag: share for tag, share in shares if share})
            db.execute("INSERT INTO baseline VALUES (:page, :at, :category, :unsure, :tags)", row)
