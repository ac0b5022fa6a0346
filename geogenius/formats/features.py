"""Batching the features of the formats that are parsed without GDAL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from geogenius.errors import DataError
from geogenius.formats import GEOMETRY, ROW
from geogenius.formats.fields import FieldSelection
from geogenius.formats.values import MAX_NESTING_DEPTH

MAX_BATCH_BYTES = 16 * 2**20

Feature = tuple[Mapping[str, object], bytes | None]
"""A feature's values by field name, and its WKB."""


class FeatureLayer(ABC):
    """A `Layer` that builds its batches from individual features."""

    fields: list[str]
    crs: str | None = None
    default_crs: str | None = "OGC:CRS84"
    has_ungrouped_rings = False

    @abstractmethod
    def iter_features(self) -> Iterator[Feature]:
        """Yield every feature, in the file's order."""

    def read(self, selection: FieldSelection, batch_size: int) -> Iterator[pl.DataFrame]:
        row_count = 0
        for features in _split_into_batches(self.iter_features(), batch_size):
            value_lists = {
                name: [values.get(self.fields[index]) for values, _ in features]
                for name, index in selection.find_field_indexes(self.fields).items()
            }
            row_numbers = pl.Series(ROW, range(row_count + 1, row_count + 1 + len(features)), pl.Int64)
            geometries = pl.Series(GEOMETRY, [wkb for _, wkb in features], pl.Binary)
            yield selection.convert_batch(pl.DataFrame([row_numbers, geometries]), value_lists)
            row_count += len(features)


def check_geometry_depth(depth: int, row_number: int) -> None:
    if depth > MAX_NESTING_DEPTH:
        raise DataError(
            f"feature {row_number}: its geometry is nested deeper than the limit of {MAX_NESTING_DEPTH} levels. "
            "Flatten it."
        )


def _split_into_batches(features: Iterable[Feature], batch_size: int) -> Iterator[list[Feature]]:
    batch: list[Feature] = []
    byte_count = 0
    for feature in features:
        batch.append(feature)
        byte_count += len(feature[1] or b"")
        if len(batch) == batch_size or byte_count > MAX_BATCH_BYTES:
            yield batch
            batch, byte_count = [], 0
    if batch:
        yield batch
