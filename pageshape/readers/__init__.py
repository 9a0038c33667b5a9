"""Saved pages, manifests and seed lists, as people really have them."""
