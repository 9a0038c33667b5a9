"""The record that extraction yields, and its stored form."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from pageshape.features.arrays import Array, Ints, pack, unpack
from pageshape.features.signals import Bag
from pageshape.features.skeleton import Skeleton
from pageshape.features.text import Anchors, Terms

# Stored measures are positions in this list, so names are only ever appended.
MEASURES = tuple(
    """elements depth words links link_density headings paragraphs images videos tables data_tables
    layout_tables lists unordered_lists ordered_lists definition_lists nested_lists longest_list
    longest_ordered_list longest_unordered_list forms login_forms code_blocks sidebars pagination
    meta_tags inputs comment_words main_words main_share main_elements main_links main_link_density
    words_per_element words_per_link words_per_heading words_per_image mean_depth paragraph_words
    paragraph_share long_blocks long_block_share short_block_share longest_prose
    longest_prose_share prose_containers linked_headings linked_heading_share heading_words
    linked_images headline_links links_in_prose code_share list_share table_share bold_share
    main_images main_icons main_buttons main_inputs main_sections main_articles main_times
    main_code main_h1 main_h2 main_h3 cards gallery_images card_groups all_cards card_share posts
    groups largest_group_size largest_group_share largest_group_elements largest_group_words
    largest_group_image_share largest_group_link_share largest_group_heading_share
    largest_group_button_share largest_group_link_density prices dates clock_times questions
    number_share stop_word_share story_links story_link_share own_headlines own_headline_share
    external_links external_hosts external_share fragment_share""".split()
)


def in_thousandths(values: Iterable[float]) -> Ints:
    return np.asarray(np.rint(1000 * np.fromiter(values, float)), np.int64)


def named_measures(thousandths: Ints) -> dict[str, float]:
    """Whole numbers come out as `int`."""
    values = [v / 1000 if v % 1000 else v // 1000 for v in thousandths.tolist()]
    return dict(zip(MEASURES, values, strict=False))


@dataclass(frozen=True, eq=False)
class PageFeatures:
    """All that is needed to classify, compare and draw a page without its HTML."""

    url: str
    language: str
    skeleton: Skeleton
    terms: Terms
    anchors: Anchors
    bags: dict[str, Bag]
    measures: dict[str, float]

    def to_bytes(self) -> bytes:
        arrays: dict[str, Array] = {"terms": np.diff(self.terms.terms, prepend=0)}
        arrays["counts"] = self.terms.counts
        for part in (self.skeleton, self.anchors):
            prefix = "" if part is self.skeleton else "a_"
            arrays |= {prefix + field.name: getattr(part, field.name) for field in fields(part)}
        arrays["bag_terms"] = np.concatenate([np.diff(t, prepend=0) for t, _ in self.bags.values()])
        arrays["bag_counts"] = np.concatenate([counts for _, counts in self.bags.values()])
        sizes = {name: len(terms) for name, (terms, _) in self.bags.items()}
        arrays["measures"] = in_thousandths(self.measures.values())
        return pack({"language": self.language, "bags": sizes}, arrays)

    @classmethod
    def from_bytes(cls, url: str, data: bytes) -> PageFeatures:
        header, arrays = unpack(data)
        bags, start = {}, 0
        for name, size in header["bags"].items():
            part = slice(start, start := start + size)
            bags[name] = (np.cumsum(arrays["bag_terms"][part]), arrays["bag_counts"][part])
        return cls(
            url,
            header["language"],
            Skeleton(*(arrays[field.name] for field in fields(Skeleton))),
            Terms(np.cumsum(arrays["terms"]), arrays["counts"]),
            Anchors(*(arrays[f"a_{field.name}"] for field in fields(Anchors))),
            bags,
            named_measures(arrays["measures"]),
        )


def pack_skeleton(skeleton: Skeleton) -> bytes:
    return pack({}, {field.name: getattr(skeleton, field.name) for field in fields(Skeleton)})


def unpack_skeleton(data: bytes) -> Skeleton:
    return Skeleton(**unpack(data)[1])
