"""Getting pages: the Scrapy spider and its schedule, and readers for saved pages."""
