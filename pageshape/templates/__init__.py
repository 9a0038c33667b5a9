"""A site's templates: telling them apart, and describing them. No SQL."""
