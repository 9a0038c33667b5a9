"""The source of a Scrapy spider for one template."""

from __future__ import annotations

import re
from string import Template as Source

from pageshape.core import urls
from pageshape.errors import PageshapeError
from pageshape.operations.audit import LinkGraph
from pageshape.operations.scrape import Scrapers
from pageshape.records import Template
from pageshape.store import members
from pageshape.store.connection import Store

_MOST_STARTS = 20
_OPTIONS = ("template", "corrected", "site_name", "has_slogans", "finds_parts")
# Whatever came from a page goes in through `ascii`, as a literal, and never into a name or a comment.
_SPIDER = Source('''\
"""Scrapes one template's pages.

    scrapy runspider spider.py -O pages.csv
    scrapy runspider spider.py -O records.csv -a records=yes
"""

import re
from urllib.parse import urldefrag

import scrapy
from scrapy.linkextractors import LinkExtractor

from pageshape import Scraper

START = [
$starts]
FOLLOWED = LinkExtractor(allow=$followed)
WANTED = re.compile($wanted)
FIELDS = {
$fields}
SCRAPER = Scraper(FIELDS, $options)


class TemplateSpider(scrapy.Spider):
    name = $name
    custom_settings = {"ROBOTSTXT_OBEY": True, "AUTOTHROTTLE_ENABLED": True, "DOWNLOAD_DELAY": 1}
    records = "no"

    async def start(self):
        for url in START:
            yield scrapy.Request(url)

    def parse(self, response):
        if not isinstance(response, scrapy.http.HtmlResponse):
            return
        if WANTED.search(response.url):
            if self.records.lower() in ("no", "false", "0"):
                yield SCRAPER.page(response.url, response.text)
            else:
                yield from SCRAPER.records(response.url, response.text)
        for link in FOLLOWED.extract_links(response):
            url = urldefrag(link.url).url
            if not link.nofollow:
                yield scrapy.Request(url, priority=1 if WANTED.search(url) else 0)
''')


def source(store: Store, template: Template) -> str:
    """It starts at the front page, and at some of the template's pages that no link leads to from there."""
    if not urls.is_web(template.example):
        raise PageshapeError(
            f"the pages of template {template.template} are files, which no spider can fetch"
        )
    own = [url for url, _, _ in members.with_html(store, template.template, None)]
    graph = LinkGraph(store, template.site, urls.host_of(template.example, template.site))
    reached = graph.depths()
    unreached = [url for url in own if (end := graph.end_of(url)) and end.id not in reached]
    starts = [graph.start.url if graph.start else template.example, *unreached[:_MOST_STARTS]]
    hosts = sorted({urls.host_of(url, template.site) for url in (*starts, *own)})
    scraper = Scrapers(store).of(template)
    options = {name: getattr(scraper, name) for name in _OPTIONS}
    return _SPIDER.substitute(
        starts="".join(f"    {url!a},\n" for url in dict.fromkeys(starts)),
        followed=ascii(f"^https?://(?:{'|'.join(map(re.escape, hosts))})/"),
        wanted=ascii(template.regex),
        fields="".join(f"    {name!a}: {selector!a},\n" for name, selector in scraper.selectors.items()),
        options=", ".join(f"{name}={value!a}" for name, value in options.items() if value),
        name=ascii(template.name),
    )
