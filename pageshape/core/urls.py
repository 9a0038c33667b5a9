"""One spelling for each URL, and the site that it belongs to."""

from __future__ import annotations

import ipaddress
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import ada_url

from pageshape.core import credentials
from pageshape.core.limits import MAX_URL_LENGTH

# Names that only trackers and session frameworks use.
_NOISE = (
    r"(?:utm_\w+|fbclid|gclid|gclsrc|dclid|gbraid|wbraid|msclkid|yclid|twclid|igshid|mc_[ce]id|_ga|_gl"
    r"|_hs(?:enc|mi)|mkt_tok|ref_src|srsltid|phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid)"
    r"=[^&?\s]*"
)
# These name stories and talks as well as sessions. Only the pages can tell which.
_MAYBE_SESSION = (
    r"sess(?:ion)?[_-]?(?:id|key|token)(?==[^&\s]{6})=[^&?\s]*"
    r"|(?:sid|s|sess|session)=(?=[\w-]*\d)(?=[\w-]*[a-z])(?:[0-9a-f-]{8,}|\w{20,})(?![^&\s])"
)
_NOISE_PARAMETER = re.compile(rf"(?<![^?&;]){_NOISE}", re.IGNORECASE)
_SESSION_PARAMETER = re.compile(rf"(?<![^?&;])(?:{_MAYBE_SESSION})", re.IGNORECASE)
_EITHER_PARAMETER = re.compile(rf"([?&;])(?i:{_NOISE}|{_MAYBE_SESSION})")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_RANDOM_VALUE = re.compile(r"=(?:[0-9a-f-]{8,}|(?=\w{0,40}\d)\w{12,})(?![^&])", re.IGNORECASE)
# The whole of a parameter's value, of a bare query or of a path segment, if it could have been drawn at random.
_TOKEN = re.compile(
    r"([=?/])(?:(?<!/)(?:(?=[^&;\s]*[0-9])[\w%.:+~-]{8,}+|(?=[^&;\s]*[a-z][A-Z])[\w%-]{16,}+)=*(?![^&;\s])"
    r"|(?<=/)(?=[0-9A-Za-z-]{16})(?:(?=[A-Za-z]*+[0-9])[0-9A-Za-z]{16,}+|(?=[a-f-]*+[0-9])[0-9a-f-]{36})(?![^/?\s]))",
    re.ASCII,
)
# Frameworks give these names to the token that guards a form, and to nothing else.
_FORM_TOKEN = re.compile(
    r"([?&;](?:[\w-]{0,20}[cx]srf\w{0,20}|_token|authenticity_token|_wpnonce|sectok|form_key"
    r"|__requestverificationtoken)=)[^&;]+",
    re.IGNORECASE,
)
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid|sid)=[^/]*|/\(S\(\w+\)\)", re.IGNORECASE)
_PLAIN_PATH = re.compile(r"/?(?:(?!\.)(?:[\w.~+,=@-]++|%(?:20|[89A-F][0-9A-F]))++(?:/|\Z))*+", re.ASCII)
_PLAIN_QUERY = re.compile(
    rf"(?:(?!(?i:{_NOISE}))(?:[\w.~+,=:/@-]++|%(?:2[0-9A-CF]|3[A-F]|[89A-F][0-9A-F]))*+(?:&|\Z))*+", re.ASCII
)
_PLAIN_ORIGIN = re.compile(r"https?://(?:[a-z0-9-]{1,63}+\.)++[a-z]{1,63}+(?=/|\Z)")
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*|\[[0-9a-f:]+\])(?::[0-9]+)?")
_ESCAPE = re.compile(r"%([0-9a-fA-F]{2})")
_SAFE = "/%:@!$&'()*+,;=?[]"
_PADDING = "".join(map(chr, range(33)))  # what a browser strips from the ends of a link
_LINE_BREAKS = str.maketrans("", "", "\t\n\r")


