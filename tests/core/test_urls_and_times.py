import ada_url
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pageshape.core import times, urls


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.com", "https://example.com/"),
        ("Bücher.example/ö", "https://xn--bcher-kva.example/%C3%B6"),
        ("localhost:8000", "http://localhost:8000/"),
        ("http://user:secret@example.com/%7euser", "http://example.com/~user"),
        ("http://example.com/a;jsessionid=1F?PHPSESSID=0a1b&id=7&fbclid=x", "http://example.com/a?id=7"),
        ("http://example.com/?sid=0a1b2c3d4e5f&q=it's", "http://example.com/?sid=0a1b2c3d4e5f&q=it's"),
        ("http://0x7f.1:80/a/%2e%2e/b|c", "http://127.0.0.1/b%7Cc"),
        ("[::1]:8000", "http://[::1]:8000/"),
        ("http://example.com/?sid=42&s=red+shoes", "http://example.com/?sid=42&s=red+shoes"),
        ("ftp://example.com/", None),
        ("http://[broken/", None),
        ("two words", None),
        ("12", None),
        ("http://example.com/" + "a" * 3000, None),
    ],
)
def test_urls_get_one_spelling(typed, url):
    assert urls.from_user(typed) == url


@given(
    st.lists(
        st.sampled_from(
            [
                "a",
                "b.html",
                ".",
                "..",
                "/",
                "?",
                "#",
                "x=1",
                "http://h.example",
                ":",
                "%41",
                " ",
                "\\",
                "\n",
                "é",
            ]
        ),
        max_size=7,
    ).map("".join)
)
@example("../../../up")
def test_the_quick_resolver_agrees_with_the_url_parser(href):
    base = "https://site.example/one/two/page?q=1"
    try:
        expected = urls.normalize(ada_url.join_url(base, href))
    except ValueError:
        expected = None
    assert urls.resolver(base)(href) == expected


@given(st.text())
def test_normalizing_twice_changes_nothing(text):
    url = urls.normalize(f"http://a.example/{text}")
    assert url is None or urls.normalize(url) == url


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25",
        "2024/03/25",
        "25.03.2024",
        "3/25/2024",
        "25/3/24",
        "25 March 2024",
        "25-Mar-24",
        "45376",
        "1711324800",
        "20240325000000",
        "2024-03-25T01:00:00+01:00",
        "Mon, 25 Mar 2024 00:00:00 GMT",
    ],
)
def test_dates_are_read_in_any_usual_spelling(text):
    assert times.to_iso(times.parse_time(text)) == "2024-03-25T00:00:00Z"


def test_a_date_that_could_be_either_way_round_is_refused():
    with pytest.raises(times.AmbiguousDateError):
        times.parse_time("01/02/2024")


@given(st.text("0123456789./-:+ TZdhmsaygoMar", max_size=24) | st.text(max_size=12))
def test_any_time_or_duration_is_a_finite_number_or_a_value_error(text):
    for parse in (times.parse_duration, times.parse_time):
        try:
            value = parse(text)
        except ValueError as error:
            assert "try" in str(error) or "YYYY-MM-DD" in str(error)
        else:
            assert -1 < value < 1e18


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("a=1&&a=1&b=%2F%C3%A9", "?a=1&b=%2F%C3%A9"),
        ("a=%2f%2D%41", "?a=%2F-A"),
        ("a=1&UTM_Source=x&b=2", "?a=1&b=2"),
        ("not_utm_source=x", "?not_utm_source=x"),
        ("gclid=1", ""),
        ("a=100%", "?a=100%25"),
    ],
)
def test_a_plain_query_is_kept_and_any_other_is_tidied(query, kept):
    assert urls.normalize(f"http://a.example/?{query}") == f"http://a.example/{kept}"
