"""Layers that GDAL reads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import msgspec
import nanoarrow
import polars as pl
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from geogenius.errors import DataError
from geogenius.formats import GEOMETRY, ROW
from geogenius.formats.fields import FieldSelection, ValueLists
from geogenius.formats.gdal_messages import Message, MessageLog, capture_messages
from geogenius.formats.layer import choose_layer
from geogenius.formats.text import build_decode_error
from geogenius.formats.values import MAX_NESTING_DEPTH, parse_number

# WKB types 8 to 14 are curves, and a collection (7) may hold them. 1000s mark Z and M.
_WKB_TYPE = pl.col(GEOMETRY).bin.slice(1, 2).bin.reinterpret(dtype=pl.UInt16, endianness="little") % 1000
_MAY_HAVE_CURVES = _WKB_TYPE.is_between(7, 14)
_decode_json = msgspec.json.Decoder(float_hook=parse_number).decode


class GdalLayer:
    """One layer of a dataset whose format is already known, so that GDAL does not have to detect it."""

    default_crs: str | None = None
    has_ungrouped_rings = False
    ignored_messages: tuple[str, ...] = ()
    """The beginnings of GDAL's messages about values that the subclass reads by other means."""

    def __init__(self, dataset: str, layer: str | None) -> None:
        self._dataset = dataset
        self._message_log = MessageLog()
        with _call_gdal() as messages:
            layers = pyogrio.list_layers(dataset)
            spatial_layers = [name for name, geometry in layers if geometry]
            self.name = choose_layer(list(layers[:, 0]) if layer or not spatial_layers else spatial_layers, layer)
            self.check_layer()
            info = pyogrio.read_info(dataset, layer=self.name)
        self._message_log.write(messages, self.name)
        self._stored_fields: list[str] = list(info["fields"])
        self._fid_column: str = info["fid_column"]
        self._feature_count: int = info["features"]
        self.field_types = dict(zip(self._stored_fields, map(str, info["dtypes"]), strict=True))
        self.fields = list(self._stored_fields)
        # Users see a GeoPackage's primary key as an ordinary column.
        if self._fid_column and self._fid_column not in self.fields:
            self.fields.append(self._fid_column)
        crs = info["crs"] or self.read_crs_text()
        self.crs: str | None = None if "undefined" in str(crs)[:40].lower() else crs

    def check_layer(self) -> None:
        """Raise `DataError` if the selected layer must not be read. Subclasses override this."""

    def read_crs_text(self) -> str | None:
        """Return the text of a CRS declaration that GDAL could not parse."""
        return None

    def read(self, selection: FieldSelection, batch_size: int) -> Iterator[pl.DataFrame]:
        for batch, _ in self.read_typed_batches(selection, batch_size):
            yield selection.convert_batch(batch, extract_nested_values(batch))

    def read_typed_batches(
        self, selection: FieldSelection, batch_size: int
    ) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        """Yield each batch in the file's own types, with GDAL's feature ids."""
        stored_fields = [*self._stored_fields, self._fid_column]
        stored_names = {name: stored_fields[index] for name, index in selection.find_field_indexes(self.fields).items()}
        options: dict[str, Any] = {
            "layer": self.name,
            "columns": list(set(stored_names.values())),
            "batch_size": batch_size,
            "return_fids": True,
            # Otherwise times are converted to UTC.
            "datetime_as_string": True,
        }
        row_count = 0
        with ExitStack() as stack:
            with _call_gdal() as messages:
                metadata, stream = stack.enter_context(pyogrio.raw.open_arrow(self._dataset, **options))
                chunks = nanoarrow.ArrayStream(stream).iter_chunks()
            self._message_log.write(messages, self.name)
            while True:
                with _call_gdal() as messages:
                    if (chunk := next(chunks, None)) is None:
                        break
                    frame = pl.DataFrame(chunk)
                    batch = _rename_columns(frame, stored_names, metadata, row_count + 1)
                    batch = self._linearize_curves(batch, frame.to_series(0))
                self._check_messages(messages, batch, selection)
                yield batch, frame.to_series(0)
                row_count += batch.height
        self.check_row_count(row_count)
        if error := next((message for message in messages if message.indicates_data_loss), None):
            raise _build_read_error(error.text)

    def check_row_count(self, row_count: int) -> None:
        if row_count < self._feature_count:
            raise DataError(
                f"the file declares {self._feature_count} features, and only {row_count} can be read. "
                "Obtain the file again."
            )

    def _check_messages(self, messages: list[Message], batch: pl.DataFrame, selection: FieldSelection) -> None:
        messages = [message for message in messages if not message.text.startswith(self.ignored_messages)]
        for message in messages:
            if message.is_error or (message.indicates_data_loss and selection.is_strict):
                # GDAL returns a geometry that it cannot read as null.
                null_geometry_rows = batch.filter(pl.col(GEOMETRY).is_null() & message.is_error)
                row_number = (null_geometry_rows if null_geometry_rows.height else batch)[ROW][0]
                raise DataError(
                    f"feature {row_number} or a later one is truncated or damaged, and GDAL would lose or alter its "
                    f"data: {message.text[:300]!r}. Correct it, or obtain the file again."
                )
        self._message_log.write(messages, self.name)

    def _linearize_curves(self, batch: pl.DataFrame, feature_ids: pl.Series) -> pl.DataFrame:
        """Convert curves, which GEOS does not support, to lines. Only GDAL's feature-by-feature reader does that."""
        indexes = batch.select(_MAY_HAVE_CURVES).to_series().arg_true()
        if indexes.is_empty():
            return batch
        linear_geometries = pyogrio.raw.read(
            self._dataset, layer=self.name, columns=[], fids=feature_ids[indexes].to_list(), force_2d=True
        )[2]
        geometries = batch[GEOMETRY].to_numpy(writable=True)
        geometries[indexes.to_numpy()] = linear_geometries
        return batch.with_columns(pl.Series(GEOMETRY, geometries.tolist(), pl.Binary))


