"""Streaming writers of a layer, one for each file format."""

import csv
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from geogenius.errors import GeoGeniusError
from geogenius.export.layers import NEEDS_COMPANION_SQL, ExportLayer
from geogenius.providers.attributes import encode_json
from geogenius.reads.formula_escaping import escape_formula

_BATCH_SIZE = 5000
# With 30 decimals allowed, PostGIS writes the shortest number that parses to the same double.
_GEOJSON_GEOMETRY = "ST_AsGeoJSON(ST_ForcePolygonCCW(shape), 30)"
_NUMPY_TYPES = {"boolean": "bool", "integer": "int64", "real": "float64", "number": "float64"}


def write_geojson(layer: ExportLayer, path: Path, notice: str) -> None:
    rows = layer.read_rows(_GEOJSON_GEOMETRY)
    _write_features(((dict(zip(layer.columns, row, strict=True)), geometry) for row, geometry in rows), path, notice)


def write_companion_geojson(layer: ExportLayer, path: Path, notice: str) -> None:
    """Write the geometries that the layer's CSV file cannot represent, each with its area's key and code."""
    areas = layer.read_areas(f"CASE WHEN {NEEDS_COMPANION_SQL} THEN {_GEOJSON_GEOMETRY} END")
    key, code = layer.get_column_name("key"), layer.get_column_name("code")
    _write_features(
        (({key: area.key, code: area.code}, area.geometry) for area in areas if area.geometry), path, notice
    )


def _write_features(features: Iterable[tuple[dict[str, Any], str | None]], path: Path, notice: str) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"type": "FeatureCollection", "attribution": {encode_json(notice)}, "features": [')
        for index, (properties, geometry) in enumerate(features):
            feature = (
                f'{{"type": "Feature", "properties": {encode_json(properties)}, "geometry": {geometry or "null"}}}'
            )
            file.write(f"{',' if index else ''}\n{feature}")
        file.write("\n]}\n")


def write_csv(layer: ExportLayer, path: Path, _notice: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*layer.columns, layer.get_column_name("lon"), layer.get_column_name("lat")])
        for row, point in layer.read_rows("ARRAY[ST_X(centroid), ST_Y(centroid)]"):
            writer.writerow(map(_format_cell, [*row, *point]))


def _format_cell(value: object) -> str:
    return "" if value is None else escape_formula(value if isinstance(value, str) else encode_json(value))


def write_geopackage(layer: ExportLayer, path: Path, notice: str) -> None:
    # GDAL is slow to load, and the other formats do not need it.
    import numpy as np
    import pyogrio

    dtypes = [_NUMPY_TYPES.get(column_type, "object") for column_type in layer.columns.values()]
    options = {"FID": layer.get_column_name("fid"), "GEOMETRY_NAME": layer.get_column_name("geom")}
    rows = layer.read_rows("ST_AsBinary(shape)")
    is_appending = False
    while batch := list(islice(rows, _BATCH_SIZE)):
        columns = list(zip(*(row for row, _ in batch), strict=True))
        arrays = [
            np.array(column if dtype == "object" else [value or 0 for value in column], dtype)
            for column, dtype in zip(columns, dtypes, strict=True)
        ]
        try:
            pyogrio.raw.write(
                str(path),
                np.array([geometry for _, geometry in batch], object),
                arrays,
                list(layer.columns),
                field_mask=[np.array([value is None for value in column]) for column in columns],
                layer=layer.name,
                driver="GPKG",
                geometry_type=min(layer.geometry_types) if len(layer.geometry_types) == 1 else "Unknown",
                crs="EPSG:4326",
                append=is_appending,
                layer_metadata={"ATTRIBUTION": notice},
                # Older GDALs, and the QGIS builds on them, warn about version 1.4.
                dataset_options={"VERSION": "1.3"},
                layer_options=options | {"DESCRIPTION": notice},
            )
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise GeoGeniusError(
                f"Cannot write layer {layer.name!r} to a GeoPackage: {error}. Use --format geojson."
            ) from error
        is_appending = True
