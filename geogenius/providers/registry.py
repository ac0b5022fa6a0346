"""Looking up providers by the names that manifests use."""

from importlib.metadata import EntryPoint
from typing import Any

from geogenius import plugins
from geogenius.manifest import Manifest, Source
from geogenius.providers.contract import Provider

_BUILT_IN_PROVIDERS = {
    name: EntryPoint(name, f"geogenius.providers.builtin:{class_name}", "geogenius.providers")
    for name, class_name in {
        "geojson": "GeoJsonProvider",
        "shapefile": "ShapefileProvider",
        "gdal": "GdalProvider",
        "csv": "CsvProvider",
        "simplemaps": "SimpleMapsProvider",
    }.items()
}


def _list_entry_points() -> dict[str, EntryPoint]:
    # An installed provider replaces a built-in one of the same name.
    return _BUILT_IN_PROVIDERS | plugins.list_entry_points("providers")


def list_provider_names() -> list[str]:
    return sorted(_list_entry_points())


def load_provider_class(name: str) -> type[Provider]:
    provider_class: type[Provider] = plugins.load_entry_point(_list_entry_points()[name])
    return provider_class


def get_option_keys(provider_class: type[Provider]) -> set[str]:
    return {field.alias or name for name, field in provider_class.Options.model_fields.items()}


def merge_options(
    provider_class: type[Provider], shared_options: dict[str, Any], source_options: dict[str, Any]
) -> dict[str, Any]:
    """Return the `shared_options` that this provider defines, overridden by `source_options`."""
    # The other shared options belong to other providers.
    option_keys = get_option_keys(provider_class)
    return {key: value for key, value in shared_options.items() if key in option_keys} | source_options


def create_provider(manifest: Manifest, source: Source) -> Provider:
    """Return the provider that reads one source of a valid manifest."""
    provider_class = load_provider_class(source.provider or manifest.provider)
    options = provider_class.Options.model_validate(merge_options(provider_class, manifest.options, source.options))
    return provider_class(manifest, source, options)
