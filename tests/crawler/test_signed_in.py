import pytest

from pageshape.crawler.links.actions import is_action
from tests.samples import moved, page

pytestmark = pytest.mark.thorough

LINKS = """<a href=/logout>Bye</a> <a href='/post.php?id=7&action=trash'>x</a> <a href=/p/7/off>Unpublish</a>
    <a href=/p/7/zap onclick="return confirm('Sure?')">Zap</a> <a href=/p/8/zap data-method=delete>Zap</a>
    <a href=/leave>Leave</a> <a href=/p/7/edit>Edit</a>
    <a href=/blog/how-to-delete-a-branch>How to delete a branch</a>"""
SAFE = {"/", "/leave", "/p/7/edit", "/blog/how-to-delete-a-branch"}


@pytest.fixture
def admin(serve):
    pages = {"/": page("Admin", body=LINKS), "/leave": moved("/session/destroy")}
    return serve(lambda asked: pages.get(asked.path) or page(asked.path.replace("/", " ")))


def test_a_crawl_with_a_cookie_follows_no_link_that_signs_out_or_deletes_and_says_so(db, admin):
    summary = db.crawl(admin.url, delay=0, headers={"Cookie": "session=1"})
    assert set(admin.paths) == SAFE and summary.left_out["signs-out-or-deletes"] == 6
    assert "6 links are not followed while signed in" in " ".join(summary.notes)


def test_such_links_are_followed_without_one_but_not_revisited_with_a_password(db, admin):
    db.crawl(admin.url, delay=0)
    assert {"/logout", "/p/7/off", "/session/destroy"} <= set(admin.paths)
    admin.log.clear()
    notes = db.crawl(admin.url.replace("//", "//ann:secret@"), delay=0, refresh=True).notes
    assert {"/logout", "/p/7/off", "/session/destroy"}.isdisjoint(admin.paths) and "unasked" in " ".join(
        notes
    )


def test_a_seed_is_always_asked_for(db, admin):
    db.crawl(f"{admin.url}logout", delay=0, depth=0, headers={"Cookie": "session=1"})
    assert admin.paths == ["/logout"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *(
            (one, True)
            for one in """wp-login.php?action=logout Account/LogOff ucp.php?mode=logout&sid=1 node/7/delete
            admin/doLogout.do items/remove-item/7 index.php?task=articles.unpublish a?_wpnonce=12ab abmelden""".split()
        ),
        *(
            (one, False)
            for one in "admin/deleted-items removals news/banks deliveries blog/outdoors dropdowns admin/log".split()
        ),
    ],
)
def test_an_action_is_known_by_its_url(path, expected):
    assert is_action(f"https://a.example/{path}") is expected


@pytest.mark.parametrize(
    "link",
    [
        ">Log out (ann@a.example)",
        ">Delete this post and all of its comments",
        ">Çıkış yap",
        " title=Delete><i></i>",
        "><img alt=Delete>",
        "><i class='fa-solid fa-trash-can'></i>",
        ">🗑",
        "><svg class='lucide lucide-log-out'></svg>",
        "><i class='fa fa-right-from-bracket'></i>",
        "><img src=/img/bin.png>",
        " title=Delete>•",
        ">Move to bin",
        ">Yes",
    ],
)
def test_an_action_is_known_by_what_its_link_shows(db, serve, link):
    body = f"<a href=/1{link}</a> <a href=/2><i class='fa fa-pen'></i></a>"
    site = serve({"/": page("Admin", body=body), "/2": page("Edit")})
    db.crawl(site.url, delay=0, headers={"Cookie": "session=1"})
    assert site.paths == ["/", "/2"]
