"""Limits on one page, all well above what real pages need."""

MAX_BODY_BYTES = 32 * 1024 * 1024  # before and after decompression
MAX_SITEMAP_BYTES = 64 * 1024 * 1024  # sitemaps.org allows 50 MB
MAX_RESOURCE_BYTES = 4 * 1024 * 1024  # a stylesheet or an image, for drawing
MAX_HEADER_BYTES = 256 * 1024  # in one line of a response's headers, as in Chromium
MAX_ATTRIBUTES = 1000  # on one element; the parser's time grows with their square
MAX_DEPTH = 2048  # libxml2's own; the page is kept up to there and marked truncated
MAX_ELEMENTS = 500_000
MAX_LINKS = 50_000  # further links are counted, and not followed
MAX_URL_LENGTH = 2048
DOWNLOAD_SECONDS = 60.0
