"""The peer for whole crawls: a stock CrawlSpider that only follows links. Prints its page count."""

import re
import sys

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Stock(CrawlSpider):
    name = "stock"
    start_urls = sys.argv[1:]
    rules = (Rule(LinkExtractor(allow=[f"^{re.escape(url)}" for url in sys.argv[1:]]), follow=True),)


if __name__ == "__main__":
    closed = {"LOG_ENABLED": False, "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
    pace = {"CONCURRENT_REQUESTS": 8 * len(Stock.start_urls), "CONCURRENT_REQUESTS_PER_DOMAIN": 8}
    process = AsyncCrawlerProcess(closed | pace | {"METAREFRESH_ENABLED": False})
    crawler = process.create_crawler(Stock)
    process.crawl(crawler)
    process.start()
    assert crawler.stats
    print(crawler.stats.get_value("downloader/response_status_count/200"))
