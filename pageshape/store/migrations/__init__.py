"""The steps from each released format to the next. `schema.migrate` runs them."""

from pageshape.store.migrations import format2, format3

TO_FORMAT = {2: format2.migrations, 3: format3.migrations}