def normalize(url: str) -> str | None:
    """Return the canonical form of an http(s) URL, or None for anything else.

    It is parsed as in a browser. Fragments, credentials, tracking parameters and the session ids
    of known frameworks go. The rest of the query keeps its order, which matters to some servers.

    >>> normalize("HTTP://Example.com:80/a/../b?z=1&utm_source=x&a=2#top")
    'http://example.com/b?z=1&a=2'
    """
    start, _, query = url.strip().partition("#")[0].partition("?")
    try:
        scheme, _, authority, path = ada_url.normalize_url(start).split("/", 3)
        path = _quote(_PATH_SESSION.sub("", f"/{path}"))
        query = _query(query.translate(_LINE_BREAKS))
    except ValueError:
        return None
    host = re.sub(r"\.+(?=:|$)", "", authority.rpartition("@")[2])
    if scheme not in ("http:", "https:") or not _HOST.fullmatch(host):
        return None
    result = f"{scheme}//{host}{path or '/'}{query}"
    return result if len(result) <= MAX_URL_LENGTH else None


def as_requested(base: str, href: str) -> str:
    """The URL that a browser would ask for, with all that `normalize` removes but a login. Raises ValueError."""
    return ada_url.replace_url(ada_url.join_url(base, href), username="", password="").partition("#")[0]


def session_parameter(url: str) -> str | None:
    """The parameter that looks like a session id, as `name=value`."""
    found = _SESSION_PARAMETER.search(url) if "?" in url else None
    return found[0] if found else None


def without_session(url: str) -> str:
    """A canonical URL without the parameters that look like session ids.

    >>> without_session("http://a.example/topic?sid=0a1b2c3d4e5f&t=7")
    'http://a.example/topic?t=7'
    """
    path, _, query = url.partition("?")
    if not query:
        return path
    rest, count = _SESSION_PARAMETER.subn("", query)
    return path + _query(rest) if count else url


def addresses_of(host: str) -> list[str]:
    """Resolve a host, to nothing if that fails now. Whoever connects later checks again."""
    if is_address(host):
        return [host]
    with suppress(OSError, UnicodeError):
        return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None)]
    return []


def is_public(address: str) -> bool:
    """
    >>> [is_public(a) for a in ("93.184.216.34", "169.254.1.1", "::ffff:10.0.0.1", "100.64.0.1")]
    [True, False, False, False]
    """
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        if ip.is_site_local:
            return False
        ip = ip.ipv4_mapped or ip.sixtofour or inner or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def from_user(text: str) -> str | None:
    """Like `normalize`, but a bare domain is accepted, as in a browser's address bar."""
    text = text.strip()
    if "://" in text:
        return None if credentials.has_misread_login(text) else normalize(text)
    url = normalize(f"https://{text}") if not re.search(r"[\s@]|^[/.]", text) else None
    if url is None:
        return None
    host = hostname(url)
    if host == "localhost" or (is_address(host) and (host in text or ":" in host)):  # "12" is no address
        return normalize(f"http://{text}")
    return url if re.search(r"\.(?:[a-z]{2,}|xn--[\w-]+)$", host) else None


def as_written(text: str) -> str | None:
    """A URL that names a saved page keeps its spelling, so that results join back to the input."""
    url = from_user(text)
    fits = url and text.startswith(origin(url)) and text.isprintable() and len(text) <= MAX_URL_LENGTH
    return text if fits and text[len(origin(url or "")) :][:1] in ("", "/") else url


def other_spelling(url: str) -> str | None:
    """The canonical form, if the URL is not in it already."""
    canonical = resolver("")(url)
    return None if canonical == url else canonical


def sorted_query(url: str) -> str | None:
    """What every order of a URL's parameters shares; None if it has fewer than two.

    >>> sorted_query("http://a.example/?z=1&a=2"), sorted_query("http://a.example/?z=1")
    ('http://a.example/?a=2&z=1', None)
    """
    path, _, query = url.partition("?")
    if "&" not in query:
        return None
    return f"{path}?{'&'.join(sorted(query.split('&'), key=lambda pair: pair.partition('=')[0]))}"


