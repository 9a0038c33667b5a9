"""The online learner, its evaluation and the starter model. No SQL, no Scrapy."""
