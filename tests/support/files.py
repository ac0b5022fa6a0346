"""Builders of small data files."""

import io
import json
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pyogrio
import shapely


def build_feature(code, geometry=None, name=..., **properties):
    """Return a GeoJSON feature. `geometry` is a shapely geometry, a GeoJSON geometry, or the bounds of a box."""
    if isinstance(geometry, tuple):
        geometry = shapely.box(*geometry)
    if isinstance(geometry, shapely.Geometry):
        geometry = json.loads(shapely.to_geojson(geometry))
    name = f"Area {code}" if name is ... else name
    return {"type": "Feature", "properties": {"code": code, "name": name, **properties}, "geometry": geometry}


def build_geojson(*features, **members):
    return json.dumps({"type": "FeatureCollection", **members, "features": features}, ensure_ascii=False).encode()


def build_named_crs(name):
    """Return a `crs` member of GeoJSON 2008."""
    return {"type": "name", "properties": {"name": name}}


def build_zip(entries, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write_with_gdal(
    file_name, geometries, fields=None, *, crs="EPSG:4326", geometry_type="Unknown", layers=(None,), **options
):
    """Return the content of each file that GDAL writes, by path. The default fields are a code and a name."""
    feature_count = len(geometries)
    fields = fields or {
        "code": [f"{number:02}" for number in range(1, feature_count + 1)],
        "name": [f"Área {number}" for number in range(1, feature_count + 1)],
    }
    wkb = np.array(
        [
            geometry if isinstance(geometry, bytes | None) else shapely.to_wkb(geometry, flavor="iso")
            for geometry in geometries
        ],
        object,
    )
    columns = [
        np.array(values, object if any(isinstance(value, str) for value in values) else None)
        for values in fields.values()
    ]
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        for layer in layers:
            pyogrio.raw.write(
                str(Path(directory, file_name)),
                wkb,
                columns,
                list(fields),
                crs=crs,
                geometry_type=geometry_type,
                layer=layer,
                **options,
            )
        return {
            str(path.relative_to(directory)): path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()
        }


def build_shapefile_parts(geometries, fields=None, stem="zones", geometry_type="Polygon", **options):
    return write_with_gdal(f"{stem}.shp", geometries, fields, geometry_type=geometry_type, **options)
