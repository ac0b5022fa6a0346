"""Reading GeoPackages, with validation that GDAL omits."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl

from geogenius.errors import DataError
from geogenius.formats.fields import FieldSelection
from geogenius.formats.gdal import GdalLayer, extract_nested_values

# SQLite stores any value in any column, and GDAL casts it to the column's type: 2A004 becomes 2, and
# 2020-02-30 becomes 2020-03-01.
_VALID_VALUE_CONDITIONS = {
    "bool": "{column} IN (0, 1)",
    "int16": "typeof({column}) = 'integer' AND {column} BETWEEN -32768 AND 32767",
    "int32": "typeof({column}) = 'integer' AND {column} BETWEEN -2147483648 AND 2147483647",
    "int64": "typeof({column}) = 'integer'",
    "float32": "typeof({column}) IN ('integer', 'real')",
    "float64": "typeof({column}) IN ('integer', 'real')",
    "datetime64[D]": "date({column}, '+0 days') IS {column}",
    "datetime64[ms]": "{column} GLOB '????-??-??T??:??:??*' AND datetime({column}) IS NOT NULL"
    " AND date(substr({column}, 1, 10), '+0 days') IS substr({column}, 1, 10)",
}


class GeoPackageLayer(GdalLayer):
    # These are about dates, whose stored values `read` restores.
    ignored_messages = ("Invalid content for record", "Unexpected data type for record")

    def __init__(self, path: Path, layer: str | None) -> None:
        self._path = path
        with self._open_database() as database:
            # Views and virtual tables have no pages of their own.
            tables = database.execute("SELECT lower(name) FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
            self._tables = {name for (name,) in tables}
            computed_tables = database.execute(
                "SELECT name FROM sqlite_master WHERE rootpage = 0 AND type <> 'trigger'"
            )
            has_computed_metadata = any(name.lower().startswith("gpkg") for (name,) in computed_tables)
        if has_computed_metadata or "gpkg_contents" not in self._tables:
            raise DataError("the file is an SQLite database, not a GeoPackage. Export the layer as a GeoPackage.")
        super().__init__(str(path), layer)

    def check_layer(self) -> None:
        if self.name.lower() not in self._tables:
            raise DataError(
                f"the layer {self.name} is a view or a virtual table, which could read other files. "
                "Export it as a table."
            )

    def read_crs_text(self) -> str | None:
        if not {"gpkg_spatial_ref_sys", "gpkg_geometry_columns"} <= self._tables:
            return None
        query = """
            SELECT definition FROM gpkg_spatial_ref_sys JOIN gpkg_geometry_columns USING (srs_id)
            WHERE lower(table_name) = lower(?)
        """
        with self._open_database() as database:
            row = database.execute(query, [self.name]).fetchone()
        return str(row[0]) if row and row[0] else None

    def read(self, selection: FieldSelection, batch_size: int) -> Iterator[pl.DataFrame]:
        indexes = selection.find_field_indexes(self.fields)
        mistyped_values = {name: self._read_mistyped_values(self.fields[index]) for name, index in indexes.items()}
        for batch, feature_ids in self.read_typed_batches(selection, batch_size):
            corrected_values = {
                name: list(map(stored_values.get, feature_ids, _format_dates(batch[name])))
                for name, stored_values in mistyped_values.items()
                if stored_values
            }
            yield selection.convert_batch(batch, {**extract_nested_values(batch), **corrected_values})

    def _read_mistyped_values(self, field: str) -> dict[int, object]:
        """Return the stored values that do not fit the field's type, by feature id."""
        if not (condition := _VALID_VALUE_CONDITIONS.get(self.field_types.get(field, ""))):
            return {}
        column = _quote_identifier(field)
        query = f"""
            SELECT _rowid_, {column} FROM {_quote_identifier(self.name)}
            WHERE {column} IS NOT NULL AND NOT ({condition.format(column=column)})
        """
        with self._open_database() as database:
            rows = database.execute(query)
            return {feature_id: value.hex() if isinstance(value, bytes) else value for feature_id, value in rows}

    @contextmanager
    def _open_database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(f"{self._path.absolute().as_uri()}?immutable=1", uri=True)) as database:
                yield database
        except sqlite3.Error as error:
            raise DataError(f"the GeoPackage is truncated or damaged ({error}). Obtain the file again.") from None


def _quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _format_dates(column: pl.Series) -> pl.Series:
    return column.cast(pl.String) if column.dtype == pl.Date else column
