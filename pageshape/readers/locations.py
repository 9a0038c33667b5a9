"""Files wherever they lie: at a path, at an http(s) URL, or under another scheme that fsspec knows."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

from pageshape.core import credentials, urls
from pageshape.errors import PageshapeError, UnreadableError
from pageshape.readers import http_files
from pageshape.readers.http_files import Stat

_BLOCK_BYTES = 1 << 20


def is_remote(name: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+]+://", name, re.IGNORECASE))


def stat(name: str) -> Stat:
    """This and the functions below raise `UnreadableError`."""
    with _explained():
        if urls.is_web(name.lower()):
            return http_files.stat(name)
        if is_remote(name):
            system = _file_system(name)
            return Stat(system.size(name) or 0, str(system.ukey(name)))
        return Stat((found := os.stat(name)).st_size, str(found.st_mtime_ns))


@contextmanager
def opened(name: str, size: int) -> Iterator[IO[bytes]]:
    """Open a file of this size, to read parts of it."""
    opening: AbstractContextManager[IO[bytes]]
    with _explained():
        if urls.is_web(name.lower()):
            opening = http_files.opened(name, size)
        elif is_remote(name):
            opening = _file_system(name).open(name, block_size=_BLOCK_BYTES, cache_type="blockcache")
        else:
            opening = open(name, "rb")  # noqa: SIM115 - closed just below
        with opening as file:
            yield file


@contextmanager
def downloaded(name: str) -> Iterator[Path]:
    """Yield a path as it is, or a temporary copy of what is at a URL."""
    if not is_remote(name):
        yield Path(name)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "download")
        with _explained():
            if urls.is_web(name.lower()):
                with path.open("wb") as file:
                    http_files.download(name, file)
            else:
                _file_system(name).get_file(name, str(path))
        yield path


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (PageshapeError, UnreadableError):
        raise
    except FileNotFoundError:
        raise UnreadableError("not found") from None
    except Exception as error:  # each of fsspec's file systems has errors of its own
        raise UnreadableError(f"{type(error).__name__}: {error}"[:200]) from None


def _file_system(url: str) -> Any:
    try:
        import fsspec

        return fsspec.core.url_to_fs(url)[0]
    except (ImportError, ValueError) as error:
        raise PageshapeError(
            f"reading {credentials.public_name(url)} needs fsspec, and its package for that scheme ({error})"
        ) from None