@contextmanager
def _call_gdal() -> Iterator[list[Message]]:
    """Capture the messages of the block, and convert its exceptions to DataError."""
    try:
        with capture_messages() as messages:
            yield messages
    except (DataSourceError, DataLayerError, RuntimeError) as error:
        raise _build_read_error(str(error)) from error
    except UnicodeDecodeError:
        raise build_decode_error("a field or layer name", "utf-8") from None


def _build_read_error(cause: str) -> DataError:
    return DataError(f"GDAL cannot read the file, which may be truncated or damaged: {cause}. Obtain the file again.")


def _rename_columns(
    frame: pl.DataFrame, stored_names: dict[str, str], metadata: dict[str, Any], first_row_number: int
) -> pl.DataFrame:
    """Return the selected fields under the selection's names, with GEOMETRY and ROW."""
    geometry = pl.col(metadata["geometry_name"] or "wkb_geometry").ext.storage()
    reserved_columns = frame.select(
        (geometry if metadata["geometry_type"] else pl.lit(None, pl.Binary)).alias(GEOMETRY),
        pl.int_range(first_row_number, first_row_number + pl.len()).alias(ROW),
    )
    fields = [_validate_utf8(frame[stored_name]).alias(name) for name, stored_name in stored_names.items()]
    return pl.DataFrame([*fields, *reserved_columns.get_columns()])


def _validate_utf8(column: pl.Series) -> pl.Series:
    """Raise `DataError` for invalid UTF-8, which GDAL returns without validation."""
    if column.dtype != pl.String:
        return column
    try:
        return column.alias("text").cast(pl.Binary).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise DataError(
            f"the field {column.name} is not UTF-8 text, as this format requires. Export the file again."
        ) from None


def extract_nested_values(batch: pl.DataFrame) -> ValueLists:
    """Return the values of list fields, and of text fields that are declared to hold JSON."""
    value_lists = {}
    for column in batch.get_columns():
        if isinstance(column.dtype, pl.Extension) and column.dtype.ext_name() == "arrow.json":
            texts = _validate_utf8(column.ext.storage())
            value_lists[column.name] = [
                _parse_json(text, column.name, row_number) for text, row_number in zip(texts, batch[ROW], strict=True)
            ]
        elif column.dtype.is_nested():
            value_lists[column.name] = column.to_list()
    return value_lists


def _parse_json(text: str | None, field: str, row_number: int) -> object:
    try:
        return text and _decode_json(text)
    except msgspec.DecodeError:
        # GDAL writes a string to a JSON field without quotes.
        return text
    except RecursionError:
        raise DataError(
            f"feature {row_number}: the field {field!r} is nested deeper than the limit of {MAX_NESTING_DEPTH} levels. "
            "Flatten it."
        ) from None
