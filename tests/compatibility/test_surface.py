import json

from tests.compatibility import release, surface


def test_every_released_flag_json_key_view_column_route_and_signature_is_still_there(db):
    released = json.loads((release.FILES / "surface.json").read_text())
    now = surface.describe(release.copy_database(db.path))
    assert all(len(lines) > 90 for lines in released.values())
    assert {part: sorted(set(lines) - set(now[part])) for part, lines in released.items()} == {
        part: [] for part in released
    }
