"""Making Twisted read response headers as leniently as a browser. Scrapy has no settings for this."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from twisted.web._newclient import HTTPClientParser, HTTPParser
from twisted.web.http_headers import InvalidHeaderName

from pageshape.core.limits import MAX_HEADER_BYTES


def read_headers_as_browsers_do() -> None:
    """Allow long lines, and pass over a header with an invalid name. It changes Twisted for the whole process."""

    def header_received(parser: Any, name: bytes, value: bytes) -> None:
        with suppress(InvalidHeaderName):
            HTTPParser.headerReceived(parser, name.strip(), value)

    parser_class: Any = HTTPClientParser
    parser_class.MAX_LENGTH, parser_class.headerReceived = MAX_HEADER_BYTES, header_received
