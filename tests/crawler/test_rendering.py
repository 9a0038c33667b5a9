import shutil
import subprocess
import sys

import pytest

from tests.samples import article, needs_browser, page, states

pytestmark = [pytest.mark.slow, needs_browser]


def test_rendering_runs_scripts_and_keeps_the_browser_within_the_rules(db, serve):
    private = serve({"/secret": "x"}, host="127.0.0.2")
    script = f"""
        for (const url of ['{private.url}secret', '/bounce', '/forbidden'])
            fetch(url, {{mode: 'no-cors'}}).catch(() => 0);
        new WebSocket('ws://{private.name}/socket');
        fetch('/data').then(r => r.text())
            .then(text => {{ root.innerHTML = `<h1>${{text}}</h1><a href=/next>next</a>`; }});"""
    site = serve(
        {
            "/": f"<title>App</title><div id=root></div><iframe src={private.url}frame></iframe>"
            "<script src=/app.js></script>",
            "/app.js": (200, {"Content-Type": "text/javascript"}, script),
            "/data": "Built by a script",
            "/bounce": (302, {"Location": f"{private.url}secret"}, ""),
            "/next": page("Next"),
            "/robots.txt": "User-agent: *\nDisallow: /forbidden",
        }
    )
    db.crawl(site.url, delay=0)
    assert states(db, site) == {"/": "needs-javascript"}
    db.crawl(site.url, delay=0, render=True)
    assert states(db, site) == {"/": "ok", "/next": "ok"}
    assert db.search("about built").pages[0].url == site.url
    assert "/bounce" in site.paths and "/forbidden" not in site.paths and not private.log


def test_a_rendered_page_keeps_the_delay_and_its_scripts_are_fetched_once(db, serve):
    shell = "<title>App</title><div id=root></div><script src=/a.js></script><script src=/b.js></script>"
    script = """fetch('/data' + location.pathname).then(r => r.text())
        .then(text => { root.innerHTML = `<h1>${text}</h1><a href=/next>next</a>`; });"""
    site = serve(
        {
            "/": shell,
            "/next": shell,
            "/a.js": (200, {"Content-Type": "text/javascript"}, "let unused;"),
            "/b.js": (200, {"Content-Type": "text/javascript"}, script),
            "/data/": "The first view",
            "/data/next": "The second view",
            "/robots.txt": "User-agent: *\nCrawl-delay: 0.6",
        }
    )
    db.crawl(site.url, delay=0, render=True, workers=1)
    assert states(db, site) == {"/": "ok", "/next": "ok"}
    assert sorted(site.paths) == ["/", "/a.js", "/b.js", "/data/", "/data/next", "/next"]
    assert min(site.gaps) >= 0.6


def shell(script):
    return f"<title>App</title><div id=root></div><script>{script}</script>"


def test_scripts_that_leave_wait_fail_or_change_the_address_are_each_understood(db, serve):
    draw = "root.innerHTML = '<h1>Drawn</h1><a href=near>near</a>'"
    pages = {
        "/leaves": shell("location.href = '/target'"),
        "/leaves-later": shell("setTimeout(() => location.replace('/target'), 200)"),
        "/timer": shell(f"history.replaceState(0, '', '/app/'); setTimeout(() => {draw}, 1500)"),
        "/broken": shell("missing()"),
    }
    site = serve({"/": page("Home", *pages), "/target": page("T"), "/app/near": page("N"), **pages})
    db.crawl(site.url, delay=0, render=True)
    assert states(db, site) == {
        **dict.fromkeys(("/", "/target", "/timer", "/app/near"), "ok"),
        **dict.fromkeys(("/leaves", "/leaves-later"), "redirect"),
        "/broken": "needs-javascript",
    }
    assert any("ran: missing is not defined" in one.detail for one in db.export())


def test_a_page_that_polls_is_not_waited_for(db, serve):
    polls = "setInterval(() => { fetch('/same'); fetch('/new?t=' + Date.now()); }, 100)"
    body = f"<p>{'Plenty of words to show. ' * 5}</p><script>{polls}</script>"
    site = serve(lambda asked: page("Live", body=body) if asked.path == "/" else "ok")
    db.crawl(site.url, delay=0.3, render=True)
    assert states(db, site) == {"/": "ok"}
    assert site.paths.count("/same") == 1 and len(site.paths) < 20


