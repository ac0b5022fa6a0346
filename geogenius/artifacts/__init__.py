"""Downloading, caching and locating the files that a manifest names."""

UNKNOWN_SIZE_LIMIT = 8 * 2**30
"""The `limit` of a download for which no manifest gives `bytes` yet."""
