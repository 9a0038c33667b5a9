import pytest

from benchmarks.searching import LOOKS
from pageshape.search.parser import parse

pytestmark = pytest.mark.thorough


def read(query):
    def shown(atom):
        if atom.kind != "look":
            return "-" * atom.negated + atom.kind
        asked = atom.value
        amount = f" {asked.operator}{asked.number}" if asked.number else ""
        return f"{'-' * atom.negated}{asked.name}{amount} {asked.colour}".strip()

    return ", ".join(shown(atom) for clause in parse(query).clauses for atom in clause.atoms)


@pytest.mark.parametrize(
    ("query", "reading"),
    {
        "Dark Background": "dark",
        "a dark forum": "dark, category",
        "white text on black": "dark",
        "dark chocolate": "hint",
        "traffic light": "hint",
        "articles about dark mode": "category, text",
        "red or white wine": "hint, hint",
        "deep blue chess": "hint",
        '"orange"': "phrase",
        "about red": "text",
        "dark blue background": "background blue",
        "mostly gray": "colour grey",
        "black and white": "monochrome",
        "docs with the navigation down the left-hand side": "category, sidebar_left",
        "right sidebar, no hero image": "sidebar_right, -top_picture",
        "sidebars on both sides": "sidebar_both",
        "not single-column": "-columns =1",
        "3 columns": "columns =3",
        "at least two columns": "columns >=2",
        "2+ columns": "columns >=2",
        "a 4-column grid": "grid_columns =4",
        "three products per row": "grid_columns =3",
        "table with 3 columns": "table_columns =3",
        "table with more than 50 rows": "table_rows >50",
        "page with a big data table": "big_table",
        "long read article with big photo at the top": "category, top_picture",
        "minimalist page with lots of white space": "quality, airy",
        "very long scrolling page": "long_page",
        "sans-serif with a sticky header": "sans, fixed_header",
        "sidebar on the left or right": "sidebar_either",
        "sidebar but not on the left": "sidebar_not_left",
        "table of contents on the right": "sidebar_right",
        "bright colours": "colourful",
        "header that stays when you scroll, no scrolling": "fixed_header, short_page",
        "serif or monospace": "serif, mono",
    }.items(),
)
def test_a_look_is_read_from_its_phrase(query, reading):
    assert read(query) == reading


def test_undrawn_pages_are_counted_near_misses_and_only_a_good_guess_matches(filled):
    forums = filled.search("forum", limit=99).total
    for words in (
        "forum with a sidebar on the left",
        "forum with 7 columns",
        "forum, not sidebar on the right",
    ):
        found = filled.search(words, limit=99)
        assert (found.total, found.undrawn) == (0, forums) and "look --search" in found.notes[-1]
        assert all(hit.near for hit in found.pages) and "not drawn" in found.pages[0].why
    light = filled.search("light forum")
    assert (light.total, light.undrawn) == (forums, 0) and "guessed from the HTML" in light.pages[0].why


@pytest.mark.parametrize("negation", ["", "not "])
def test_every_look_can_be_asked_for(filled, negation):
    for words in LOOKS:
        assert filled.search(negation + words).reading, words
