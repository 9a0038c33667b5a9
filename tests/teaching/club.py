"""Made-up sites whose routes share a heavy frame."""

from tests.samples import spelled

_PROSE = "The crew met at dawn by the old boathouse, and rowed upriver against a stiff wind for an hour. "
INFO = {
    "privacy": (
        "Privacy policy",
        "We process personal data under applicable law. You have the right to access, rectify and erase your"
        " data. We may disclose information to third parties, and use cookies as this policy describes. ",
    ),
    "terms": (
        "Terms of service",
        "By using the service you agree to these terms. We shall not be liable for any damages, and may"
        " terminate your account. This agreement is governed by the laws of the state, without warranty. ",
    ),
    "trips": ("Trips", _PROSE),
    "boats": ("Boats", _PROSE),
    "kit": ("Kit", _PROSE),
}


def _post(site, n):
    text = f"<p>{_PROSE * 3}{spelled(n)}.</p>" * (4 + n % 3)
    return f"<article class={site}-post><h1>Outing {spelled(n)}</h1><time>3 May</time>{text}</article>"


def _results(site, n):
    rows = "".join(f"<tr class=lane><td>{k}<td><b>{spelled(n + k)}</b><td>7:{k}1" for k in range(6 + n % 4))
    head = "<thead><tr><th>Place<th>Crew<th>Time</thead>"
    return f"<h1>Race results {spelled(n)}</h1><table class={site}-results>{head}<tbody>{rows}</table>"


def _boat(site, n):
    facts = "".join(f"<dt>{name}<dd>{spelled(n + k)}" for k, name in enumerate(("Built", "Seats", "Weight")))
    return f"<h1>Boat {spelled(n)}</h1><figure class={site}-hull><img src=/{n}.jpg></figure><dl>{facts}</dl>"


def framed(site, title, main):
    menu = "".join(f"<li class={site}-m{n}><a href=/m/{n}>{site} {spelled(n)}</a>" for n in range(25))
    return (
        f"<html lang=en><title>{title}</title><body class={site}><header class={site}-top><nav><ul>{menu}</ul>"
        f"</nav></header><main>{main}</main><footer class={site}-foot><a href=/>{site} rowing club</a></footer>"
    )


def club(site, count=6, first=0):
    """Manifest rows."""
    return [
        {
            "url": f"https://{site}.example/{route}/{n}",
            "html": framed(site, f"{route} {spelled(n)}", make(site, n)),
        }
        for route, make in {"posts": _post, "results": _results, "fleet": _boat}.items()
        for n in range(first, first + count)
    ]


def info(site):
    """Pages of several kinds in one template."""
    return [
        {
            "url": f"https://{site}.example/info/{slug}",
            "html": framed(site, title, f"<div class=flat><h1>{title}</h1>{f'<p>{text * 2}</p>' * 6}</div>"),
        }
        for slug, (title, text) in INFO.items()
    ]
