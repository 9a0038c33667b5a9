"""Documentation from Debian's packages, by the generator that wrote it."""

from __future__ import annotations

import random
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(__file__).resolve().parent.parent / ".cache" / "debian"

# These widen the starter's training.
TRAINING = {
    "Doxygen": ["libusb-1.0-doc", "libtinyxml-doc"],
    "Javadoc": ["libcommons-io-java-doc"],
    "DocBook": ["debian-faq", "debian-reference-de", "aptitude-doc-en", "aptitude-doc-fr", "libpam-doc"],
    "DocBook DSSSL": ["privoxy"],
    "Texinfo": ["libffi-dev", "libfftw3-doc", "maxima-doc"],
    "texi2html": ["gettext-doc", "zsh-doc"],
    "LaTeX2HTML": ["gnuplot-doc"],
    "MkDocs": ["mkdocs-doc", "python-markdown-doc"],
    "Sphinx": ["python-flask-doc"],
    "GTK-Doc": ["libcairo2-doc", "libglib2.0-doc"],
    "GI-DocGen": ["libpango1.0-doc"],
    "AsciiDoc": ["git-doc", "ntpsec-doc"],
    "Apache XSLT": ["apache2-doc"],
    "Exim XSLT": ["exim4-doc-html"],
    "Node.js doctool": ["nodejs-doc"],
    "Postfix scripts": ["postfix-doc"],
}
# These are only ever measured on, never trained on.
HELD_OUT = ["python3.11-doc", "postgresql-doc-15", "sqlite3-doc"]


def folder(package: str) -> Path:
    """The package's files, downloaded and unpacked once. Nothing is installed."""
    target = CACHE / package
    if not target.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True)
            unpacked = Path(scratch, "files")
            subprocess.run(["dpkg", "-x", next(Path(scratch).glob("*.deb")), unpacked], check=True)
            unpacked.rename(target)
    return target


def pages(package: str, limit: int | None = None) -> list[Path]:
    """All of a package's HTML files, or the same sample of them every time."""
    files = sorted(
        path for path in folder(package).rglob("*.html") if path.is_file() and not path.is_symlink()
    )
    return files if limit is None else random.Random(0).sample(files, min(limit, len(files)))
