"""Comparison of releases, for review before publication."""
