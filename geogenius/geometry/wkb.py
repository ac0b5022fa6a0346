"""Parsing WKB, including rings that have too few vertices for GEOS."""

import io
import struct

import numpy as np
import shapely

from geogenius.geometry import Geometries, GeometryError

_POINT, _LINE_STRING, _POLYGON, _GEOMETRY_COLLECTION = 1, 2, 3, 7
_MIN_RING_VERTICES = 4
_EWKB_Z, _EWKB_M, _EWKB_SRID = 1 << 31, 1 << 30, 1 << 29


def parse_wkb(wkb: Geometries) -> Geometries:
    """Return two-dimensional geometries with closed rings, and None for a null or empty one.

    A ring with too few vertices is padded, so that `clean_geometries` drops it and counts the repair.
    """
    with np.errstate(invalid="ignore"):
        geometries: Geometries = shapely.from_wkb(wkb, on_invalid="fix")
        for index in np.flatnonzero(shapely.is_missing(geometries) & np.not_equal(wkb, np.array(None))):
            try:
                geometries[index] = shapely.from_wkb(_pad_rings(io.BytesIO(wkb[index])))
            except (struct.error, ValueError, RecursionError, shapely.errors.GEOSException) as error:
                raise GeometryError(index, f"its geometry is malformed ({error}). Export the file again.") from None
    geometries[shapely.is_empty(geometries)] = None
    has_extra_ordinates = shapely.get_coordinate_dimension(geometries) > 2
    geometries[has_extra_ordinates] = shapely.force_2d(geometries[has_extra_ordinates])
    return geometries


def _pad_rings(stream: io.BytesIO) -> bytes:
    """Copy one geometry from `stream`, closing and padding each ring and omitting those that have no vertices."""
    header = stream.read(5)
    count_format = struct.Struct("<I" if header.startswith(b"\x01") else ">I")
    (type_code,) = count_format.unpack(header[1:])
    header += stream.read(4 if type_code & _EWKB_SRID else 0)
    # ISO WKB adds 1000 for Z and 2000 for M. Extended WKB sets flags instead.
    iso_dimensions, geometry_type = divmod(type_code & 0xFFFF, 1000)
    vertex_size = 8 * (2 + (iso_dimensions | (type_code & (_EWKB_Z | _EWKB_M))).bit_count())

    def read_count() -> int:
        return int(count_format.unpack(stream.read(4))[0])

    def pad_vertices() -> bytes:
        vertices = stream.read(read_count() * vertex_size)
        if vertices:
            is_unclosed = not vertices.endswith(vertices[:vertex_size])
            missing_count = max(is_unclosed, _MIN_RING_VERTICES - len(vertices) // vertex_size)
            vertices += vertices[:vertex_size] * missing_count
        return count_format.pack(len(vertices) // vertex_size) + vertices

    if geometry_type == _POINT:
        return header + stream.read(vertex_size)
    if geometry_type == _LINE_STRING:
        return header + pad_vertices()
    if geometry_type == _POLYGON:
        members = [ring for _ in range(read_count()) if len(ring := pad_vertices()) > count_format.size]
    elif _POLYGON < geometry_type <= _GEOMETRY_COLLECTION:
        members = [_pad_rings(stream) for _ in range(read_count())]
    else:
        raise ValueError(f"WKB type {geometry_type} is not supported")
    return b"".join([header, count_format.pack(len(members)), *members])
