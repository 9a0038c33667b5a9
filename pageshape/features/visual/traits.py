"""The look traits: columns of the `pages` view that only a drawing can fill in."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class LookTrait:
    """`is_frame`: it belongs to the design and not to the content, so a template's other pages inherit it."""

    name: str
    type: type
    meaning: str
    is_frame: bool = False


_DECLARED = (
    LookTrait("columns", int, "parts that run down the page side by side; a grid of cards is one", True),
    LookTrait("sidebar", str, "`left`, `right`, `both` or `none`: a narrow column beside the main one", True),
    LookTrait("fixed_header", bool, "a bar stays at the top while the page scrolls", True),
    LookTrait("font", str, "`serif`, `sans` or `mono`, for most of the text", True),
    LookTrait("dark", bool, "over half of the screenshot is dark, pictures aside", True),
    LookTrait("background", str, "its commonest colour, as `#rrggbb`", True),
    LookTrait("colours", str, "the names of up to five main colours, the commonest first", True),
    LookTrait("top_picture", bool, "a picture of a sixth of a screen or more begins high on the first"),
    LookTrait("grid_columns", int, "cards across, in the screenshot's largest grid; 0 if it has none"),
    LookTrait(
        "text_density", float, "share of the screenshot under lines of text: airy to 0.08, dense from 0.2"
    ),
    LookTrait("screens", float, "the page's length, in windows of 800 pixels"),
    LookTrait("picture_share", float, "share of the first screen that is pictures"),
    LookTrait("shown_pictures", int, "pictures that are shown, and are over 50 pixels each way"),
    LookTrait("gallery_pictures", int, "the most of those that stand in rows together, with little text"),
    LookTrait("table_rows", int, "rows of the largest table of data that is shown"),
    LookTrait("table_columns", int, "its columns"),
)
LOOK_TRAITS = {trait.name: trait for trait in _DECLARED}
# For search alone, and no columns of the view: how clearly a page has a trait, and its number of main hues.
UNLISTED = ("dark_strength", "columns_strength", "top_picture_strength", "grid_strength", "hues")
AIRY, DENSE = 0.08, 0.2
