"""Responses that arrive as status 200 and are no page: challenges, placeholders, walls, shells."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from pageshape.features.parsing import Document
from pageshape.features.skeleton import Role, Skeleton


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases))


_CHALLENGE_TITLE = _any(
    r"^just a moment", r"^attention required", r"^access (?:to this page has been )?denied",
    r"^(?:security|robot|bot|browser|human) (?:check|verification)", r"^are you a (?:robot|human)",
    r"^pardon our interruption", r"^(?:403 )?forbidden$", r"^ddos-guard", r"^one more step",
    r"^request (?:rejected|blocked|unsuccessful)", r"^checking your browser", r"^captcha",
    r"^making sure you.re not a bot", r"^vercel security checkpoint", r"^nur einen moment",
)  # fmt: skip
_CHALLENGE = _any(
    r"checking (?:your browser|if the site connection is secure)", r"unusual traffic from your",
    r"(?:verify|verifying|confirm|prove|make sure) (?:that )?you(?: are|.re) (?:a |not a"
    r" )?(?:human|robot|bot)",
    r"enable javascript and cookies to continue", r"(?:sorry, )?you have been blocked",
    r"incapsula incident", r"press (?:&|and) hold to confirm", r"disable any ad ?blocker",
    r"(?:complete|solve) the (?:security check|captcha|challenge)", r"think you were a bot",
    r"you don.t have permission to access",
)  # fmt: skip
_PARKED = _any(
    r"domain(?: name)?(?: \S+)? (?:is|may be|might be) (?:available )?for sale", r"(?:buy|get) this domain",
    r"(?:domain|page)(?: name)? (?:is|has been) parked", r"parked (?:free|domain|by|courtesy)",
    r"domain(?: name| registration)? has expired", r"\w\.[a-z]{2,10} (?:is|may be) for sale",
    r"domain (?:has|was) (?:just |recently )?(?:been )?registered", r"domain (?:kaufen|steht zum verkauf)",
    r"inquire about this domain", r"domain parking", r"ce domaine est à vendre",
)  # fmt: skip
_DEFAULT_TITLE = _any(
    r"^welcome to (?:nginx|openresty|centos|tengine|caddy|xampp)\b", r"^apache2? \w+ default page",
    r"^(?:apache )?(?:http server )?test page (?:for|powered)", r"^iis(?:\d+| windows(?: server)?)$",
    r"^it works!?$", r"^caddy works", r"default (?:web ?site )?page$", r"^apache tomcat/\d",
    r"^account (?:has been )?suspended", r"^(?:site |website )?(?:under construction|coming soon)\W*$",
)  # fmt: skip
_DEFAULT = _any(
    r"^it works!?(?:$| this is the default)", r"web server is successfully installed",
    r"this is the default (?:welcome |web |index )?page", r"future home of something quite cool",
)  # fmt: skip
_MISSING = _any(
    r"^\W*(?:error |fehler |erreur |http )?404\W*(?:error|page)?\W*$", r"^\W*not found\W*$",
    r"^\W*(?:\w+\W+)?404\W+(?:\w+ )?not found\W*$", r"this page (?:is not|isn.t) available",
    r"(?:can.t|cannot|couldn.t) (?:seem to )?find what you(?: are|.re| were) looking for",
    r"(?:page|file|product|article|content) (?:was )?not found\W*$",
    r"(?:page|url)\b.{0,50}(?:does not|doesn.t|no longer) exists?", r"^\W*nothing (?:was )?found\W*$",
    r"page\b.{0,50}(?:cannot|can.t|could not|couldn.t) be found", r"page (?:is )?no longer available",
    r"(?:can.t|cannot|couldn.t|could not) find (?:that|the|this) page", r"seite (?:wurde )?nicht gefunden",
    r"page (?:introuvable|non trouvée)", r"p[aá]gina (?:no|não|non) (?:encontrada|trovata)",
    r"страница не найдена", r"ページが見つかりません", r"页面不存在",
)  # fmt: skip
_BROKEN = _any(
    r"^\W*(?:error )?(?:50\d\W+)?(?:service (?:temporarily )?unavailable|bad gateway)\W*$",
    r"^\W*(?:error )?(?:(?:500|429)\W+)?(?:internal server error|too many requests)\W*$",
    r"(?:down|closed|offline|unavailable) for (?:scheduled )?maintenance",
    r"^\W*(?:\w+ )?(?:is )?under(?:going)? maintenance",
    r"^error establishing a database connection",
)
_CONSENT = re.compile(
    r"cookies|cookie (?:pol|set|pref)|consent|einwillig|zustimm|datenschutz|privacy|tracking"
    r"|partners"
)
_TRACKING = re.compile(
    r"(?:uses?|accept|allow|verwende\w*|nutz\w+|utili\w+)\b.{0,40}cookies|cookies (?:to|and"
    r"|for|und)\b|consent|einwillig|tracking"
)
_ACCEPT = re.compile(r"accept|agree|allow all|akzeptier|zustimmen|einverstanden|aceptar|accett")
_NEEDS_SCRIPT = re.compile(r"javascript|\bjs\b")
_SMALL = 400  # words outside the frame; no junk page has more


def diagnose(
    document: Document, tree: Skeleton, title: str, source: str, measures: Mapping[str, float]
) -> tuple[str, str] | None:
    """The state and the reason, or None for a real page. Each rule needs a small page and a cue."""
    words, main_words = measures["words"], int(tree.words[tree.main].sum())
    title = title.lower()
    if main_words < 2 * _SMALL and measures["cards"] < 4 and _DEFAULT_TITLE.search(title):
        return "placeholder", "a default server page"
    if main_words >= (_SMALL if measures["links"] >= 15 else 3 * _SMALL):
        return None
    if words < _SMALL:  # in reading order, so that a phrase may run across inline tags
        source = " ".join(document.root.itertext())
    text = " ".join(source[:20_000].replace("\x00", " ").lower().split())
    body = text.removeprefix(title).strip()
    headings = [
        " ".join(" ".join(heading.itertext()).lower().split())
        for heading in document.root.xpath("(//h1|//h2)[position() < 3]")
    ]
    if main_words >= _SMALL:
        wall = _is_consent_wall(tree, text, [title, *headings], measures)
        return ("consent-wall", "only a consent notice") if wall else None
    asks_for_input = measures["login_forms"] or measures["main_inputs"] > 1 or tree.where("textarea").any()
    bare = measures["links"] < 15 and measures["longest_prose"] < 120
    if bare and words < _SMALL and (
        _CHALLENGE_TITLE.search(title) or (_CHALLENGE.search(text) and not asks_for_input)
    ):  # fmt: skip
        return "blocked", "a bot challenge or a refusal"
    if words < _SMALL and measures["longest_prose"] < 120 and _PARKED.search(text):
        return "parked", "a parked domain"
    if bare and words < 150 and _DEFAULT.search(body):
        return "placeholder", "a default server page"
    shown = (document.elements[index] for index in np.flatnonzero(tree.main & (tree.words > 0))[:40])
    words_in_main = " ".join(element.text or "" for element in shown).lower().split()
    labels = [*re.split(r" [-|–—·:] |: ", title), *headings[: 1 if main_words > 80 else 2]]
    labels += [" ".join(words_in_main)] * (main_words < 40)
    slight = measures["longest_prose"] < 80 and not measures["posts"]
    if slight and main_words < 100 and any(_BROKEN.search(label[:200]) for label in labels):
        return "error", "an error or maintenance notice"
    if slight and any(_MISSING.search(label[:200]) for label in labels):
        return "soft-404", "says that the page was not found"
    if _is_consent_wall(tree, text, [title, *headings], measures):
        return "consent-wall", "only a consent notice"
    if main_words < 30 and not (measures["inputs"] or measures["videos"]):
        return _diagnose_shell(document, tree, body, main_words, measures)
    return None


def _is_consent_wall(tree: Skeleton, text: str, labels: list[str], measures: Mapping[str, float]) -> bool:
    cues = len(_CONSENT.findall(text))
    if not cues or not _ACCEPT.search(text) or not _TRACKING.search(text) or measures["login_forms"]:
        return False
    overlaid = tree.inside(tree.roles == Role.OVERLAY)
    if tree.words[overlaid].sum() > 10:
        return bool(tree.words[tree.body & ~overlaid].sum() < 8 and not measures["main_inputs"])
    asks = any(_CONSENT.search(label) or "before you continue" in label for label in labels)
    choice = tree.where("button").any() or measures["forms"] or measures["words"] < 80
    small = measures["links"] < 15 and measures["headings"] < 6
    return bool(
        small and choice and cues > measures["words"] / (60 if asks and measures["words"] < _SMALL else 20)
    )


def _diagnose_shell(
    document: Document, tree: Skeleton, body: str, main_words: int, measures: Mapping[str, float]
) -> tuple[str, str] | None:
    shown = measures["links"] + measures["images"] + (tree.where("frame") | tree.where("iframe")).sum()
    asks = _NEEDS_SCRIPT.search(f"{body} {document.noscript}".lower())
    waiting = re.match(r"\W*(?:loading|please wait)", body)
    tells = re.search(r"enabl|requir|need|turn on|aktivier", f"{body} {document.noscript}".lower())
    if asks and tells and measures["links"] < 3 and (main_words < 5 or _NEEDS_SCRIPT.search(body)):
        return "needs-javascript", "asks for JavaScript"
    skips = re.fullmatch(r"skip to [\w ]{1,20}", body)
    blank = measures["words"] == 0 or skips or (waiting and measures["words"] < 6)
    if blank and document.scripts and measures["links"] == bool(skips) and shown < 2:
        return "needs-javascript", "an empty shell for scripts to fill"
    if measures["words"] == 0 and shown == 0 and measures["elements"] < 30:
        return "empty", "nothing to show"
    return None
