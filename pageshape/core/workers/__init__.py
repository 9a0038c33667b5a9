"""Pools of workers: local processes, or a Dask cluster."""
