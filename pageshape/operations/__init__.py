"""Whole jobs, each behind one method of `Database`."""
