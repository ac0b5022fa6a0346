"""Turn a reviewed manifest of boundary files into a verified, immutable release in PostGIS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geogenius.catalog.runs import Run
    from geogenius.client import Catalog, connect
    from geogenius.errors import GeoGeniusError
    from geogenius.manifest import Manifest
    from geogenius.manifest.loading import find_release, load_release
    from geogenius.manifest.validation import validate_manifest
    from geogenius.pipeline.settings import Settings

__all__ = [
    "Catalog",
    "GeoGeniusError",
    "Manifest",
    "Run",
    "Settings",
    "connect",
    "find_release",
    "load_release",
    "validate_manifest",
]

# Each name is loaded on first use, so that a command loads only the modules that it needs.
_MODULES = ("errors", "client", "manifest", "manifest.loading", "pipeline.settings")


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = (import_module(f"geogenius.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module 'geogenius' has no attribute {name!r}")
