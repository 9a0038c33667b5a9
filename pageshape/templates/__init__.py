"""A site's templates: placing pages in them, grouping, and describing their URLs and parts."""
