"""The SQL files: migrations, which only ever gain versions, and the current definitions of functions and views."""

from pathlib import Path

from geogenius.catalog.connection import Database

_SQL_DIRECTORY = Path(__file__).parent.parent / "sql"

MIGRATION_DIRECTORIES = {
    int(directory.name.partition("_")[0]): directory for directory in sorted(_SQL_DIRECTORY.glob("migrations/*_*"))
}
"""The directory of each schema version, in order."""


def run_migration_files(db: Database, version: int, *steps: str) -> None:
    """Run the files of a migration whose names have one of `steps` after their number."""
    for path in sorted(MIGRATION_DIRECTORIES[version].glob("*.sql")):
        if path.stem.split("_")[1] in steps:
            db.execute(path.read_bytes())


def run_definitions(db: Database) -> None:
    """Create or replace every function, view and trigger."""
    for path in sorted(_SQL_DIRECTORY.glob("definitions/*.sql")):
        db.execute(path.read_bytes())
