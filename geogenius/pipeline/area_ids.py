"""Assignment of area ids, and resolution of every reference to an area."""

from dataclasses import dataclass
from typing import get_args

import polars as pl

from geogenius.errors import DataError
from geogenius.formats import ROW
from geogenius.pipeline.records import SourceRecords
from geogenius.pipeline.staged_file import StagedFile
from geogenius.providers.contract import RelationType

_MAX_EXAMPLES = 5


@dataclass(frozen=True)
class IdentifiedRecords(SourceRecords):
    """Records in which each row has an `area_id`. Edges are unique, and have only their type and two ids."""

    keys: pl.DataFrame
    """Every area_key in order, with consecutive ids."""


def assign_area_ids(records: SourceRecords, release_id: int) -> IdentifiedRecords:
    """Number the areas in key order. Raise `DataError` for a reference to an unknown area or a parent conflict."""
    keys = pl.concat([records.areas["area_key"], records.implied_areas["area_key"]]).unique().sort().to_frame()
    # The release's id in the high bits makes an area's id unique in the whole catalog.
    keys = keys.with_columns(area_id=pl.int_range(pl.len(), dtype=pl.Int64) + (release_id << 32))
    areas, implied_areas, names, codes = (
        rows.with_columns(area_id=_get_area_ids(rows, "area_key", keys, records.files))
        for rows in (records.areas, records.implied_areas, records.names, records.codes)
    )
    id_columns = {
        f"{role}_area_id": _get_area_ids(records.edges, f"{role}_area_key", keys, records.files)
        for role in ("parent", "child")
    }
    relation_type = pl.col("relation_type").cast(pl.Enum(get_args(RelationType)))
    edges = records.edges.select(relation_type, **id_columns).with_row_index().unique(list(id_columns), keep="last")
    _check_single_parent(edges, records)
    return IdentifiedRecords(records.files, areas, implied_areas, names, codes, edges.drop("index"), keys)


def _get_area_ids(rows: pl.DataFrame, column: str, keys: pl.DataFrame, files: list[StagedFile]) -> pl.Series:
    ids = rows.select(area_key=column).join(keys, "area_key", "left", maintain_order="left")["area_id"]
    if ids.has_nulls():
        unresolved_rows = rows.filter(ids.is_null()).unique(column, keep="first", maintain_order=True)
        examples = [
            f"{key} ({files[file_index].format_row_location(row_number)})"
            for key, file_index, row_number in unresolved_rows.select(column, "file_index", ROW)[:_MAX_EXAMPLES].rows()
        ]
        raise DataError(
            f"{unresolved_rows.height} referenced areas are not in any source: {', '.join(examples)}. Add a source "
            "that has them, use implied_areas instead of parents, or restore leading zeros with code_width."
        )
    return ids


def _check_single_parent(edges: pl.DataFrame, records: SourceRecords) -> None:
    """Raise if two parents of one type are asserted to contain an area. The column `index` indexes `records.edges`."""
    containing_edges = edges.filter(pl.col("relation_type") == "contains").filter(
        pl.col("child_area_id").is_duplicated()
    )
    conflicts = (
        records.edges[containing_edges["index"].sort()]
        .group_by("child_area_key", parent_type=pl.col("parent_area_key").str.extract(":([^:]*):"), maintain_order=True)
        .agg("parent_area_key", "file_index", ROW)
        .filter(pl.col(ROW).list.len() > 1)
    )
    if conflicts.is_empty():
        return
    lines = []
    for child_key, _, *columns in conflicts.head(_MAX_EXAMPLES).iter_rows():
        parents = [
            f"{key} ({records.files[file_index].format_row_location(row_number)})"
            for key, file_index, row_number in zip(*columns, strict=True)
        ]
        lines.append(f"  {child_key} is in {' and in '.join(parents[:_MAX_EXAMPLES])}")
    raise DataError(
        f"Two parents of one type are asserted to contain the same area ({conflicts.height} conflicts):\n"
        + "\n".join(lines)
        + "\nCorrect the rows or, if an area does lie in several parents, set relation: overlaps for that parent."
    )
