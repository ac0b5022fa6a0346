"""Temporary catalogs for comparing manifests, and the removal of those that killed processes left."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import sql

from geogenius.catalog import migrations
from geogenius.catalog.connection import Database
from geogenius.errors import GeoGeniusError

_NAME_PREFIX = "geogenius_trial_"
# The comment distinguishes a temporary schema from a user's schema of a similar name.
_COMMENT = "Temporary schema of geogenius diff or report. Once that command has ended, geogenius sweep drops it."
_LOCK_TIMEOUT = "2s"

# Names are never reused, so a schema whose advisory lock is free stays abandoned.
_SELECT_ABANDONED = """
    SELECT nspname FROM pg_namespace
    WHERE CASE WHEN starts_with(nspname, %s) AND obj_description(oid, 'pg_namespace') = %s
                    AND pg_has_role(nspowner, 'USAGE')
               THEN pg_try_advisory_xact_lock_shared(hashtextextended(nspname, 0)) END
    ORDER BY nspname"""


@contextmanager
def open_temporary_schema(db: Database) -> Iterator[Database]:
    """Yield a connection to a new, empty catalog in the database of `db`, and drop that catalog afterwards."""
    drop_abandoned_schemas(db)
    schema = _NAME_PREFIX + secrets.token_hex(6)
    try:
        with Database(db.get_environment()["GEOGENIUS_DATABASE_URL"], schema, timeout=db.timeout) as temporary_db:
            temporary_db.require_session()
            # The server releases this lock when the connection ends, however the process exits.
            temporary_db.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [schema])
            with temporary_db.transaction():
                migrations.migrate(temporary_db)
                temporary_db.execute(sql.SQL("COMMENT ON SCHEMA {} IS {}").format(sql.Identifier(schema), _COMMENT))
            yield temporary_db
    finally:
        _drop_schema(db, schema)


def list_abandoned_schemas(db: Database) -> list[str]:
    """Return the temporary schemas that no process uses, and that this role may drop."""
    return [schema for (schema,) in db.execute(_SELECT_ABANDONED, [_NAME_PREFIX, _COMMENT])]


def drop_abandoned_schemas(db: Database) -> list[str]:
    """Drop the abandoned schemas, and return the names of the dropped ones."""
    return [schema for schema in list_abandoned_schemas(db) if _drop_schema(db, schema)]


def _drop_schema(db: Database, schema: str) -> bool:
    """Return False if another session holds a lock in it, as the last statement of a killed process can."""
    try:
        with db.transaction():
            db.execute("SELECT set_config('lock_timeout', %s, true)", [_LOCK_TIMEOUT])
            db.execute(sql.SQL("DROP SCHEMA IF EXISTS {} CASCADE").format(sql.Identifier(schema)))
    except GeoGeniusError as error:
        if isinstance(error.__cause__, psycopg.errors.LockNotAvailable):
            return False
        raise
    return True
