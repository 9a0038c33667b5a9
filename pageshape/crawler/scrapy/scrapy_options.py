"""What becomes of each Scrapy setting: it reaches Scrapy, the engine applies it, or it is refused."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from typing import Any

from pageshape.core.limits import MAX_BODY_BYTES
from pageshape.errors import UsageError

# These say what one of our settings says.
ALIASES = {
    "USER_AGENT": "user_agent",
    "DOWNLOAD_DELAY": "delay",
    "DOWNLOAD_TIMEOUT": "timeout",
    "CONCURRENT_REQUESTS": "concurrency",
    "COOKIES_ENABLED": "cookies",
    "DEPTH_LIMIT": "depth",
    "REDIRECT_MAX_TIMES": "max_redirects",
    "AUTOTHROTTLE_ENABLED": "throttle",
    "CLOSESPIDER_PAGECOUNT": "max_pages",
    "CLOSESPIDER_ITEMCOUNT": "max_pages",
}
_ZERO_IS_OFF = ("depth", "max_pages")
# The engine reads these, since it alone sees every worker's requests.
_ENGINE_NUMBERS = re.compile(
    r"AUTOTHROTTLE_\w+_(DELAY|CONCURRENCY)|CLOSESPIDER_\w+|CONCURRENT_REQUESTS_PER_DOMAIN"
)
_FOR_ITEMS = re.compile(r"FEEDS?(_\w+)?|ITEM_PIPELINES")
_COMPONENTS = ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS", "ADDONS", "DOWNLOAD_HANDLERS")
_ALREADY_SO = {
    **dict.fromkeys(("ROBOTSTXT_OBEY", "RETRY_ENABLED", "REDIRECT_ENABLED", "METAREFRESH_ENABLED"), True),
    **dict.fromkeys(("TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED", "REFERER_ENABLED"), False),
    **dict.fromkeys(
        ("RANDOMIZE_DOWNLOAD_DELAY", "MEMUSAGE_ENABLED", "COOKIES_DEBUG", "AUTOTHROTTLE_DEBUG"), False
    ),
    "RETRY_TIMES": 2,
    "TWISTED_REACTOR": "twisted.internet.asyncioreactor.AsyncioSelectorReactor",
}
_NO_EFFECT = {
    "ROBOTSTXT_": "robots.txt is always obeyed, under the name in user_agent",
    "RETRY_": "a page gets three tries",
    "REDIRECT_|METAREFRESH_": "the engine follows redirects; see max_redirects",
    "DEPTH_|SCHEDULER|DUPEFILTER_|JOBDIR": "the queue is in the database, and a crawl resumes by itself",
    "DOWNLOAD_SLOTS|DOWNLOAD_DELAY_|RANDOMIZE_|CONCURRENT_REQUESTS_PER_IP": "the engine paces each host; see delay",
    "TELNETCONSOLE_|REMOTE_CONTROL_": "workers open no ports; see metrics",
    "MEMUSAGE_|MEMDEBUG_|LOGSTATS_|PERIODIC_LOG_|STATSMAILER_|\\w+_DEBUG$": "that extension is not loaded; see metrics",
    "REFERR?ER_": "no Referer is sent, unless it is among the headers",
    "HTTPERROR_": "every status is recorded",
    "URLLENGTH_LIMIT": "the limit is fixed",
    "TWISTED_|DNS_RESOLVER|DNSCACHE_": "the address check needs its own reactor and resolver",
    "SPIDER_(LOADER|MODULES|CONTRACTS)|NEWSPIDER_|CRAWLSPIDER_|COMMANDS_|TEMPLATES_|EDITOR|FORCE_CRAWLER": (
        "a crawl runs pageshape's own spider; for yours, use the add-on"
    ),
}
_NEEDS = {"AUTOTHROTTLE_": "AUTOTHROTTLE_ENABLED", "HTTPCACHE_": "HTTPCACHE_ENABLED", "FEED_": "FEEDS"}


def as_our_settings(scrapy: Mapping[str, Any]) -> dict[str, Any]:
    """Check them all, and return those that have a setting of ours."""
    problems = {name: _problem(str(name), value, scrapy) for name, value in scrapy.items()}
    if refused := [f"scrapy.{name} {problem}" for name, problem in problems.items() if problem]:
        raise UsageError(". ".join(refused))
    found: dict[str, Any] = {}
    for name, ours in ALIASES.items():
        if name in scrapy and (scrapy[name] or ours not in _ZERO_IS_OFF):
            found[ours] = min(found[ours], scrapy[name]) if ours in found else scrapy[name]
    return found


def overridden(scrapy: Mapping[str, Any], ours: Mapping[str, Any]) -> dict[str, str]:
    """The Scrapy settings that give way to one of ours with another value."""
    asked = as_our_settings(scrapy)
    differing = {name for name, value in asked.items() if value != ours[name]}
    return {name: alias for name, alias in ALIASES.items() if name in scrapy and alias in differing}


def for_fetching(scrapy: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in for_items(scrapy).items() if not _FOR_ITEMS.fullmatch(name)}


def for_items(scrapy: Mapping[str, Any]) -> dict[str, Any]:
    applied = (*ALIASES, "DEFAULT_REQUEST_HEADERS")
    values = {name: value for name, value in scrapy.items() if name not in applied}
    for name in values.keys() & {*_COMPONENTS, "ITEM_PIPELINES"}:  # TOML has no None to turn one off with
        values[name] = {path: None if order is False else order for path, order in values[name].items()}
    return {"LOG_ENABLED": any(name.startswith("LOG_") for name in scrapy)} | values


def wants_items(scrapy: Mapping[str, Any]) -> bool:
    return any(scrapy.get(name) for name in ("FEEDS", "FEED_URI", "ITEM_PIPELINES", "ADDONS"))


def has_components(scrapy: Mapping[str, Any]) -> bool:
    """Whether code of the user's runs, which may read any setting and needs closing."""
    return any(
        scrapy.get(name) for name in (*_COMPONENTS, "ITEM_PIPELINES", "FEED_EXPORTERS", "FEED_STORAGES")
    )


