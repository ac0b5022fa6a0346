"""The state that passes from one phase to later ones."""

from pathlib import Path

import polars as pl

from geogenius.pipeline.geometry_store import GeometryStore
from geogenius.pipeline.loader import Loader
from geogenius.pipeline.merge import ReleaseTables
from geogenius.pipeline.staged_file import StagedFile


class PhaseOutputs:
    """Each attribute is set by one phase, and reading it earlier raises `AttributeError`.

    The values stay in memory until the last phase ends, so store only what a later phase reads.
    """

    # Set by downloading.
    artifact_paths: dict[str, Path]
    """By logical name. Optional artifacts that were not found are omitted."""

    # Set by staging.
    staged_files: list[StagedFile]

    # Set by normalizing.
    tables: ReleaseTables
    asserted_edges: pl.DataFrame
    geometry_store: GeometryStore
    loader: Loader
