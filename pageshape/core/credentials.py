"""Passwords, signatures and secret headers: splitting them off where they enter, and keeping them out of messages."""

from __future__ import annotations

import base64
import logging
import re
from urllib.parse import unquote

import ada_url

_HIDDEN = "***"
_NOT_A_PORT = r"(?![0-9]*(?:[/?#\s]|$))"
# As in http://ann:2024#x@example.com, which is a valid URL of the host "ann".
_LOGIN_LIKE_A_PORT = r"(?<=://)(?!localhost:)[\w%+-]{1,200}:[0-9]*[/?#]\S{0,500}(?<![/=])@(?=[\w\[])"
_LOGIN = re.compile(
    # A password with a bare "/" or "#" in it makes the URL invalid, and is a password all the same.
    # As a path, a URL has lost one of its slashes.
    rf"(?:(?<=://)|(?<=\w:/))[^\s/:@\[]{{0,200}}:{_NOT_A_PORT}\S{{1,500}}@"
    r"|(?<=://)[^\s/?#]{1,1000}@"
    rf"|(?<=://)[^\s/:@\[]{{1,200}}:{_NOT_A_PORT}[^@\n]{{1,100}}@"  # it has a space
    rf"|{_LOGIN_LIKE_A_PORT}"
    # With no scheme, as in ann:secret@example.com.
    rf"|(?<![^\s'\"(,;])(?!mailto:)[\w.%+@-]{{1,200}}:(?!//){_NOT_A_PORT}\S{{1,500}}@(?=[\w\[])"
)
_SECRET_PARAMETER = re.compile(
    r"([?&;][\w.-]{0,40}(?:sig|signature|token|password|passwd|secret|credential|(?:api|access)[_-]?key(?:id)?)=)"
    r"[^&\s'\")]*[^&\s'\"):,]",
    re.IGNORECASE,
)
# Any other header may be a key, whatever it is called.
_PUBLIC_HEADER = re.compile(
    r"accept(?:-.+)?|sec-.+|user-agent|from|referer|origin|dnt|cache-control|pragma|upgrade-insecure-requests",
    re.IGNORECASE,
)


def hide(text: str) -> str:
    """Return a message with the passwords and signatures of its URLs blanked out.

    >>> hide("skipped ann:pa/ss@example.com and http://bob:x@a.example:81/a?page=2&X-Amz-Signature=3f: HTTP 403")
    'skipped ***@example.com and http://***@a.example:81/a?page=2&X-Amz-Signature=***: HTTP 403'
    >>> hide("https://a.example:8443/@ann")
    'https://a.example:8443/@ann'
    """
    text = _LOGIN.sub(f"{_HIDDEN}@", text) if "@" in text else text
    return _SECRET_PARAMETER.sub(rf"\1{_HIDDEN}", text) if "=" in text else text


def hide_in_record(record: logging.LogRecord) -> bool:
    """A logging filter, for what could not be parsed where it entered and so has to be quoted."""
    record.msg, record.args = hide(record.getMessage()), ()
    if isinstance(url := getattr(record, "url", None), str):
        record.url = hide(url)
    return True


def login_of(url: str) -> str:
    """Return the `name:password` in a URL, percent-encoded, or "" if it has none.

    >>> login_of("https://ann:p@ss@example.com/"), login_of("example.com")
    ('ann:p%40ss', '')
    """
    try:
        parts = ada_url.URL(url.strip()) if "@" in url else None
    except ValueError:
        return ""
    return f"{parts.username}:{parts.password}" if parts and (parts.username or parts.password) else ""


def has_misread_login(url: str) -> bool:
    """Return True if the URL's password has a bare "/", "?" or "#", so that its user name passes for the host.

    >>> has_misread_login("http://ann:12/x@example.com/"), has_misread_login("http://wiki:8080/@ann")
    (True, False)
    """
    return "@" in url and re.search(_LOGIN_LIKE_A_PORT, url) is not None


def with_login(url: str, login: str) -> str:
    return url.replace("://", f"://{login}@", 1) if login else url


def without_login(url: str) -> str:
    return _LOGIN.sub("", url, 1) if "://" in url else url


def basic_authorization(login: str) -> str:
    return f"Basic {base64.b64encode(unquote(login).encode()).decode()}"


def public_name(name: str) -> str:
    """Return the name under which an archive is shown and stored: a path, or a URL without its login and query.

    >>> public_name("https://bob:secret@data.example/a.warc.gz?Expires=1&Policy=x")
    'https://data.example/a.warc.gz'
    """
    if "://" not in name:
        return name
    return without_login(name.replace(" ", "%20")).partition("?")[0]


def is_secret_header(name: str) -> bool:
    return not _PUBLIC_HEADER.fullmatch(name)
