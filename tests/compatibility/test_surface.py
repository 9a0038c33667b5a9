import json

import pytest

from tests.compatibility import surface
from tests.compatibility.release import FORMAT1, FORMAT2


@pytest.mark.parametrize("release", [FORMAT1, FORMAT2], ids=["format1", "format2"])
def test_every_released_flag_json_key_view_column_route_and_signature_is_still_there(db, release):
    released = json.loads((release.files / "surface.json").read_text())
    now = surface.describe(release.copy_database(db.path))
    assert all(len(lines) > 90 for lines in released.values())
    assert {part: sorted(set(lines) - set(now[part])) for part, lines in released.items()} == {
        part: [] for part in released
    }
