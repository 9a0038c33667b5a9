"""Responses that arrive as status 200 and are no page: challenges, placeholders, walls, shells."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pageshape.core.items import PageState
from pageshape.features.document import Attributes
from pageshape.features.junk_signs import FEW_LINKS, Signs, count, is_label, plain, says
from pageshape.features.parsed import ParsedPage
from pageshape.features.tags import HEADING_TAGS

Diagnosis = tuple[PageState, str]

_SMALL = 400  # words outside the frame; only a server's own pages and a consent notice have more
_MUCH_PROSE = 120  # words under one parent
_FEW_LINK_WORDS = 6
_PLACEHOLDERS = "spinner loader loading skeleton shimmer"  # in a class or id
_MOUNTS = ("root", "app", "__next", "__nuxt", "___gatsby")  # ids of what a framework fills
_FEW_WORDS = 25  # outside the frame and links


@dataclass(frozen=True)
class _Notice:
    """A kind of notice. The less prominent its cue, the less else the page may have to say.

    The limits are of the words outside the frame and links, with a cue that is a whole title or heading,
    that is in one, and that is in the first lines.
    """

    state: PageState
    reason: str
    label: str | None  # the names of lists in junk_phrases.toml
    phrase: str | None
    as_label: int = 0
    in_headline: int = 0
    in_lead: int = 0

    def is_given_by(self, signs: Signs) -> bool:
        words = signs.own_words
        if self.label and words < self.as_label and is_label(self.label, signs.labels):
            return True
        return self.phrase is not None and (
            (words < self.in_headline and says(self.phrase, signs.headline))
            or (words < self.in_lead and says(self.phrase, signs.lead))
        )


_NOT_FOUND = "says that the page was not found"
_BROKEN = "an error or maintenance notice"
_PARKED = "a parked domain"
_NOTICES = (
    _Notice(PageState.PARKED, _PARKED, None, "parked", 0, _SMALL, 150),
    _Notice(PageState.SOFT_404, _NOT_FOUND, "missing", "missing", _SMALL, _SMALL, 100),
    _Notice(PageState.PLACEHOLDER, "a suspended or closed site", None, "suspended", 0, 100, 60),
    _Notice(PageState.ERROR, _BROKEN, "broken", "broken", 100, 100, 60),
    _Notice(PageState.PLACEHOLDER, "a default server page", None, "default", 0, 200, 200),
    _Notice(PageState.PLACEHOLDER, "under construction", "unfinished", "unfinished", 80, 80, 60),
)


def diagnose(page: ParsedPage, measures: Mapping[str, float]) -> Diagnosis | None:
    """The state and the reason, or None for a real page. Each rule needs a small page and a cue."""
    signs = Signs(page, measures)
    if signs.main_words < 2 * _SMALL and _is_default_page(signs):
        return PageState.PLACEHOLDER, "a default server page"
    if signs.main_words < 2 * _SMALL and measures["links"] < FEW_LINKS and is_label("report", [signs.title]):
        return PageState.ERROR, _BROKEN
    if signs.main_words >= (_SMALL if measures["links"] >= FEW_LINKS else 3 * _SMALL):
        return None
    if signs.main_words < _SMALL and (found := _diagnose_notice(signs)):
        return found
    if _is_consent_wall(signs):
        return PageState.CONSENT_WALL, "only a consent notice"
    if (
        signs.main_words < 30
        and not (measures["inputs"] or measures["videos"])
        and (found := _diagnose_shell(signs))
    ):
        return found
    if signs.main_words < 30 and page.notes.scripts and _only_waits(signs):
        return PageState.NEEDS_JAVASCRIPT, "its main region only waits for scripts"
    return None


def _is_default_page(signs: Signs) -> bool:
    is_named = is_label("default", [signs.title, signs.title.partition(": ")[0]])
    is_named = is_named or (signs.own_words < _FEW_WORDS and is_label("default", signs.headings[:1]))
    return is_named and signs.measures["cards"] < 4


def _diagnose_notice(signs: Signs) -> Diagnosis | None:
    measures = signs.measures
    if measures["longest_prose"] >= _MUCH_PROSE:
        return None
    if measures["links"] < FEW_LINKS and measures["words"] < _SMALL and _is_challenge(signs):
        return PageState.BLOCKED, "a bot challenge or a refusal"
    if _is_parked(signs):
        return PageState.PARKED, _PARKED
    notice = next((one for one in _NOTICES if one.is_given_by(signs)), None)
    if notice and not _is_real_despite(notice, signs):
        return notice.state, notice.reason
    if signs.own_words < 100 and is_label("nothing", signs.labels) and not signs.is_in_use:
        return PageState.SOFT_404, _NOT_FOUND
    return _diagnose_bare(signs) if signs.is_bare and signs.own_words < 80 else None


def _diagnose_bare(signs: Signs) -> Diagnosis | None:
    """Weaker cues are enough where there is hardly anything else."""
    if signs.is_in_use:
        return None
    if says("locked", signs.headline) and signs.asks_only_for_password:
        return PageState.BLOCKED, "only a prompt for the site's password"
    is_vague = signs.own_words < _FEW_WORDS and is_label("vague", [signs.title, *signs.headings])
    if (is_vague or says("failure", signs.title, *signs.headings)) and not signs.asks_for_input:
        return PageState.ERROR, _BROKEN
    return None


def _is_parked(signs: Signs) -> bool:
    """Its notice may stand anywhere, since the main region is advertisements."""
    if signs.measures["words"] >= _SMALL or not signs.is_named_by_domain or signs.is_discussion:
        return False
    is_slight = signs.own_words < 100 and signs.measures["links"] < 2 * FEW_LINKS and not signs.asks_for_input
    return says("parked", signs.text) or (is_slight and says("parking", signs.text))


def _is_challenge(signs: Signs) -> bool:
    has_form = signs.asks_for_input or signs.measures["main_inputs"] > 1
    is_said = is_label("challenge", signs.labels) or says("challenge", signs.text)
    return is_said and not (has_form or signs.is_discussion)


def _is_real_despite(notice: _Notice, signs: Signs) -> bool:
    """Whether the page is there for something else, and only mentions what a notice would say."""
    if signs.is_in_use:
        return True
    if notice.state is PageState.PARKED:  # these have forms for offers, and lists of advertisements
        return False
    if notice.state is PageState.SOFT_404:
        is_named = is_label("missing", signs.labels) or says("missing", signs.headline)
        if not is_named and not says("missing", *signs.lines):  # only a link has such words
            return True
        return signs.measures["longest_prose"] >= 80 or (signs.asks_for_input and not is_named)
    return bool(signs.asks_for_input or signs.measures["cards"] >= 4)


def _is_consent_wall(signs: Signs) -> bool:
    tree, measures = signs.page.tree, signs.measures
    if measures["login_forms"] or (measures["links"] >= FEW_LINKS and signs.main_words >= 8):
        return False
    text, labels = signs.text, [signs.title, *signs.headings]
    cues = count("consent", text)
    if not (cues and says("accept", text) and says("tracking", text)):
        return False
    overlaid = tree.overlay
    if tree.words[overlaid].sum() > 10:
        return bool(tree.words[tree.body & ~overlaid].sum() < 8 and not measures["main_inputs"])
    asks = any(says("consent", label) or "before you continue" in label for label in labels)
    choice = tree.where("button").any() or measures["forms"] or measures["words"] < 80
    small = measures["links"] < FEW_LINKS and measures["headings"] < 6
    words_per_cue = 60 if asks and measures["words"] < _SMALL else 20
    return bool(small and choice and cues > measures["words"] / words_per_cue)


def _diagnose_shell(signs: Signs) -> Diagnosis | None:
    notes, tree, measures = signs.page.notes, signs.page.tree, signs.measures
    body, main_words = signs.body, signs.main_words
    shown = measures["links"] + measures["images"] + (tree.where("frame") | tree.where("iframe")).sum()
    asks = says("needs_script", f"{body} {notes.noscript}".lower())
    waiting = re.match(r"\W*(?:loading|please wait)", body)
    tells = re.search(r"enabl|requir|need|turn on|aktivier", f"{body} {notes.noscript}".lower())
    if asks and tells and measures["links"] < 3 and (main_words < 5 or says("needs_script", body)):
        return PageState.NEEDS_JAVASCRIPT, "asks for JavaScript"
    skips = re.fullmatch(r"skip to [\w ]{1,20}", body)
    blank = measures["words"] == 0 or skips or (waiting and measures["words"] < 6)
    if blank and notes.scripts and measures["links"] == bool(skips) and shown < 2:
        return PageState.NEEDS_JAVASCRIPT, "an empty shell for scripts to fill"
    if measures["words"] == 0 and shown == 0 and measures["elements"] < 30:
        return PageState.EMPTY, "nothing to show"
    return None


def _only_waits(signs: Signs) -> bool:
    """Return True if all that the main region has, apart from a heading, is a spinner or a notice about loading."""
    page, tree = signs.page, signs.page.tree
    if signs.measures["main_inputs"] or page.main.count("video iframe canvas") or page.main.count("img") > 1:
        return False
    if page.main.link_words > _FEW_LINK_WORDS:
        return False
    is_plain = (page.main.blocks > 0) & ~tree.inside(tree.where(HEADING_TAGS))[: len(page.main.blocks)]
    lines = signs.lines_of(is_plain) or signs.headings
    if lines and all(is_label("waiting", [line]) or says("turn_on_scripts", line) for line in lines):
        return True
    is_empty = tree.main & (tree.text == 0) & (page.names.having(_PLACEHOLDERS) | page.where("progress"))
    is_mount = any(
        one.get("id") in _MOUNTS or one.get("aria-busy") == "true" for one in _empty_elements(signs)
    )
    return not is_plain.any() and bool(
        is_empty.any() or is_mount or says("turn_on_scripts", plain(page.notes.noscript))
    )


def _empty_elements(signs: Signs) -> list[Attributes]:
    tree = signs.page.tree
    found = tree.main & (tree.text == 0) & (tree.totals(tree.where("img")) == 0)
    return list(map(signs.page.document.attributes, found.nonzero()[0][:50].tolist()))
