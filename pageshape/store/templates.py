"""Each site's templates."""

from __future__ import annotations

from collections.abc import Collection

from pageshape import urls
from pageshape.records import Template
from pageshape.store.connection import IN_LIST, Store, as_list


def signatures(store: Store, site: str, key: bytes) -> dict[int, bytes]:
    sql = "SELECT id, signature FROM template WHERE site = ? AND key = ? ORDER BY id"
    return store.pairs(sql, [site, key])


def add(store: Store, site: str, key: bytes, signature: bytes) -> int:
    number = _last_id(store) + 1
    store.run("INSERT INTO template VALUES (?, ?, ?, ?)", [number, site, key, signature])
    return number


def drop_unused(store: Store, sites: Collection[str]) -> None:
    store.set_setting("last_template", _last_id(store))
    unused = "NOT EXISTS (SELECT 1 FROM page WHERE page.template = template.id)"
    store.run(f"DELETE FROM template WHERE site {IN_LIST} AND {unused}", [as_list(sites)])


def _last_id(store: Store) -> int:
    """Deleted templates count, so that an id never names another."""
    return int(max(store.value("SELECT max(id) FROM template") or 0, store.setting("last_template", 0)))


def of_site(store: Store, site: str | None) -> list[Template]:
    """By site, the largest first."""
    where = "template NOT NULL" + (" AND site = ?" if site else "")
    sql = f"""SELECT template, site, count(*) AS pages FROM page WHERE {where}
        GROUP BY template ORDER BY site, pages DESC, template"""
    found = []
    for template, name, count in store.rows(sql, [site] if site else []):
        step = 1 + count // 500
        rows = store.rows(
            """SELECT url, category FROM (SELECT url, category, row_number() OVER (ORDER BY id) AS n
            FROM page WHERE template = ?) WHERE (n - 1) % ? = 0""",
            [template, step],
        )
        categories = [row["category"] for row in rows]
        category = max(dict.fromkeys(categories), key=categories.count)
        example = rows[categories.index(category)]["url"]
        pattern = urls.common_pattern(row["url"] for row in rows)
        found.append(Template(template, name, count, category, pattern, example))
    return found


def exists(store: Store, template: int) -> bool:
    return bool(store.value("SELECT 1 FROM template WHERE id = ?", [template]))
