"""Web archives: WARC, ARC and WACZ."""

from __future__ import annotations

import json
import logging
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from pageshape.core import codings, urls
from pageshape.core.items import Original, PageItem, PageState, missing, unread
from pageshape.core.limits import MAX_RESOURCE_BYTES
from pageshape.core.messages import Message, Resource, archived_item, asks_for_page, is_resource
from pageshape.core.times import parse_time
from pageshape.errors import InputError
from pageshape.features.decoding import is_archived_page_type
from pageshape.readers.reader import CollectionReader
from pageshape.readers.warc_records import Damage, Record, Wanted, read_records, with_requests

log = logging.getLogger("pageshape")

# In a crawl's own WARC, this field says whether the crawl took the record as a page's.
ROLE, PAGE, OTHER = "Pageshape-Role", "page", "other"
_MAX_NESTING = 3
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_LISTS = re.compile(r"pages/[^/]+\.jsonl")


def _is_archive(path: Path, start: bytes) -> bool:
    if start.startswith(b"PK\x03\x04"):
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as package:
            return any(READER.has_name(Path(name)) for name in package.namelist())
    return start.startswith((b"WARC/", b"filedesc://"))


def read_archive(path: Path) -> Iterator[PageItem]:
    has_pages = is_damaged = False
    try:
        with path.open("rb") as file:
            for item in read_stream(file, str(path)):
                is_damaged |= item.state is PageState.MISSING and item.url == str(path)
                has_pages |= item.state is not PageState.MISSING and not item.only_if_known
                yield item
    except OSError as error:
        raise InputError(path, (error.strerror or "cannot be read").lower()) from None
    if not has_pages:
        yield without_pages(str(path), is_damaged)


def without_pages(name: str, is_damaged: bool) -> PageItem:
    """Return the item that names an archive which gave no page."""
    return (
        unread(name, "no page in it could be read")
        if is_damaged
        else missing(name, "no HTML pages in this archive")
    )


def read_stream(stream: IO[bytes], name: str) -> Iterator[PageItem]:
    """Yield every whole record of a page. Each damaged place gives a `missing` item that says so."""
    count = 0
    for record, request in with_requests(_until_failure(_records(stream, _has_page, _MAX_NESTING, name))):
        if isinstance(record, str):
            yield unread(name, record)
        elif isinstance(record, Damage):
            yield missing(name, f"truncated or damaged after {count} whole pages ({record.reason})")
        elif _is_navigation(record, request) and (item := _item(record, request, name)):
            count += 1
            yield item


def _until_failure(records: Iterator[Record | Damage | str]) -> Iterator[Record | Damage | str]:
    try:
        yield from records
    except _DAMAGE as error:
        yield f"truncated or damaged ({error})"


def _records(
    stream: IO[bytes], wanted: Wanted, nesting: int, name: str = ""
) -> Iterator[Record | Damage | str]:
    """Yield the records of an archive, or of all those in a package. Text says why a part of it is not read.

    With the `name` of the file, it is being read for its pages, so a WACZ gives only those that it lists.
    """
    is_zip = stream.read(4) == b"PK\x03\x04"
    stream.seek(0)
    if not is_zip:
        yield from read_records(stream, wanted)
    elif not nesting:
        yield f"packages are nested more than {_MAX_NESTING} deep"
    else:
        with zipfile.ZipFile(stream) as package:
            if name and (listed := listed_urls(package)):
                yield from _listed_records(package, listed, nesting, name)
            else:
                yield from _members(package, wanted, nesting, name)


def _members(
    package: zipfile.ZipFile, wanted: Wanted, nesting: int, name: str = ""
) -> Iterator[Record | Damage | str]:
    for inner in filter(lambda inner: READER.has_name(Path(inner)), package.namelist()):
        with package.open(inner) as member, tempfile.TemporaryFile() as copy:
            if inner.lower().endswith(".wacz"):  # it is read by seeking, which is slow in a member
                shutil.copyfileobj(member, copy)
                copy.seek(0)
                yield from _records(copy, wanted, nesting - 1, name)
            else:
                yield from _records(member, wanted, nesting - 1, name)


def _listed_records(
    package: zipfile.ZipFile, listed: set[str], nesting: int, name: str
) -> Iterator[Record | Damage | str]:
    redirects: dict[str, set[str]] = {}
    for record in _until_failure(_members(package, lambda record: False, nesting)):
        if isinstance(record, Record) and record.http and (url := _url_of(record)):
            location = Message(_status(record.http), record.http.headers, b"").location
            if location and (target := urls.resolver(url)(location)):
                redirects.setdefault(url, set()).add(target)
    wanted, others = with_redirects(listed, redirects), set()
    for record in _members(package, _has_page, nesting, name):
        if not isinstance(record, Record) or _url_of(record) in wanted:
            yield record
        elif record.body and _status(record.http) == 200:
            others.add(_url_of(record))
    if others := others - {None}:
        log.warning(
            "%s holds HTML at %d URLs that are not in its list of pages, such as frames."
            " To store those too, unzip it and ingest its WARC files",
            *(name, len(others)),
        )


def _is_navigation(record: Record, request: Record | None) -> bool:
    """Return False for the answer to a POST or a HEAD, or to what a page's scripts and frames asked for."""
    if record.headers.get_header("WARC-Resource-Type", "document") != "document":  # as Browsertrix notes it
        return False
    return not (request and request.http) or asks_for_page(request.http.protocol, request.http.headers)


def _resources(path: Path) -> Iterator[Resource]:
    """Damage was reported when the pages were read. What it hides is simply not there."""
    with suppress(*_DAMAGE), path.open("rb") as file:
        for record in _records(file, _has_resource, _MAX_NESTING):
            if isinstance(record, Record) and _is_resource(record.kind, record.headers, record.http):
                with suppress(ValueError):
                    yield _resource(record)