def _problem(name: str, value: Any, scrapy: Mapping[str, Any]) -> str:
    if name in _ALREADY_SO and value == _ALREADY_SO[name]:
        return ""
    reason = next((why for pattern, why in _NO_EFFECT.items() if re.match(pattern, name)), "")
    if reason and name not in ALIASES:
        return f"cannot have an effect: {reason}"
    if name.startswith("PLAYWRIGHT_"):
        return ""
    if unknown := _if_unknown(name, scrapy):
        return unknown
    for prefix, switch in _NEEDS.items():
        if (
            name.startswith(prefix)
            and switch not in scrapy
            and (prefix != "FEED_" or "FEED_URI" not in scrapy)
        ):
            return f"cannot have an effect without {switch}"
    return _value_problem(name, value)


def _if_unknown(name: str, scrapy: Mapping[str, Any]) -> str:
    from scrapy.settings import default_settings

    known = [one for one in vars(default_settings) if one.isupper()]
    if name in known:
        return ""
    close = difflib.get_close_matches(
        name.upper().replace("-", "_"), known, 1, 0.93 if has_components(scrapy) else 0.85
    )
    if close or not has_components(scrapy):
        return "is not a Scrapy setting" + (f"; did you mean {close[0]}?" if close else "")
    return ""


def _value_problem(name: str, value: Any) -> str:
    if _ENGINE_NUMBERS.fullmatch(name) or name == "DOWNLOAD_MAXSIZE":
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 2**53:
            return f"should be a number, not {value!r}"
        if name == "DOWNLOAD_MAXSIZE" and not 0 < value <= MAX_BODY_BYTES:
            return f"cannot lift the limit of {MAX_BODY_BYTES >> 20} MB on a page"
        if "CONCURREN" in name and not value:
            return "should be above 0"
    if name in (*_COMPONENTS, "ITEM_PIPELINES", "FEEDS", "DEFAULT_REQUEST_HEADERS") and not isinstance(
        value, Mapping
    ):
        return "should be a table of names and values"
    if name == "FEEDS" and not {"-", "stdout:"}.isdisjoint(value):
        return "cannot write to standard output; name a file, or use `pageshape export`"
    return ""
