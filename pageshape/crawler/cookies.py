"""Cookies, kept for each site as a browser keeps them, for as long as the run lasts."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from email.message import Message
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from itertools import count
from types import SimpleNamespace
from typing import Any
from urllib.request import Request
from weakref import WeakKeyDictionary

from pageshape.core import urls

_MAX_SITES = 2000
_MAX_COOKIES = 50  # of one site, and `_MAX_BYTES` for each: the least that RFC 6265 asks for
_MAX_BYTES = 4096


class Cookies:
    """A jar for each site, so that no cookie reaches another site."""

    def __init__(self, enabled: bool = True) -> None:
        self._enabled = enabled
        self._jars: OrderedDict[str, CookieJar] = OrderedDict()
        self._ages, self._numbers = WeakKeyDictionary[Cookie, int](), count()  # the oldest go first

    def keep(self, url: str, set_cookies: Sequence[str]) -> None:
        if not (self._enabled and set_cookies):
            return
        site = urls.site_of(url)
        if site not in self._jars:
            strictly = DefaultCookiePolicy.DomainStrictNonDomain  # without Domain, it is for that host alone
            self._jars[site] = CookieJar(DefaultCookiePolicy(strict_ns_domain=strictly))
        self._jars.move_to_end(site)
        if len(self._jars) > _MAX_SITES:
            self._jars.popitem(last=False)
        jar = self._jars[site]
        for value in set_cookies:  # one by one, since a later one may remove an earlier
            if len(value) <= _MAX_BYTES and value.isprintable():
                jar.extract_cookies(_response_with(value), Request(url))
        for cookie in jar:
            self._ages.setdefault(cookie, next(self._numbers))
        for cookie in sorted(jar, key=self._ages.__getitem__)[:-_MAX_COOKIES]:
            jar.clear(cookie.domain, cookie.path, cookie.name)

    def added_to(self, headers: Mapping[str, str], url: str, replace: bool = False) -> dict[str, str]:
        """These headers with the URL's cookies. One that is among them stays, unless `replace` is set."""
        if (jar := self._jars.get(urls.site_of(url))) is None:
            return dict(headers)
        jar.add_cookie_header(request := Request(url))
        kept, given = (
            text.split(";") for text in (request.get_header("Cookie", ""), headers.get("Cookie", ""))
        )
        first, second = (kept, given) if replace else (given, kept)
        names = {pair.partition("=")[0].strip() for pair in first}
        pairs = [*first, *(pair for pair in second if pair.partition("=")[0].strip() not in names)]
        cookie = "; ".join(filter(None, map(str.strip, pairs)))
        return {**headers, "Cookie": cookie} if cookie else dict(headers)


def _response_with(set_cookie: str) -> Any:
    headers = Message()
    headers["Set-Cookie"] = set_cookie
    return SimpleNamespace(info=lambda: headers)
