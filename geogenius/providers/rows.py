"""A base class for providers that process one row at a time instead of a batch."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import polars as pl
import shapely

from geogenius.errors import DataError
from geogenius.formats import ROW
from geogenius.providers.contract import BatchProvider, NameKind, Normalized, OptionsT, RelationType, Staging
from geogenius.providers.frames import AREAS, CODES, EDGES, NAMES, Columns

Row = dict[str, Any]


@dataclass(frozen=True)
class Name:
    name: str
    kind: NameKind = "alias"
    locale: str | None = None


@dataclass(frozen=True)
class Area:
    authority: str
    area_type: str
    code: str
    name: str | None = None
    """The official name."""
    geometry: shapely.Geometry | None = None
    """In longitude and latitude: polygons for a boundary, or a point for a centroid."""
    attributes: Mapping[str, Any] | None = None
    names: Sequence[Name] = ()
    codes: Mapping[str, str] = field(default_factory=dict)
    """External codes, by type."""
    implied: bool = False
    """True for an area that the row only references, such as its parent."""

    @property
    def key(self) -> str:
        return f"{self.authority}:{self.area_type}:{self.code}"


@dataclass(frozen=True)
class Edge:
    parent: Area
    child: Area
    relation: RelationType = "contains"


class RowProvider(BatchProvider[OptionsT]):
    """A subclass implements `rows` and `areas`, and optionally `edges`."""

    def rows(self, staging: Staging) -> Iterable[Row]:
        """Parse one file into JSON-serializable rows."""
        raise NotImplementedError

    def areas(self, row: Row) -> Iterable[Area]:
        """Return the areas that a row describes. A row that yields none is counted as skipped."""
        raise NotImplementedError

    def edges(self, row: Row) -> Iterable[Edge]:
        """Return the relations that a row states explicitly."""
        return ()

    def stage(self, staging: Staging) -> Iterator[pl.DataFrame]:
        numbered_rows = enumerate(map(json.dumps, self.rows(staging)), 1)
        while batch := list(islice(numbered_rows, staging.batch_size)):
            yield pl.DataFrame(batch, schema={ROW: pl.Int64, "json": pl.String}, orient="row")

    def normalize(self, batch: pl.DataFrame) -> Normalized:
        numbered_areas = []
        for row_number, text in batch.iter_rows():
            try:
                numbered_areas += [(row_number, area) for area in self.areas(json.loads(text))]
            except DataError as error:
                raise DataError(f"{self.row_noun} {row_number}: {error}") from error
        areas = [
            (
                *(row_number, area.authority, area.area_type, area.code, area.name, area.implied),
                shapely.to_wkb(area.geometry),
                None if area.attributes is None else json.dumps(dict(area.attributes), allow_nan=False),
            )
            for row_number, area in numbered_areas
        ]
        names = [
            (row_number, area.key, name.name, name.kind, name.locale)
            for row_number, area in numbered_areas
            for name in area.names
        ]
        codes = [(row_number, area.key, *code) for row_number, area in numbered_areas for code in area.codes.items()]
        skipped_count = batch.height - len({row_number for row_number, _ in numbered_areas})
        return Normalized(
            [_build_frame(areas, AREAS)],
            [_build_frame(names, NAMES)],
            [_build_frame(codes, CODES)],
            {"no_area": skipped_count},
        )

    def asserted_relations(self, batch: pl.DataFrame) -> Sequence[pl.DataFrame]:
        edges = [
            (row_number, edge.parent.key, edge.child.key, edge.relation)
            for row_number, text in batch.iter_rows()
            for edge in self.edges(json.loads(text))
        ]
        return [_build_frame(edges, EDGES)]


def _build_frame(rows: Sequence[tuple[Any, ...]], columns: Columns) -> pl.DataFrame:
    return pl.DataFrame(rows, schema={name: dtype for name, (dtype, _) in columns.items()}, orient="row")