def resolver(base: str, encoding: str = "utf-8") -> Callable[[str], str | None]:
    """Return a function from an `href` to a canonical URL, for a page in this `encoding`.

    Plain links skip the URL parser. Queries do too: it has only UTF-8, and would respell stored URLs.

    >>> resolver("http://a.example/a//b/", "cp1251")("c?q=чай")
    'http://a.example/a//b/c?q=%F7%E0%E9'
    """
    canonical = normalize(base)
    root = origin(canonical) if canonical else ""
    folder = canonical.partition("?")[0].rpartition("/")[0] + "/" if canonical else ""

    def resolve(href: str) -> str | None:
        href = href.strip(_PADDING).partition("#")[0]
        if not href:
            return canonical
        if len(href) > MAX_URL_LENGTH or href.startswith(("mailto:", "tel:", "javascript:")):
            return None
        if "?" in href:
            path, _, query = href.partition("?")
            page = (resolve(path.replace(" ", "%20")) or "").partition("?")[0]
            url = page + _query(_encoded(query, encoding))
            return url if page and len(url) <= MAX_URL_LENGTH else None
        if len(href) + len(folder) <= MAX_URL_LENGTH:
            if absolute := _PLAIN_ORIGIN.match(href):
                if _PLAIN_PATH.fullmatch(href, absolute.end()):
                    return f"{href}/" if absolute.end() == len(href) else href
            elif root:
                start, rest = root if href[0] == "/" else folder, href
                while rest.startswith("../") and len(start) > len(root) + 1:
                    start, rest = start[: start.rindex("/", 0, -1) + 1], rest[3:]
                if _PLAIN_PATH.fullmatch(rest) and (rest is href or rest[:1] != "/"):
                    return start + rest
        try:
            return normalize(ada_url.join_url(canonical, href) if canonical else href)
        except ValueError:
            return None

    return resolve


def without_tokens(href: str) -> str:
    """A link without the parts that may differ on every visit.

    >>> without_tokens("/a?ref=9f3c01be&page=2")
    '/a?ref&page=2'
    """
    if "=" not in href:
        return href
    return _RANDOM_VALUE.sub("", "".join(_EITHER_PARAMETER.split(f"?{href[:MAX_URL_LENGTH]}"))[1:])


def origin(url: str) -> str:
    """Scheme, host and port of a canonical URL."""
    return "/".join(url.split("/", 3)[:3])


def host_of(url: str, site: str) -> str:
    """Return the host, with any port. A file has none, and goes by its `site`.

    >>> host_of("https://Docs.example.org/a", "example.org"), host_of("file:///notes/a.html", "notes")
    ('docs.example.org', 'notes')
    """
    return origin(url).partition("://")[2].lower() if is_web(url) else site


def hostname(url: str) -> str:
    return urlsplit(url).hostname or ""


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def is_entry(url: str) -> bool:
    """Whether this is where a visitor enters a site."""
    path = url[len(origin(url)) :].lower()
    return bool(re.fullmatch(r"/?(?:[a-z]{2}/)?(?:(?:index|default|home)\.\w{3,4})?", path))


def is_sign_in(url: str) -> bool:
    """Whether its host or path has a word for signing in.

    >>> is_sign_in("https://a.example/users/sign_in?to=/"), is_sign_in("https://a.example/lesson?login")
    (True, False)
    """
    words = r"log-?[io]n|sign[-_]?in|sso|o?auth|anmeld(?:en|ung)|connexion"
    return bool(re.search(rf"(?<![a-z])(?:{words})(?![a-z])", url.partition("?")[0], re.IGNORECASE))


def place_key(url: str) -> str:
    """Return a URL's host and path in the form in which links to one page are alike, however they are spelled.

    >>> {place_key(url) for url in ("https://www.a.example/b/", "http://a.example/b/index.html", "http://a.example/b.htm")}
    {'a.example/b'}
    """
    rest = url.partition("://")[2].removeprefix("www.").removesuffix(".html").removesuffix(".htm")
    return rest.removesuffix("/index").removesuffix("/")


def site_of(url: str) -> str:
    """The registrable domain, or host and port for an address or `localhost`.

    >>> site_of("https://news.example.co.uk/a"), site_of("http://127.0.0.1:8000/")
    ('example.co.uk', '127.0.0.1:8000')
    """
    return _site_of_origin(origin(url))


def has_public_suffix(url: str) -> bool:
    return bool(_suffixes()(hostname(url)).top_domain_under_public_suffix)


