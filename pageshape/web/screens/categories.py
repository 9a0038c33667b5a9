"""The categories, one of them, and two side by side."""

from fastapi import APIRouter, Request, Response

from pageshape.web import changes, charts, pictures
from pageshape.web.rendering import respond
from pageshape.web.shared import shared

router = APIRouter(include_in_schema=False)
_TAGS_SHOWN, _WEIGHTS_SHOWN, _TRAITS_SHOWN = 14, 5, 12


@router.get("/categories")
def categories(request: Request) -> Response:
    with shared(request).reading() as db:
        return respond(request, "categories", categories=db.categories(), matrix=db.category_distances())


@router.get("/category")
def category(request: Request, name: str) -> Response:
    with shared(request).reading() as db:
        one = db.categories(name)[0]
        commonest = sorted(one.tags, key=lambda tag: -one.tags[tag]["mean"])[:_TAGS_SHOWN]
        heaviest = sorted(one.tags, key=lambda tag: -one.tags[tag]["weight"])[:_WEIGHTS_SHOWN]
        weights = db.browse.categories.weights_by_day(one.category, heaviest)
        hits = db.browse.categories.typical(one.category, 10)
        return respond(
            request, "category", category=one, hits=hits, names=sorted(db.browse.categories.names()),
            tags=[{"tag": tag, **one.tags[tag]} for tag in commonest],
            weights=charts.line_chart(weights) if weights else None,
            trend=next(view for view in changes.trend_views(db) if view.trend.category == one.category),
            pictures=pictures.of_pages(db, (hit.url for hit in hits)),
        )  # fmt: skip


@router.get("/compare")
def compare(request: Request, first: str, second: str) -> Response:
    with shared(request).reading() as db:
        sides = [db.categories(name)[0] for name in (first, second)]
        means = [{tag: values["mean"] for tag, values in side.tags.items()} for side in sides]
        counts = [db.browse.categories.mean_counts(side.category) for side in sides]
        hits = [db.browse.categories.typical(side.category, 3) for side in sides]
        others = [
            value
            for name, row in db.category_distances().items()
            for other, value in row.items()
            if other > name
        ]
        distance = db.browse.categories.distance(*sides)
        return respond(
            request, "compare", sides=sides, hits=hits, names=sorted(db.browse.categories.names()),
            distance=distance, nearer=sum(other < distance - 1e-3 for other in others), pairs=len(others),
            tags=_farthest_apart(means[0], means[1], _TAGS_SHOWN, 3.0),
            traits=_farthest_apart(counts[0], counts[1], _TRAITS_SHOWN, 1.0) if all(counts) else [],
            pictures=pictures.of_pages(db, (hit.url for side in hits for hit in side)),
        )  # fmt: skip


def _farthest_apart(
    first: dict[str, float], second: dict[str, float], count: int, floor: float
) -> list[tuple[str, float, float]]:
    """By their difference over their sum. `floor` is added to that, so that tiny amounts do not lead."""
    rows = [(name, first.get(name, 0), second.get(name, 0)) for name in sorted({*first, *second})]
    return sorted(rows, key=lambda row: -abs(row[1] - row[2]) / (row[1] + row[2] + floor))[:count]
