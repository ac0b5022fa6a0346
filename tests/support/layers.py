"""Reading a file's content with the format readers alone, without a database."""

import struct
import tempfile
from pathlib import Path

import polars as pl

from geogenius.formats.fields import FieldSelection
from geogenius.formats.vector import open_layer


def open_content(content, parent_directory, **options):
    work_dir = Path(tempfile.mkdtemp(dir=parent_directory))
    (path := work_dir / "input").write_bytes(content.encode() if isinstance(content, str) else content)
    return open_layer(path, work_dir, **options)


def read_content(content, parent_directory, selection=None, **options):
    """Return all rows as one frame. The default selection inspects every field, as `init` does."""
    layer = open_content(content, parent_directory, **options)
    return pl.concat(layer.read(selection or FieldSelection(layer.fields), 2))


def decode_rings(wkb):
    """Return the rings of a polygon or multipolygon as lists of vertices, even those that GEOS cannot parse."""
    rings = []
    is_multipolygon = wkb[1] == 6
    offset = 9 * is_multipolygon
    while offset < len(wkb):
        (ring_count,) = struct.unpack_from("<I", wkb, offset + 5)
        offset += 9
        for _ in range(ring_count):
            end = offset + 4 + 16 * struct.unpack_from("<I", wkb, offset)[0]
            rings.append(list(struct.iter_unpack("<2d", wkb[offset + 4 : end])))
            offset = end
    return rings