def pattern(url: str) -> str:
    """The URL with its variable parts blanked, which pages of one kind share.

    >>> pattern("https://example.com/details/42?page=2")
    '/details/N?page'
    """
    path, _, query = url[len(origin(url)) :].partition("?")
    path = re.sub(r"\d+", "N", re.sub(r"[^/]*(?:-[^/-]+){3,}|[0-9a-f]{16,}", "*", path[:300]))
    keys = sorted({pair.partition("=")[0] for pair in query.split("&") if pair})
    return f"{path}?{'&'.join(keys)}" if keys else path


@lru_cache(maxsize=4096)
def _site_of_origin(start: str) -> str:
    host = hostname(start)
    if host == "localhost" or is_address(host):
        return start.partition("://")[2]
    return _suffixes()(host).top_domain_under_public_suffix or ".".join(host.split(".")[-2:])


@cache
def _suffixes() -> Any:
    import tldextract

    return tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def _encoded(query: str, encoding: str) -> str:
    """As the WHATWG URL standard has it: a character that the encoding lacks is sent as `&#N;`."""

    def escaped(char: re.Match[str]) -> str:
        return quote(char[0], "", encoding, "xmlcharrefreplace")

    if query.isascii() and query.isprintable():
        return query
    encoding = "utf-8" if encoding.startswith("utf") else encoding
    return re.sub(r"[^\x00-\x7f]", escaped, query.translate(_LINE_BREAKS))


def _query(text: str) -> str:
    if not _PLAIN_QUERY.fullmatch(text):
        text = _quote(_NOISE_PARAMETER.sub("", text))
    query = "&".join(filter(None, dict.fromkeys(text.split("&"))))
    return f"?{query}" if query else ""


def _quote(text: str) -> str:
    def tidy(escape: re.Match[str]) -> str:
        char = chr(int(escape[1], 16))
        return char if char.isascii() and (char.isalnum() or char in "-._~") else escape[0].upper()

    text = quote(text, _SAFE)
    return _ESCAPE.sub(tidy, re.sub(r"%(?![0-9a-fA-F]{2})", "%25", text)) if "%" in text else text


def token_form(url: str) -> str | None:
    """Return what a URL shares with those that differ from it only in random values; None if it has no such value.

    >>> token_form("http://a.example/cart?add=tea&_t=1712345678"), token_form("http://a.example/tea-for-2?p=2")
    ('http://a.example/cart?add=tea&_t=*', None)
    """
    start = len(origin(url))
    form, count = _FORM_TOKEN.subn(r"\1*", url[start:]) if "=" in url else ("", 0)
    if not count:
        form, count = _TOKEN.subn(r"\1*", url[start:])
    return url[:start] + form if count else None


def without_random_values(text: str) -> str:
    """Blank out, in URLs that are separated by spaces, every value that may be a token."""
    return _TOKEN.sub(r"\1*", text)


def has_form_token(url: str) -> bool:
    return bool(_FORM_TOKEN.search(url))


class Place(NamedTuple):
    """A host with those below it, on one port or on any."""

    host: str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Place:
        """Read a site, a host or any URL on it. Raises ValueError.

        >>> Place.parse("https://WWW.Example.com/shop"), Place.parse("*.example.com:8443")
        (Place(host='www.example.com', port=None), Place(host='example.com', port=8443))
        """
        text = text.strip().lstrip("*.")
        if (url := from_user(text) or (None if "://" in text else normalize(f"https://{text}"))) is None:
            raise ValueError("expected a site, a host or a URL")
        return cls(hostname(url), urlsplit(url).port)

    def holds(self, url: str) -> bool:
        """Return True if the URL is here. A host that starts with "www." also stands for the bare domain."""
        host = hostname(url)
        is_here = host in (self.host, self.host.removeprefix("www.")) or (
            host.endswith(f".{self.host}") and self.is_on(site_of(url))
        )
        return is_here and self.port in (None, urlsplit(url).port or (443 if url.startswith("https") else 80))

    def is_on(self, site: str) -> bool:
        own = site_of(f"http://{self}/")
        return site == own or (self.port is None and site.rpartition(":")[0] == own)

    def __str__(self) -> str:
        return (f"[{self.host}]" if ":" in self.host else self.host) + (f":{self.port}" if self.port else "")