def _status(http: Any) -> int:
    code = http.get_statuscode() if http else "200"
    return int(code) if code.isdecimal() else 0


def _is_resource(kind: str, headers: Any, http: Any) -> bool:
    url = (headers.get_header("WARC-Target-URI") or "").strip("<>")
    is_kept = kind in ("response", "resource", "revisit")
    return is_kept and is_resource(url, _status(http), _content_type(headers, http))


def _has_resource(record: Any) -> bool:
    return _is_resource(record.rec_type, record.rec_headers, record.http_headers)


def _resource(record: Record) -> Resource:
    """Raises ValueError if it is of no use."""
    field, http = record.headers.get_header, record.http
    headers = http.headers if http else [("Content-Type", _content_type(record.headers, http))]
    sent = Message(_status(http), headers, record.body)
    body, _ = codings.decompress(sent.body, sent.header("Content-Encoding"), MAX_RESOURCE_BYTES)
    if (url := _url(field("WARC-Target-URI"))) is None or sent.status == 304:
        raise ValueError("no resource")
    at, digest = parse_time(field("WARC-Date") or ""), field("WARC-Payload-Digest") or ""
    repeats = _original(record) if record.kind == "revisit" and not sent.location else None
    return Resource(url, at, replace(sent, body=body), digest, repeats)


def _original(record: Record) -> Original:
    field = record.headers.get_header
    date = field("WARC-Refers-To-Date")
    return Original(_url(field("WARC-Refers-To-Target-URI")) or "", parse_time(date) if date else None)


def _content_type(headers: Any, http: Any) -> str:
    return str((http or headers).get_header("Content-Type") or "")


def _has_page(record: Any) -> bool:
    content_type = _content_type(record.rec_headers, record.http_headers)
    is_html = is_archived_page_type(content_type)
    return record.rec_headers.get_header(ROLE) == PAGE or (
        is_html and record.rec_type in ("response", "resource")
    )


def _item(record: Record, request: Record | None, name: str) -> PageItem | None:
    field, http = record.headers.get_header, record.http
    url = _url_of(record)
    is_own, code = field(ROLE) == PAGE, http.get_statuscode() if http else "200"
    if (
        url is None
        or url.endswith("/robots.txt")
        or field(ROLE) == OTHER
        or not code.isdecimal()
        or int(code) < 200
    ):
        return None
    if not is_own and record.kind not in ("response", "resource", "revisit"):
        return None
    status, content_type = int(code), _content_type(record.headers, http)
    is_repeat = status == 304 or (record.kind == "revisit" and 200 <= status < 300)
    if is_repeat and not http:
        content_type = ""
    is_html = is_archived_page_type(content_type)
    if not is_own and not is_html and 200 <= status < 300:
        return None
    where = f"{name} ({url})"
    try:
        item = PageItem(
            url,
            where,
            fetched_at=parse_time(field("WARC-Date") or ""),
            copy_id=name,
            payload_digest="" if status == 304 else field("WARC-Payload-Digest") or "",
            only_if_known=not is_own and not (is_html and (content_type or not is_repeat)),
            truncated=bool(field("WARC-Truncated")),
        )
        if record.kind == "metadata":
            return _outcome(item, record.body)
        if is_repeat:
            # A crawl of ours took its 304 for the page's latest, whatever ETag that came with.
            etag = "" if is_own or not http else _confirmed_etag(http, request)
            return replace(
                item,
                state=PageState.NOT_MODIFIED,
                status=status if http else None,
                repeats=_original(record),
                etag=etag,
            )
    except ValueError as error:
        return missing(where, str(error))
    if field("WARC-Segment-Number") and not field("WARC-Segment-Total-Length"):
        return missing(where, "the record is split into segments, which are not joined")
    headers = http.headers if http else [("Content-Type", content_type)]
    return archived_item(item, Message(status, headers, record.body))


def _confirmed_etag(http: Any, request: Record | None) -> str:
    asked = request.http.get_header("If-None-Match", "") if request and request.http else ""
    return str(http.get_header("ETag") or ("" if "," in asked else asked))


def _url_of(record: Record) -> str | None:
    return _url(record.headers.get_header("WARC-Target-URI"))


def _url(field: str | None) -> str | None:
    return urls.normalize((field or "").strip("<>"))


def _outcome(item: PageItem, body: bytes) -> PageItem:
    """What a crawl concluded where no response says it. Raises ValueError."""
    match json.loads(body):
        case {
            "state": str(state),
            "detail": str(detail),
            "status": int() | None as status,
            "redirect": str(to),
        }:
            if state not in (PageState.OK, PageState.PENDING):
                return replace(item, status=status, redirect=_url(to) or "").failed(PageState(state), detail)
    raise ValueError("a metadata record of a crawl cannot be read")


READER = CollectionReader(
    extensions=r"w?arc(?:\.w[ae]t)?(?:\.gz)?|wacz",
    recognises=_is_archive,
    read=read_archive,
    resources=_resources,
)


def listed_urls(package: zipfile.ZipFile) -> set[str]:
    """Return the URLs in the package's lists of pages. A plain ZIP file has none."""
    found = set()
    for name in filter(_LISTS.fullmatch, package.namelist()):
        with package.open(name) as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError, AttributeError):  # the first is a header
                    found.add(urls.normalize(json.loads(line)["url"]) or "")
    return found - {""}


def with_redirects(listed: set[str], redirects: Mapping[str, set[str]]) -> set[str]:
    """Add where the listed URLs redirect to, since a page may be listed under the URL that was first asked for."""
    found, new = set(listed), listed
    while new := {target for url in new for target in redirects.get(url, ())} - found:
        found |= new
    return found
