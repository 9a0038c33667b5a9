import re
import xml.etree.ElementTree as ET
from collections import Counter

from pageshape.browsing.wireframe import _FILLS, wireframe
from tests.samples import SITES, features


def test_each_kind_of_page_has_its_own_look():
    def ink(site, place):
        names = {fill: name for name, fill in _FILLS.items()}
        root = ET.fromstring(wireframe(features(list(SITES[site].values())[place]).skeleton))
        *paths, caption = root
        assert caption.text == "a guess from the HTML"
        return Counter({names[path.get("fill")]: path.get("d").count("M") for path in paths})

    front, story, grid = (ink("newspaper.example", 0), ink("newspaper.example", 1), ink("shop.example", 1))
    assert front["image"] > 5
    assert story.most_common(1)[0][0] == "text" and ink("directory.example", 0).most_common(1)[0][0] == "link"
    assert grid["image"] == grid["button"] == 12
    assert ink("forum.example", 1)["panel"] >= 3


def test_a_sketch_keeps_the_order_of_its_page():
    def top_of(fill, *parts):
        root = ET.fromstring(wireframe(features("".join(parts)).skeleton))
        (path,) = (one for one in root if one.get("fill") == _FILLS[fill])
        return float(re.match(r"M\S+ ([0-9.]+)", path.get("d"))[1])

    prose = "<div>" + f"<p>{'Some plain words. ' * 12}</p>" * 4 + "</div>"
    photos = "<div>" + "<figure><img src=a.jpg></figure>" * 8 + "</div>"
    assert top_of("image", photos, prose) < top_of("text", photos, prose)
    assert top_of("image", prose, photos) > top_of("text", prose, photos)
