"""Providers convert source files to areas. This package exports the interface for implementing one."""

from geogenius.formats import ROW
from geogenius.manifest.fields import Model as Options
from geogenius.providers.contract import BatchProvider, Normalized, Provider, Staging

__all__ = ["ROW", "BatchProvider", "Normalized", "Options", "Provider", "Staging"]
