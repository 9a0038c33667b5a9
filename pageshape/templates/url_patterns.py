"""Learning each template's URL rules from its pages, so that they leave out the other templates' pages.

A rule starts as wide as its own URLs suggest, and is narrowed only while it matches others. Numbers are never
listed one by one: that would fit the stored URLs and say nothing of the next.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, compress, islice
from typing import NamedTuple

from pageshape.templates import url_rules
from pageshape.templates.url_rules import ANY_PATH, Rule, Step, Url, choice, common_start, stem_of, variable

GOOD_F1 = 0.9
_FITTED_URLS = 1000
_MAX_RULES = 12  # for one template
_MAX_CHOICES = 16
_FEW = 3  # names that may be listed though each has only one page
_LIST_SHARE = 0.8  # or more of them, up to this share of the pages that they are told from
_SHOWN_RULES, _SHOWN_KEYS = 3, 3
_MAX_CONSTRAINTS = 4
_OVERLAP = 0.1  # of a template's pages, confused with another's
_NEGLIGIBLE = 0.02  # as many wrong matches for each right one are not worth a longer rule

Fitted = tuple[Rule, list[Url]]  # a rule, and the URLs that it was made for
# a template, a rule of its, and how many of that rule's URLs another rule matches
Rival = tuple[int, Rule, int]


class Others(NamedTuple):
    """The URLs that a rule ought to leave out."""

    matching: Callable[[Rule], list[Url]]
    exist: bool = True


@dataclass(frozen=True)
class UrlPattern:
    pattern: str
    regex: str
    f1: float  # of the regex, over the site's URLs
    overlaps: list[int]  # the templates that it cannot tell from this one, the worst first
    words: list[str]  # the fixed words of its commonest rule, the most particular first


def learn(texts: Mapping[int, Sequence[str]]) -> dict[int, UrlPattern]:
    """Learn a pattern from each template's URLs. Rules are fitted to the first of them, and measured on all."""
    share = _FITTED_URLS / max(sum(map(len, texts.values())), 1)
    parsed = {
        template: sorted(map(Url.parse, found[: max(_MAX_CHOICES, int(len(found) * share))]))
        for template, found in texts.items()
    }
    everyone = [url for own in parsed.values() for url in own]
    matches = cache(lambda rule: rule.among(everyone))  # many templates may start from one rule

    def others(template: int) -> Others:
        own = {url.text for url in parsed[template]}
        return Others(
            lambda rule: [url for url in matches(rule) if url.text not in own], len(own) < len(everyone)
        )

    fitted = {template: _fit(own, others(template), False) for template, own in parsed.items()}

    def rules_of_all(chosen: Iterable[int]) -> dict[int, list[Rule]]:
        rivals = [(template, *one) for template, found in fitted.items() for one in found]
        places = {url.text: place for place, (*_, own) in enumerate(rivals) for url in own}

        @cache
        def within(rule: Rule) -> list[Rival]:
            counts = Counter(places[url.text] for url in matches(rule))
            return [
                (*rivals[place][:2], counts[place])
                for place in sorted(counts, key=lambda one: (-counts[one], one))
            ]

        return {
            template: _worth_keeping(
                [_excluding(one, template, within(one[0])) for one in fitted[template]], others(template)
            )
            for template in chosen
        }

    owners = [template for template, found in texts.items() for _ in found]

    @cache  # templates that URLs cannot tell apart have one regex
    def hits_of_regex(regex: str) -> Counter[int]:
        return Counter(compress(owners, map(re.compile(regex).match, chain.from_iterable(texts.values()))))

    def hits_of(rules: list[Rule]) -> Counter[int]:
        return hits_of_regex(url_rules.regex_of(rules))

    rules = rules_of_all(parsed)
    hits = by_shape = {template: hits_of(own) for template, own in rules.items()}
    # Where shapes cannot tell two templates apart, the smaller may be a few fixed pages that can be listed.
    if confused := [one for one in parsed if _overlaps(one, hits, len(texts[one]))]:
        for template in confused:
            if all(len(texts[template]) <= len(texts[other]) for other in _overlaps(template, hits, 0)[:1]):
                fitted[template] = _fit(parsed[template], others(template), True)
        rules |= rules_of_all(confused)
        hits = hits | {template: hits_of(rules[template]) for template in confused}
    has_hosts = len({url.steps[0] for own in parsed.values() for url in own}) > 1
    return {
        template: UrlPattern(
            _pattern(own, has_hosts),
            url_rules.regex_of(own),
            round(2 * hits[template][template] / (hits[template].total() + len(texts[template])), 3),
            _overlaps(template, by_shape, len(texts[template]))[:_MAX_RULES],
            _words(own[0]),
        )
        for template, own in rules.items()
    }


