"""The resources of saved pages: in their archive, in their own file, or in their folder. Never on the web."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pageshape.core import urls
from pageshape.core.items import SavedIn
from pageshape.core.limits import MAX_RESOURCE_BYTES
from pageshape.core.messages import Message, Resource
from pageshape.core.times import DAY, from_iso
from pageshape.errors import InputError
from pageshape.readers.files import reader_of
from pageshape.readers.reader import CollectionReader
from pageshape.screenshots.gathering import Found, Supply
from pageshape.store import sources
from pageshape.store.connection import Store
from pageshape.store.pages import StoredPage
from pageshape.store.resources import Scratch

# A page that has no address on the web is drawn at this one, which exists nowhere.
SAVED_ORIGIN = "http://saved.invalid"
_LOCAL_SCHEME = re.compile(r"""(?:^|(?<=["'(=]))(?:cid:|file:/*)""", re.IGNORECASE)
_SAVED_BY_BROWSER = re.compile(r"<!--\s*saved from url=")
_MAX_STYLESHEETS = 500
_NEIGHBOURS = 50  # archives

Read = Callable[[Path], Iterable[Resource]]


class SavedResources:
    """For one run."""

    def __init__(self, store: Store) -> None:
        self._store, self._scratch = store, Scratch()

    def supply(self, page: StoredPage, html: str) -> Supply:
        assert page.source
        source = page.source
        saved = sources.get(self._store, source)
        if not os.path.isfile(saved.path):
            return _Bundle(page.url, [], f"there is no file at {saved.path} any more")
        reader = reader_of(saved.path)
        if isinstance(reader, CollectionReader):
            paths = [saved.path, *sources.beside(self._store, source, _NEIGHBOURS)]
            return _Archived(page, partial(self._archives, paths), self._scratch)
        if reader.resources:
            return _Bundle(page.url, _read(reader.resources, saved.path), "not in the saved file")
        return _Folder(page.url, saved, is_browsers=bool(_SAVED_BY_BROWSER.search(html, 0, 2000)))

    def close(self) -> None:
        self._scratch.close()

    def _archives(self, paths: list[Path], may_open_others: bool) -> Iterator[Path]:
        """Its own, and then those beside it, as one crawl may fill several. Each is read when it is first needed."""
        for path in paths:
            if path not in self._scratch and (may_open_others or path is paths[0]):
                reader = reader_of(path)
                read = reader.resources if isinstance(reader, CollectionReader) else None
                self._scratch.add(path, _read(read, path) if read else ())
            if path in self._scratch:
                yield path


def _read(read: Read, path: Path) -> Iterator[Resource]:
    """What cannot be read is missing, and the drawing says so."""
    with suppress(OSError, ValueError, InputError):
        yield from read(path)


class _Saved:
    max_stylesheets = _MAX_STYLESHEETS

    def adapt(self, text: str) -> str:
        return text


class _Archived(_Saved):
    def __init__(
        self, page: StoredPage, archives: Callable[[bool], Iterator[Path]], scratch: Scratch
    ) -> None:
        self.url = urls.normalize(page.url) or f"{SAVED_ORIGIN}/"
        self._at, self._archives, self._scratch = from_iso(page.fetched_at), archives, scratch

    def get(self, url: str, is_image: bool, is_needed: bool) -> Found:
        """Other archives are opened only for a stylesheet, and a much later copy of theirs is not this page's."""
        for place, archive in enumerate(self._archives(is_needed)):
            found = self._scratch.find(archive, url, self._at)
            if found and (not place or found.fetched_at < self._at + DAY):
                return self._original(found, is_needed) if found.repeats else found.message
        return "not in the archive"

    def _original(self, revisit: Resource, is_needed: bool) -> Found:
        found = (self._scratch.find_original(archive, revisit) for archive in self._archives(is_needed))
        return next((one.message for one in found if one), "the archive has only a revisit of it")


class _Bundle(_Saved):
    """One file that holds the page, which comes first, and its resources."""

    def __init__(self, url: str, held: Iterable[Resource], problem: str) -> None:
        self._held = {urls.normalize(self.adapt(one.url)): one.message for one in held}
        self._problem = problem
        self.url = next(iter(self._held), None) or urls.normalize(url) or f"{SAVED_ORIGIN}/"

    def adapt(self, text: str) -> str:
        return _LOCAL_SCHEME.sub(f"{SAVED_ORIGIN}/", text)

    def get(self, url: str, is_image: bool, is_needed: bool) -> Found:
        return self._held.get(url, self._problem)


class _Folder(_Saved):
    """The page is drawn as if its folder were a site's root, so that no relative address leads out of it."""

    def __init__(self, url: str, saved: SavedIn, is_browsers: bool) -> None:
        self._root = saved.path.parent if is_browsers else saved.folder
        self._host = urlsplit(url).netloc if urls.is_web(url) else ""
        # A browser puts all that belongs to the page in a folder that is named after it.
        self._own_folder = re.compile(re.escape(saved.path.stem) + r"[_.-]\w+") if is_browsers else None
        self.url = f"{SAVED_ORIGIN}/{quote(os.fsencode(saved.path.relative_to(self._root).as_posix()))}"

    def get(self, url: str, is_image: bool, is_needed: bool) -> Found:
        for path in self._candidates(url):
            with suppress(OSError, ValueError):
                if self._is_inside(path) and path.is_file():
                    with path.open("rb") as file:
                        return Message(200, [], file.read(MAX_RESOURCE_BYTES + 1))
        return "not in the page's folder" + ("" if self._own_folder else "; ingest one that holds both")

    def _candidates(self, url: str) -> Iterator[Path]:
        """`wget` names a folder after each host, and keeps a query in a file's name."""
        parts = urlsplit(url)
        is_local = url.startswith(f"{SAVED_ORIGIN}/")
        is_own = parts.netloc.removeprefix("www.") == self._host.removeprefix("www.")
        folders = (
            ["", self._host, parts.netloc] if is_own else ["", self._host] if is_local else [parts.netloc]
        )
        name = unquote(parts.path, errors="surrogateescape").lstrip("/")
        for folder in dict.fromkeys(folders):
            if parts.query:
                yield self._root / folder / f"{name}?{unquote(parts.query)}"
            yield self._root / folder / name

    def _is_inside(self, path: Path) -> bool:
        """Also after symbolic links. Hidden files are no page's. Raises ValueError if it is outside."""
        names = Path(os.path.realpath(path)).relative_to(os.path.realpath(self._root)).parts
        is_own = not self._own_folder or (len(names) > 1 and bool(self._own_folder.fullmatch(names[0])))
        return is_own and not any(name.startswith(".") for name in names)
