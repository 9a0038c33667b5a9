"""All that imports Scrapy: the spider that fetches, the one that exports items, and the add-on."""
