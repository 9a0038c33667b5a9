"""A site's templates."""
