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


def framed(title, main):
    return f"<meta charset=utf-8><title>{title}</title>{MENU}<main>{main}</main><footer>Acme 2025</footer>"


NOTICES = {
    "soft-404": [
        "The article you requested does not exist.",
        "Die angeforderte Seite konnte leider nicht gefunden werden.",
        "La page que vous cherchez n’existe pas.",
        "La página que buscas no existe.",
        "A página que você procura não foi encontrada.",
        "La pagina che stai cercando non esiste.",
        "De pagina die u zoekt bestaat niet.",
        "Strona o podanym adresie nie istnieje.",
        "Запрашиваемая страница не найдена.",
        "ARADIĞINIZ SAYFA BULUNAMADI",
        "お探しのページは見つかりませんでした。",
        "抱歉，您访问的页面不存在。",
        "요청하신 페이지를 찾을 수 없습니다.",
    ],
    "parked": [
        "Diese Domain steht zum Verkauf.",
        "Ce nom de domaine est à vendre.",
        "Este dominio está a la venta.",
        "Este domínio está à venda.",
        "Questo dominio è in vendita.",
        "Deze domeinnaam is te koop.",
        "Ta domena jest na sprzedaż.",
        "Домен продаётся.",
        "Bu alan adı satılıktır.",
        "このドメインは販売中です。",
        "该域名正在出售。",
        "이 도메인은 판매 중입니다.",
    ],
    "placeholder": [
        "This account has been suspended.",
        "Our new website is coming soon.",
        "Hier entsteht eine neue Internetpräsenz.",
        "Site en cours de construction.",
        "Sito in costruzione.",
        "Сайт заблокирован хостинг-провайдером.",
        "网站建设中",
        "홈페이지 준비중입니다.",
    ],
    "error": [
        "Wegen Wartungsarbeiten geschlossen.",
        "Estamos en mantenimiento.",
        "Trwają prace techniczne.",
        "Sitemiz bakımdadır.",
        "ただいまメンテナンス中です。",
    ],
}


@pytest.mark.parametrize(("state", "notice"), [(state, one) for state in NOTICES for one in NOTICES[state]])
def test_a_notice_counts_in_any_language_but_not_in_a_long_text(state, notice):
    assert extract(framed("Acme", f"<p>{notice}</p>").encode()).state == state
    assert extract(framed("Acme", STORY.format(notice)).encode()).state == "ok"


@pytest.mark.parametrize(
    ("html", "state"),
    [
        (
            "<title>old.example</title><h1>old.example</h1><h2>Related links</h2><a href=/a>Loans</a>",
            "parked",
        ),
        ("<title>Runtime Error</title>" + STORY.format("Details"), "error"),
        ("<title>Acme</title><h1>Sorry!</h1><p>Come back later.", "error"),
        ("<title>Acme</title><h1>Password protected</h1><form><input type=password></form>", "blocked"),
        ("<meta charset=utf-8><title>Acme</title><p>Подтвердите, что вы не робот", "blocked"),
        (framed("Page not found | My Travel Guide", "<p>Try the menu."), "soft-404"),
        (framed("Acme", "<h1>Nothing found</h1><p>Try the menu."), "soft-404"),
    ],
)
def test_where_a_cue_stands_and_how_little_else_there_is_count_too(html, state):
    assert extract(html.encode(), "https://a.example/b").state == state


@pytest.mark.parametrize(
    ("path", "title", "main"),
    [
        ("?s=zebra", "Acme", "<h1>Nothing found</h1><p>Try other words."),
        ("find/zebra", "Search results for zebra", "<h1>Not found</h1>"),
        ("search?q=page+not+found", "page not found - Search", "<h1>page not found</h1><p>0 hits"),
        ("suche", "Suchergebnisse", "<p>Eine Seite mit diesem Wort wurde nicht gefunden."),
        ("cart", "Cart", "<h1>Oops!</h1><p>Your cart is empty."),
        ("cart", "Cart", "<h1>Your cart is empty</h1><p>Nothing here yet."),
        ("login", "Sign in", "<p>An error occurred.<form><input name=a><input type=password></form>"),
        ("login", "Access denied", "<p>Please sign in.<form><input name=a><input type=password></form>"),
        ("t/1", "How to fix 404 Not Found", "<h1>How to fix 404 Not Found</h1><p>Check the path."),
        ("t/2", "Page not found after upgrade", "<p>Since Monday it says that the page does not exist."),
        ("t/3", "Help", '<h1>Help</h1><p>My shop shows "page not found" since Monday.'),
        ("t/4", "404 Not Found", "<h1>404 Not Found</h1><img class=avatar src=ann.png><p>Any ideas?"),
        ("404", "404 Not Found - HTTP", "<h1>404 Not Found</h1><p>A status code.<pre>GET /a</pre>" * 2),
        ("t/5", "404 error on my shop", "<h1>404 error on my shop</h1><p>It began on Monday."),
        ("t/6", "Page not found", "<h1>Page not found</h1><p>I get this since Monday."),
        ("cars", "Peugeot 404", "<h1>Peugeot 404</h1><p>A family car."),
        ("care", "Maintenance", "<h1>Maintenance</h1><p>Oil the chain monthly."),
        ("", "acme.example", "<h1>acme.example</h1><p>Puppies for sale, and web hosting."),
        ("p/5", "Teapot", "<h1>Teapot</h1><p>Holds a litre.<p>$20<p>Coming soon</p>"),
    ],
)
def test_small_real_pages_that_sound_like_notices_are_kept(path, title, main):
    assert extract(framed(title, main).encode(), f"https://a.example/{path}").state == "ok"


@pytest.mark.parametrize(
    ("main", "state"),
    [
        ("<p>Loading…</p>", "needs-javascript"),
        ("<h1>Offers</h1><div class=spinner></div>", "needs-javascript"),
        ("<div id=root></div>", "needs-javascript"),
        ("<p>Bitte aktivieren Sie JavaScript.</p>", "needs-javascript"),
        ("<h1>Delivery</h1><p>Loading bay open from nine.</p><p>Ring the bell.</p>", "ok"),
        ("<h1>Basket</h1><p>Your basket is empty.</p><div class=spinner></div>", "ok"),
        ("<h1>Map</h1><div class=loader></div><iframe src=/map></iframe>", "ok"),
    ],
)
def test_a_page_with_a_menu_needs_scripts_if_its_main_region_only_waits(main, state):
    html = f"<title>Shop</title>{MENU}<main>{main}</main><footer>Terms</footer><script src=/a.js></script>"
    assert extract(html.encode(), "https://a.example/a").state == state
