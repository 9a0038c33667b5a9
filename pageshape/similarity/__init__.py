"""The papers' measures between pages, and the nearest stored pages."""