def _fit(own: list[Url], others: Others, may_list: bool) -> list[Fitted]:
    """Fit rules to a template's URLs. `may_list` allows a list of names that have only one page each."""
    by_depth = _grouped(own, lambda url: (len(url.steps), url.steps[-1] == "")).values()
    fitted = [one for group in by_depth for one in _narrowed(group, others, may_list)]
    if len({len(url.steps) for url in own}) > 1 and (folder := _whole_folder(own, others)):
        rule, wrong = _with_query(folder, own, others.matching(folder))
        if _count_matches(fitted, wrong) == len(wrong):
            return [(rule, own)]
    return fitted


def _count_matches(fitted: list[Fitted], found: list[Url]) -> int:
    return len({url.text for rule, _ in fitted for url in rule.among(found)})


def _whole_folder(own: list[Url], others: Others) -> Rule | None:
    """Return one rule for a tree of any depth."""
    start = list(common_start([url.steps for url in own]))
    if len(start) < 2 and (others.exist or len({len(url.steps) for url in own}) < 3):
        return None
    steps = [_host(own), *(choice([value]) for value in start[1:])]
    if len(start) == min(len(url.steps) for url in own):  # the folder itself, without its slash
        last = steps.pop()
        return Rule((*steps, Step(f"{last.shown}/{{path}}", f"{last.regex}(?:/[^?#]*)?", last.words)))
    return Rule((*steps, ANY_PATH))


def _narrowed(own: list[Url], others: Others, may_list: bool) -> list[Fitted]:
    """Fit rules to URLs of one depth, narrowing them while they match others."""
    rule = _widest(own)
    rule, wrong = _with_query(rule, own, others.matching(rule))
    for place, step in _narrower_steps(own, rule, len(wrong) if may_list else 0):
        if len(wrong) <= _NEGLIGIBLE * len(own):
            break
        narrower = rule.with_step(place, step)
        if len(still := narrower.among(wrong)) < len(wrong):
            rule, wrong = narrower, still
    if len(wrong) > _NEGLIGIBLE * len(own) and (groups := _split(own)):
        fitted = [
            one
            for group in groups
            for one in _narrowed(group, Others(lambda rule: rule.among(wrong)), may_list)
        ]
        if _count_matches(fitted, wrong) < len(wrong):
            return fitted
    return [(rule, own)]


def _widest(own: list[Url]) -> Rule:
    steps = [_host(own)]
    for values in list(zip(*(url.steps for url in own), strict=True))[1:]:
        is_fixed = len(set(values)) == 1 and not _is_identifier(values[0])
        steps.append(choice(values) if is_fixed else variable(values))
    keys = [key for key in own[0].query if all(key in url.query for url in own)]
    return Rule(tuple(steps), shown_keys=tuple(keys[:_SHOWN_KEYS]))


def _host(own: list[Url]) -> Step:
    hosts = {url.steps[0] for url in own}
    if len(hosts) <= _FEW:
        return choice(list(hosts))
    ending = ".".join(common_start([host.split(".")[::-1] for host in hosts])[::-1])
    return Step(f"{{host}}.{ending}", rf"(?:[^/]+\.)?{url_rules.escape(ending)}" if ending else "[^/]*")


def _is_identifier(value: str) -> bool:
    return value.isdigit() or bool(re.fullmatch(r"[0-9a-f]{12,}|.*[-_]\d+", value))


def _narrower_steps(own: list[Url], rule: Rule, wrong: int) -> Iterator[tuple[int, Step]]:
    """Yield steps to try: lists of sections, the form of each variable step, and last lists of pages."""
    places = [place for place, step in enumerate(rule.steps) if place and not step.words]
    columns = {place: [url.steps[place] for url in own] for place in places}
    for place, values in columns.items():
        if _is_listable(values, 0):
            yield place, choice(values)
    for place, values in columns.items():
        yield place, variable(values, narrow=True)
    for place, values in columns.items():
        if _is_listable(values, wrong) or (wrong and len(own) == 1):
            yield place, choice(values)


def _is_listable(values: Sequence[str], wrong: int) -> bool:
    """Return True for sections that each have several pages, or a few fixed pages among many others."""
    distinct = set(values)
    if len(distinct) > _MAX_CHOICES or any(map(_is_identifier, distinct)):
        return False
    return 2 * len(distinct) <= len(values) or (wrong > 0 and len(distinct) <= max(_FEW, _LIST_SHARE * wrong))


