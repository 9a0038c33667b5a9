"""The quick look at a page never passes a tag that reading it in full would refuse."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pageshape.core.limits import MAX_ATTRIBUTES
from pageshape.features.attribute_limit import is_exceeded

VALUES = ["", "=v", '=">"', "='>'", "= '\">'", '=\n"\'>"', '="<p>"', '="a="']
FILLERS = [
    "<p>",
    "text ",
    '<a href="x=">',
    "<i class='a'>",
    "it's ",
    '"',
    "=",
    "</p>",
    " " * 700,
    "<!-- ' -->",
]


def tag(values, count, gap=" "):
    return "<p" + "".join(f"{gap}a{n}{values[n % len(values)]}" for n in range(count)) + ">"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(FILLERS), max_size=30),
    st.lists(st.sampled_from(VALUES), min_size=1, max_size=4),
    st.sampled_from([" ", "\n", " /"]),
)
def test_a_tag_is_refused_from_one_attribute_over_the_limit_whatever_its_values_hold(before, values, gap):
    def page(count):
        return f"{''.join(before)}{tag(values, count, gap)}{'<p>text</p>' * 300}".encode()

    assert is_exceeded(page(MAX_ATTRIBUTES + 1))
    assert not is_exceeded(page(MAX_ATTRIBUTES))


@pytest.mark.parametrize("ending", ["", ">"])
def test_the_shortest_tag_over_the_limit_is_refused_at_the_end_of_a_page(ending):
    assert is_exceeded(f"<p{' a' * (MAX_ATTRIBUTES + 1)}{ending}".encode())
