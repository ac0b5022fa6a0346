"""Builders of GeoPackages and other single-file formats that GDAL writes."""

import sqlite3
from contextlib import closing

from shapely import box

from tests.support.files import write_with_gdal

SQUARES = [box(0, 0, 1, 1), box(1, 0, 2, 1)]


def build_gdal_file(name, *arguments, **options):
    """Return the content of the file `name` as `write_with_gdal` writes it. The default geometries are SQUARES."""
    return write_with_gdal(name, *arguments or [SQUARES], **options)[name]


def edit_geopackage(content, tmp_path, script):
    (path := tmp_path / "edited.gpkg").write_bytes(content)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path.read_bytes()


def build_geopackage(tmp_path, script):
    return edit_geopackage(
        build_gdal_file("a.gpkg", [box(index, 0, index + 1, 1) for index in range(5)], SPATIAL_INDEX="NO"),
        tmp_path,
        script,
    )
