"""Asking the web interface without a browser."""

from fastapi.testclient import TestClient
from parsel import Selector

from pageshape.core import urls
from pageshape.web.server import make_app

MUG = "https://shop.example/products/slate-mug"


def client(db, **options):
    return TestClient(make_app(db, **options), base_url="http://127.0.0.1:8377")


def found(answer, css):
    return Selector(answer.text).css(css)


def texts(answer, css):
    return [" ".join(one.xpath("string()").get().split()) for one in found(answer, css)]


def text_of(answer, css="main"):
    return " ".join(texts(answer, css))


def fake_resolver(names):
    """Any other name is public."""
    return lambda host: [host] if urls.is_address(host) else names.get(host, ["93.184.216.34"])
