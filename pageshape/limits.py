"""Limits on one page, all well above what real pages need."""

MAX_BODY_BYTES = 32 * 1024 * 1024  # before and after decompression
MAX_DEPTH = 2048  # libxml2's own; the page is kept up to there and marked truncated
MAX_ELEMENTS = 500_000
MAX_LINKS = 50_000  # further links are counted, and not followed
MAX_URL_LENGTH = 2048
DOWNLOAD_SECONDS = 60.0
