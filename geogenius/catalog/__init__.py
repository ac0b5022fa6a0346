"""Thin wrappers of the SQL functions that enforce the catalog's rules."""

from geogenius.catalog.connection import Database

__all__ = ["Database"]
