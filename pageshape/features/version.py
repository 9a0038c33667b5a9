"""The version of the features that this code extracts. A page stored with a lower one is outdated."""

from __future__ import annotations

from pageshape.features.blocks import BLOCKS
from pageshape.features.measures import MEASURES

# Set this to one above `VERSION` when a change outside the declarations alters what is extracted:
# in parsing, words, roles, the junk rules or template signatures.
_SHARED_STEPS = 2

VERSION = max(_SHARED_STEPS, *(one.version for one in BLOCKS), *(one.version for one in MEASURES.values()))