def test_a_scripts_headers_cookies_redirects_and_shadow_trees_are_as_in_a_browser(db, serve):
    script = {"Content-Type": "text/javascript"}
    cors = {"Access-Control-Allow-Origin": "*"}
    api = serve({"/api": lambda asked: (200, cors, f"Key {asked.headers['X-Key']}")})
    main = f"""import {{word}} from './word.js';
        document.cookie = 'own=1';
        const jar = await (await fetch('/jar')).text();
        const key = await (await fetch('{api.url}api', {{headers: {{'X-Key': 'granted'}}}})).text();
        document.querySelector('x-app').attachShadow({{mode: 'closed'}}).innerHTML =
            `<h1>${{word}} ${{key}}</h1><!--${{jar}}--><slot name=a></slot><a href="/next?q=чай">next</a>`;"""
    home = "<x-app><p slot=a>slotted</p><p>unslotted</p></x-app><script type=module src=/latest></script>"
    site = serve(
        {
            "/": (200, {"Set-Cookie": "w=biscuit", "Content-Type": "text/html; charset=cp1251"}, home),
            "/jar": lambda asked: asked.headers["Cookie"],
            "/latest": (302, {"Location": "/v2/main.js"}, ""),
            "/v2/main.js": (200, script, main),
            "/v2/word.js": lambda asked: (200, script, f"export const word = '{asked.headers['Cookie']}'"),
            "/next?q=%F7%E0%E9": page("Next"),
        }
    )
    assert db.crawl(site.url, delay=0, render=True).pages == 2
    assert "<h1>w=biscuit Key granted</h1><!--w=biscuit; own=1--><p" in db.html(
        site.url
    ) and "unslotted" not in db.html(site.url)


def test_a_resumed_crawl_goes_on_rendering(db, serve):
    shell = (
        "<title>App</title><div id=root></div><script>root.innerHTML = '<h1>Built by a script</h1>'</script>"
    )
    site = serve({"/": shell})
    db.crawl(site.url, delay=0, render=True)
    site.pages["/"] = shell.replace("Built", "Made")
    assert db.crawl(delay=0, refresh=True).pages == 1 and "<h1>Made" in db.html(site.url)


# WebRTC does not use loopback, so this runs in a network namespace whose one other interface leads nowhere.
CLOSED_NETWORK = [
    *("unshare", "--map-root-user", "--net", "sh", "-ec"),
    """PATH=$PATH:/usr/sbin; ip link add near type veth peer name far; ip address add 10.1.1.1/24 dev near
    for name in lo near far; do ip link set $name up; done; ip route add default dev near; exec "$@" """,
    "sh",
]
CALLING = """
import select, socket, sys, time
from pageshape import Database
from tests.samples import page
from tests.servers import Site
with socket.socket(type=socket.SOCK_DGRAM) as stun:
    stun.bind(("10.1.1.1", 3478))
    script = ("<script>const call = new RTCPeerConnection({iceServers: [{urls: 'stun:10.1.1.1:3478'}]});"
        "call.createDataChannel('a'); call.setLocalDescription(); fetch('/wait')</script>")
    with Site({"/": page("Calling", body=script), "/wait": lambda asked: time.sleep(3)}) as site:
        Database(sys.argv[1]).crawl(site.url, delay=0, render=True)
    print("/wait" in site.paths, len(select.select([stun], [], [], 0)[0]))
"""


def test_webrtc_sends_no_packet(db):
    if (
        not shutil.which("unshare")
        or subprocess.run([*CLOSED_NETWORK, "true"], capture_output=True).returncode
    ):
        pytest.skip("needs unshare, ip, and the right to make a network namespace")
    ran = subprocess.run(
        [*CLOSED_NETWORK, sys.executable, "-c", CALLING, db.path], capture_output=True, text=True
    )
    assert ran.stdout.split() == ["True", "0"], ran.stderr


def test_rendering_gives_no_less_than_was_served_and_says_what_went_wrong(db, serve):
    wipes = "fetch('/session', {method: 'POST'}).catch(() => document.body.innerHTML = '<h2>Oops</h2>')"
    hostile = "Map = Array.from = JSON = Promise = null; document.body.append('Added by a script')"
    pages = {
        "/wiped": article("otters", "/behind") + f"<script>{wipes}</script>",
        "/leaves": article("voles") + "<script>location = '/behind'</script>",
        "/hostile": article("newts") + f"<form><input name=childNodes></form><script>{hostile}</script>",
        "/attached": (200, {"Content-Disposition": "attachment"}, article("toads") + "<script>1</script>"),
        "/spinner": "<nav><a href=/>Home</a></nav><main>Loading…</main><script>fetch('/q', {method: 'POST'})</script>",
    }
    site = serve({"/": page("Home", *pages), "/behind": page("Behind"), **pages})
    notes = " ".join(db.crawl(site.url, delay=0, render=True).notes)
    assert states(db, site) == dict.fromkeys(("/", "/behind", *pages), "ok") | {
        "/spinner": "needs-javascript"
    }
    assert "otters" in db.html(f"{site.url}wiped") and "Added by a script</body>" in db.html(
        f"{site.url}hostile"
    )
    assert "Scripts took away most of" in notes and "POST" in notes and "Even with scripts" in notes
    assert {asked.method for asked in site.log} == {"GET"}