def _with_query(rule: Rule, own: list[Url], wrong: list[Url]) -> tuple[Rule, list[Url]]:
    """Add what the parameters must and must not be, the most telling first. Also returns what is still wrong."""
    if not wrong:
        return rule, wrong
    options: list[Callable[[Rule], Rule]] = []

    def require(key: str, value: Step | None) -> None:
        options.append(
            lambda rule: replace(rule, required=tuple((dict(rule.required) | {key: value}).items()))
        )

    def forbid(key: str) -> None:
        options.append(lambda rule: replace(rule, forbidden=(*rule.forbidden, key)))

    common = [key for key in own[0].query if all(key in url.query for url in own)][:20]
    # A parameter that names the route has few values across the site, unlike one that names the page.
    for key in sorted(common, key=lambda key: len({url.query.get(key) for url in wrong})):
        values = [url.query[key] for url in own]
        is_choice = any(key in url.query for url in wrong)
        is_fixed = len(set(values)) == 1 and (is_choice or len(own) > 1) and not _is_identifier(values[0])
        if is_fixed or (is_choice and _is_listable(values, 0)):
            require(key, choice(values))
        elif is_choice and len(stems := set(map(stem_of, values))) == 1 and (stem := stems.pop()):
            require(key, Step(f"{stem}{{{key}}}", url_rules.escape(stem) + "[^&;#]*"))
    for key in common:
        require(key, None)
    ours = {key for url in own for key in url.query}
    for key, _ in Counter(key for url in wrong for key in url.query if key not in ours).most_common(8):
        forbid(key)
    for _ in range(_MAX_CONSTRAINTS if options else 0):
        tried = [(option(rule), option(rule).among(wrong)) for option in options]
        narrower, still = min(tried, key=lambda pair: len(pair[1]))
        if len(still) == len(wrong):
            break
        rule, wrong = narrower, still
    return rule, wrong


def _split(own: list[Url]) -> list[list[Url]]:
    """Part URLs of several shapes: by their parameters, a section, or the form of a step."""
    keys: list[Callable[[Url], object]] = [lambda url: bool(url.query), lambda url: url.steps[0]]
    for place in range(1, len(own[0].steps)):
        keys.append(_key_of_step(own, place))
    keys.append(lambda url: frozenset(url.query))
    for key in keys:
        if 1 < len(groups := _grouped(own, key)) <= _MAX_CHOICES:
            return list(groups.values())
    return []


def _key_of_step(own: list[Url], place: int) -> Callable[[Url], object]:
    values = Counter(url.steps[place] for url in own)
    stems = Counter(map(stem_of, values))
    common = {stem for stem, count in stems.most_common(_MAX_RULES - 1) if count > _FEW}
    numbered = Counter(re.sub(r"\d+", "0", value) for value in values)

    def form(url: Url) -> str:
        blanked, stem = re.sub(r"\d+", "0", url.steps[place]), stem_of(url.steps[place])
        return blanked if numbered[blanked] > 1 or not url.steps[place] else stem if stem in common else "*"

    is_section = _is_listable(list(values.elements()), 0)
    return (lambda url: url.steps[place]) if is_section else form


def _grouped(own: list[Url], key: Callable[[Url], object]) -> dict[object, list[Url]]:
    groups = defaultdict(list)
    for url in own:
        groups[key(url)].append(url)
    return groups


def _excluding(fitted: Fitted, template: int, rivals: list[Rival]) -> Fitted:
    """Let a narrower rule of another template take its URLs first, as a router does."""
    rule, own = fitted
    excluded = (
        rival
        for other, rival, wrong in rivals
        if other != template
        and wrong > _NEGLIGIBLE * len(own)
        and rival != rule
        and len(rival.among(own)) < min(wrong, len(own)) / 2
    )
    return replace(rule, excluded=tuple(islice(excluded, _MAX_CHOICES))), own


def _worth_keeping(fitted: list[Fitted], others: Others) -> list[Rule]:
    """Return the rules, commonest first, without any that brings in many others' URLs for a few strays."""
    first, *rest = sorted(fitted, key=lambda one: -len(one[1]))
    kept = [rule for rule, own in rest if len(others.matching(rule)) <= 2 * len(own)]
    return [first[0], *kept][: 2 * _MAX_RULES]


def _pattern(rules: list[Rule], with_host: bool) -> str:
    shown = list(dict.fromkeys(rule.pattern(with_host) for rule in rules))
    more = f" and {len(shown) - _SHOWN_RULES} more" if len(shown) > _SHOWN_RULES else ""
    return ", ".join(shown[:_SHOWN_RULES]) + more


def _overlaps(template: int, hits: Mapping[int, Counter[int]], size: int) -> list[int]:
    own = hits[template]
    confused = {
        other: own.get(other, 0) + found.get(template, 0)
        for other, found in hits.items()
        if other != template
    }
    return sorted(
        (other for other in confused if confused[other] >= max(1, _OVERLAP * size)),
        key=lambda one: -confused[one],
    )


def _words(rule: Rule) -> list[str]:
    values = [value.words[0] for _, value in rule.required if value and len(value.words) == 1]
    folders = [
        step.words[0] if len(step.words) == 1 else step.shown.partition("{")[0] for step in rule.steps[:0:-1]
    ]
    return [word for word in (*values, *folders, *dict(rule.required)) if word]
