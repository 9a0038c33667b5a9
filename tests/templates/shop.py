"""A small shop whose markup tests can edit."""

from datetime import date, timedelta

from tests.samples import spelled

FRAME = """<!doctype html><title>{title} | Shop</title><link rel=stylesheet href=/site.css>
<header class=site-header><a class=logo href=/>Shop</a><nav class=menu><a href=/about>About</a></nav></header>
<main>{body}</main><footer class=site-footer>Made here</footer>"""
PRICE = '<p class="price">£{}.50</p>'


def product(number, price=PRICE, extra=""):
    name = f"The {spelled(number)} mug"
    return FRAME.format(
        title=name,
        body=f"""<article class=product><h1 class=product-title>{name}</h1><div class=offer>{price.format(number)}
        <form class=buy><input name=quantity><button>Add to basket</button></form></div>{extra}
        <div class=description><p>It holds tea, and keeps it warm for as long as {spelled(number)} takes to
        read the paper.</p></div></article>""",
    )


def listing(number, last, price=PRICE, size=4):
    cards = "".join(
        f"""<li class="col-md-3 tile css-1x{number}b2k"><img src=/m.png>
        <h3><a href=/products/{spelled(n)}>The {spelled(n)}
        mug</a></h3>{price.format(n)}</li>"""
        for n in range(number * size, (number + 1) * size)
    )
    pager = f"<a class=next-page href=/mugs?page={number + 1}>Next</a>" * (number < last)
    return FRAME.format(
        title=f"Mugs {spelled(number)}",
        body=f"""<section id=results><h1>Mugs</h1><form class=sorting><select name=order><option>New</select></form>
        <ul class=tiles>{cards}</ul><div class=pagination>{pager}</div></section>""",
    )


def post(number):
    text = f"<p>Some words about {spelled(number)}, and about why the kiln was late again this week.</p>"
    return FRAME.format(
        title=f"On {spelled(number)}",
        body=f"""<div class=post><h1 class=headline>On {spelled(number)}</h1>
        <p class=meta><span class=author>The potter</span>
        <time>March {number % 28 + 1}, 2025</time></p><div class=post-body>
        {text * 3}</div></div>""",
    )


def rows(pages, day=0, site="https://shop.example"):
    """Manifest rows for pages by their paths. A number is an HTTP status."""
    return [
        {
            "html": "" if isinstance(html, int) else html,
            "status": html if isinstance(html, int) else 200,
            "url": site + path,
            "date": str(date(2025, 1, 1) + timedelta(day)),
        }
        for path, html in pages.items()
    ]


def products(count=8, start=0, **options):
    return {f"/products/{spelled(n)}": product(n, **options) for n in range(start, start + count)}


def listings(count=3, **options):
    return {f"/mugs?page={n}": listing(n, count - 1, **options) for n in range(count)}


def posts(count=4):
    return {f"/blog/{2020 + n}/{spelled(n)}": post(n) for n in range(count)}


def whole():
    return products() | listings() | posts()


def groups(db):
    found = {}
    for page in db.export():
        found.setdefault(page.template, set()).add(page.url)
    return sorted(map(sorted, found.values()))
