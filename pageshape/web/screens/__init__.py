"""The HTML screens, each with the forms that it has. A screen's whole state is in its URL."""

from pageshape.web.screens import (
    alerts,
    categories,
    crawl,
    drift,
    groups,
    labels,
    pages,
    search,
    sites,
    teach,
)

ROUTERS = [
    module.router
    for module in (search, pages, sites, categories, drift, alerts, teach, groups, labels, crawl)
]
