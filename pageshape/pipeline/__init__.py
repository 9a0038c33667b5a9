"""The way of every page: prepare, plan, commit, upkeep."""
