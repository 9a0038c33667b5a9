import pytest

from pageshape import extract
from tests.samples import SITES

MENU = "<nav>" + "<a href=/x>Section</a>" * 30 + "</nav>"
BANNER = (
    "<div class=cookie-banner>"
    + "<p>We and our partners use cookies for tracking. See our privacy policy.</p>" * 40
    + "<button>Accept all</button></div>"
)
STORY = (
    "<article><h1>{}</h1>"
    + "<p>The harbour bridge will open again after two long years of repairs, the council said"
    " this week.</p>" * 9 + "</article>"
)


@pytest.mark.parametrize(
    ("html", "state"),
    [
        (
            "<title>Just a moment...</title><noscript>Enable JavaScript and cookies to"
            " continue</noscript><script></script>",
            "blocked",
        ),
        (
            "<title>shop.example</title><h1>Please verify you are a human</h1><div id=captcha></div>",
            "blocked",
        ),
        (
            "<title>old.example</title><h1>This domain may be for sale</h1><a href=/a>Related searches</a>",
            "parked",
        ),
        (
            "<title>Welcome to nginx!</title><h1>Welcome to nginx!</h1><p>Further configuration is required.",
            "placeholder",
        ),
        ("<html><body><h1>It works!</h1></body></html>", "placeholder"),
        (
            f"<title>Page not found | Shop</title>{MENU}<main><h1>Oops</h1><p>Try the search.</main>",
            "soft-404",
        ),
        (f"<title>Shop</title>{MENU}<main><h1>Sorry, we couldn't find that page</h1></main>", "soft-404"),
        (
            f"<title>Shop</title>{MENU}<main><h1>Oops!</h1><p>The page you are looking for"
            " does not exist.</main>",
            "soft-404",
        ),
        (f"<title>News</title>{BANNER}", "consent-wall"),
        (
            "<title>Before you continue</title><h1>Before you continue</h1><p>We use cookies"
            " and data.<form><button>Accept all</button></form>",
            "consent-wall",
        ),
        ("<title>App</title><div id=root></div><script src=/app.js></script>", "needs-javascript"),
        (
            "<title>App</title><noscript>You need to enable JavaScript to run this"
            " app.</noscript><div id=root></div>",
            "needs-javascript",
        ),
        (
            "<title>Sign in</title><form><input name=user><input type=password><button>Sign"
            " in</button></form><script></script>",
            "ok",
        ),
        (f"<title>News</title>{BANNER}{STORY.format('Bridge reopens')}", "ok"),
        ("<title>Page not found: how to fix a 404</title>" + STORY.format("404 not found"), "ok"),
        ("<title>Why this domain is for sale</title>" + STORY.format("Buy this domain"), "ok"),
        (f"<h1>Acme</h1>{MENU}<h2>Page not found</h2><p>Go home.", "soft-404"),
        ("<title>Acme</title><h2>Sorry, this page isn't available.</h2>", "soft-404"),
        ("<title>Acme</title><h1>We are down for maintenance</h1>", "error"),
        ("<title>503 Service Unavailable</title><p>Try later.", "error"),
        (
            "<title>App</title><a href=#app>Skip to content</a><div id=app></div><script src=a.js></script>",
            "needs-javascript",
        ),
        ("<title>Coming Soon</title>" + "<div><a href=/f><img><h3>A new film</h3></a></div>" * 25, "ok"),
        ("<title>Getting 404 not found on nginx</title><p>Why does it happen?", "ok"),
        ("<title>Contact</title><form><input><textarea></textarea>Confirm you are not a robot</form>", "ok"),
        (
            "<title>News by mail</title><form><input>I agree to the privacy policy<button>Go</button></form>",
            "ok",
        ),
        ("<title>Oat cookies</title><h1>Oat cookies</h1><p>We all agree these cookies are the best.", "ok"),
        ("<p>The domain <b>old.example</b> is for sale.</p><p>Write to us.</p>", "parked"),
        ("<title>Hello</title><p>A very small page.</p><script></script>", "ok"),
    ],
)
def test_junk_is_told_from_small_real_pages(html, state):
    found = extract(html.encode(), "https://a.example/")
    assert found.state == state
    assert (found.features is None) == (state != "ok")


def test_no_sample_page_is_junk():
    assert {extract(html.encode()).state for pages in SITES.values() for html in pages.values()} == {"ok"}
