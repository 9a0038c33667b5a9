"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pageshape.errors import PageshapeError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to. If that goes well, the file takes the place of `path`."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            yield path
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(prefix=".pageshape-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise PageshapeError(f"cannot write {path}: {error.strerror}") from None
