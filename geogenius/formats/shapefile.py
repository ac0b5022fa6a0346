"""Reading shapefiles, with validation and strict decoding that GDAL omits."""

import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import polars as pl
from pyogrio.errors import CRSError

from geogenius.errors import DataError
from geogenius.formats import GEOMETRY, ROW
from geogenius.formats.dbf import NumberParser, TextDecoder, format_dates, get_driver_encoding, retype_fields_as_text
from geogenius.formats.fields import FieldSelection
from geogenius.formats.gdal import GdalLayer
from geogenius.formats.text import resolve_declared_encoding
from geogenius.formats.wkb import VERTEX_BYTES, encode_polygon

SHAPEFILE_SUFFIXES = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".cst")

_FILE_HEADER_BYTES = 100
_POLYGON_TYPES = (5, 15, 25)
# The shape type, the bounding box, the part count and the vertex count.
_POLYGON_HEADER = struct.Struct("<I32xII")


class ShapefileLayer(GdalLayer):
    """A shapefile. `shp_path` and its sidecar files must be temporary copies, because they are modified."""

    has_ungrouped_rings = True

    def __init__(self, shp_path: Path, encoding: str | None) -> None:
        self._shp_path = shp_path
        self._check_file_sizes()
        self._text_encoding = encoding or self._read_declared_encoding()
        # Latin-1 maps bytes to characters one to one, so GDAL returns exactly what the file holds. pyogrio's encoding
        # argument would set a thread's GDAL option, which another reader resets when it is garbage-collected.
        shp_path.with_suffix(".cpg").write_text("ISO-8859-1")
        self._dbf_fields = retype_fields_as_text(shp_path.with_suffix(".dbf"))
        self._prj_text = self._read_text(".prj")
        if self._prj_text and '"D_ETRS89"' in self._prj_text:
            # PROJ resolves this spelling to Ireland's IRENET95.
            shp_path.with_suffix(".prj").write_text(self._prj_text.replace('"D_ETRS89"', '"D_ETRS_1989"'), "utf-8")
        try:
            super().__init__(str(shp_path), None)
        except DataError as error:
            if not isinstance(error.__cause__, CRSError):
                raise
            shp_path.with_suffix(".prj").unlink()
            super().__init__(str(shp_path), None)
        self.fields = [name.encode("latin-1").decode(self._text_encoding or "utf-8", "replace") for name in self.fields]

    def read_crs_text(self) -> str | None:
        return self._prj_text

    def read(self, selection: FieldSelection, batch_size: int) -> Iterator[pl.DataFrame]:
        fields = {name: self._dbf_fields[index] for name, index in selection.find_field_indexes(self.fields).items()}
        parsers = {name: NumberParser(name, field, selection) for name, field in fields.items() if field.is_numeric}
        decoder = TextDecoder(self._text_encoding)
        for batch, feature_ids in self.read_typed_batches(selection, batch_size):
            columns = {column.name: column for column in batch.get_columns()}
            for name, field in fields.items():
                if field.is_date:
                    columns[name] = format_dates(columns[name])
                elif columns[name].dtype == pl.String and not field.is_numeric:
                    columns[name] = decoder.decode_column(columns[name], field, batch[ROW])
            if batch[GEOMETRY].has_nulls():
                records = zip(batch[GEOMETRY], feature_ids, batch[ROW], strict=True)
                geometries = [wkb or self._read_polygon(index, row_number) for wkb, index, row_number in records]
                columns[GEOMETRY] = pl.Series(GEOMETRY, geometries, pl.Binary)
            numbers = {name: parser.parse_values(columns[name], batch[ROW]) for name, parser in parsers.items()}
            yield selection.convert_batch(pl.DataFrame(list(columns.values())), numbers)
        decoder.check_encoding()
        for parser in parsers.values():
            parser.check_overflow()

    def check_row_count(self, row_count: int) -> None:
        """Skip the check: the header's count includes deleted records, so the file sizes are checked instead."""

    def _read_polygon(self, record_index: int, row_number: int) -> bytes | None:
        """Read a record for which GDAL has no geometry: it is null, has an empty ring, or is damaged."""
        index_entry = self._read_bytes(".shx", _FILE_HEADER_BYTES + 8 * record_index, 8)
        offset, size = (2 * word_count for word_count in struct.unpack(">II", index_entry))
        record = self._read_bytes(".shp", offset + 8, size).ljust(_POLYGON_HEADER.size, b"\0")
        shape_type, ring_count, vertex_count = _POLYGON_HEADER.unpack_from(record)
        if shape_type == 0 or ring_count == vertex_count == 0:
            return None
        vertices_offset = _POLYGON_HEADER.size + 4 * ring_count
        if shape_type in _POLYGON_TYPES and vertices_offset + VERTEX_BYTES * vertex_count <= len(record):
            starts = [*struct.unpack_from(f"<{ring_count}I", record, _POLYGON_HEADER.size), vertex_count]
            if starts[0] == 0 and starts == sorted(starts):
                offsets = [vertices_offset + VERTEX_BYTES * start for start in starts]
                return encode_polygon([record[start:end] for start, end in pairwise(offsets)])
        raise DataError(f"feature {row_number}: its shape in the .shp is damaged. Obtain the file again.")

    def _get_file_size(self, suffix: str) -> int:
        if not (path := self._shp_path.with_suffix(suffix)).exists():
            raise DataError(f"the shapefile lacks its {suffix} file. Zip the .shp, .shx, .dbf and .prj together.")
        return path.stat().st_size

    def _read_bytes(self, suffix: str, offset: int, size: int) -> bytes:
        if self._get_file_size(suffix) < offset + size:
            raise _build_truncation_error(suffix)
        with self._shp_path.with_suffix(suffix).open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def _read_text(self, suffix: str) -> str | None:
        path = self._shp_path.with_suffix(suffix)
        return (path.read_text("utf-8-sig", "replace").strip() or None) if path.exists() else None

    def _check_file_sizes(self) -> None:
        """Raise `DataError` for a truncated file, which GDAL would read partially without an error."""
        for suffix in ".shp", ".shx":
            magic, word_count = struct.unpack(">I20xI", self._read_bytes(suffix, 0, 28))
            if magic != 9994 or self._get_file_size(suffix) < 2 * word_count:
                raise _build_truncation_error(suffix)
        shape_count = (2 * word_count - _FILE_HEADER_BYTES) // 8
        record_count, header_size, record_size = struct.unpack("<4xIHH", self._read_bytes(".dbf", 0, 12))
        if self._get_file_size(".dbf") < header_size + record_count * record_size:
            raise _build_truncation_error(".dbf")
        if record_count != shape_count:
            raise DataError(
                f"the shapefile has {shape_count} shapes and {record_count} records, which cannot be paired. "
                "Export the file again."
            )

    def _read_declared_encoding(self) -> str | None:
        # GeoServer writes a .cst instead of a .cpg.
        for suffix in ".cpg", ".cst":
            if declared_encoding := self._read_text(suffix):
                return resolve_declared_encoding(declared_encoding[:40], f"the {suffix} file")
        return get_driver_encoding(self._read_bytes(".dbf", 29, 1)[0])


def _build_truncation_error(suffix: str) -> DataError:
    return DataError(f"the {suffix} file is truncated or damaged. Obtain the file again.")
