"""The path that every page takes after extraction: classify, learn, store, watch."""