@pytest.mark.parametrize("panel", ["", "height: 600px; overflow: auto"])
def test_a_list_is_scrolled_to_its_end_or_to_a_bound(db, serve, panel):
    script = """let next = 0; new IntersectionObserver(async ([one]) => { if (one.isIntersecting)
        items.innerHTML += await (await fetch(`/more${location.pathname}?from=${next++}`)).text() }).observe(end)"""
    listing = (
        f"<div style='{panel}'><h1>Items</h1><div id=items></div><p id=end>End</div><script>{script}</script>"
    )

    def answer(asked):
        path, _, start = asked.path.partition("?from=")
        if not start:
            return listing if path in ("/", "/endless") else None
        return f"<p style='height: 1500px'>Item {start} of a list that goes on</p>" * (
            int(start) < 4 or "end" in path
        )

    site = serve(answer)
    (note,) = [
        one for one in db.crawl(site.url, f"{site.url}endless", delay=0, render=True).notes if "Scroll" in one
    ]
    assert f"1 URL, such as {site.url}endless" in note and db.html(site.url).count("goes on</p>") == 4


def test_routes_clicks_and_workers_lead_to_pages_and_a_click_changes_nothing(db, serve):
    home = """<title>App</title><a href=#/trees/alder>Alder</a> <a href=#top>Top</a><main id=root></main>
        <div id=card style='cursor: pointer'>Card</div><button onclick="window.open('/window')">Window</button>
        <button onclick="fetch('/like'); localStorage.dark = 1">Like</button>
        <button onclick="location = '/items/7/delete'">Bin</button>
        <button onclick="confirm('Sure?') && (location = '/asked')">Ask</button><script>
        card.addEventListener('click', () => history.pushState(0, '', '/card'));
        new Worker('/w.js').onmessage = ({data}) =>
            root.innerHTML = `<h1>${data} ${location.hash} ${localStorage.dark}</h1>`
        </script>"""
    worker = (200, {"Content-Type": "text/javascript"}, "postMessage('From a worker')")
    site = serve({"/": home, "/w.js": worker, "/card": page("Card"), "/window": page("Window")})
    db.crawl(site.url, delay=0, render=True)
    assert states(db, site) == dict.fromkeys(("/", "/#/trees/alder", "/card", "/window"), "ok")
    assert "<h1>From a worker #/trees/alder undefined</h1>" in db.html(f"{site.url}#/trees/alder")
    assert set(site.paths) == {"/", "/w.js", "/card", "/window"}


def test_every_tabs_links_are_found_a_javascript_link_loses_nothing_and_prefetching_is_left(db, serve):
    home = """<title>App</title><link rel=prefetch href=/later.js><p>Some words about the harbour and its market.
        <a href="javascript:location='/old'">Old</a><div id=panel></div>
        <button onclick="panel.innerHTML = '<a href=/one>One</a>'">1</button>
        <button onclick="panel.innerHTML = '<a href=/two>Two</a>'">2</button><script>0</script>"""
    site = serve({"/": home, **{f"/{name}": page(name) for name in ("old", "one", "two")}})
    db.crawl(site.url, delay=0, render=True)
    assert states(db, site) == dict.fromkeys(("/", "/old", "/one", "/two"), "ok")
    assert "/later.js" not in site.paths


def test_a_page_is_drawn_with_the_rules_that_scripts_left_in_force(db, serve):
    dark = "body { background: var(--paper); background-attachment: fixed; color: #eee }"
    pages = {
        "/added": f"<style id=a>:root {{ --paper: #111 }}</style><script>a.sheet.insertRule('{dark}', 1)</script>",
        "/linked": f"<link id=a rel=stylesheet href=/a.css><script>a.sheet.insertRule('{dark}')</script>",
        "/off": f"<style id=a>:root {{ --paper: #111 }} {dark}</style><script>a.sheet.disabled = true</script>",
    }
    served = {path: article("otters", head=head) for path, head in pages.items()}
    site = serve(served | {"/a.css": (200, {"Content-Type": "text/css"}, ":root { --paper: #111 }")})
    db.crawl(*(site.url + path[1:] for path in pages), delay=0, render=True)
    db.look(all=True, delay=0)
    assert {row["url"].rpartition("/")[2]: row["dark"] for row in db.rows()} == {
        "added": 1,
        "linked": 1,
        "off": 0,
    }
