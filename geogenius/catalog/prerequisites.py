"""What a database needs before the first migration: the extensions and an empty schema."""

import psycopg
from psycopg import sql

from geogenius.catalog.connection import Database
from geogenius.errors import SchemaError

_EXTENSIONS = ("postgis", "pg_trgm", "unaccent", "btree_gist")


def create_extensions(db: Database) -> None:
    """Check the server, and create the extensions that the database lacks."""
    if db.connection.info.server_version < 150000:
        raise SchemaError("GeoGenius needs PostgreSQL 15 or newer.")
    if (encoding := db.fetch_value("SHOW server_encoding")) != "UTF8":
        raise SchemaError(f"The database is encoded as {encoding}. Create one with ENCODING 'UTF8'.")
    if db.fetch_value("""SELECT to_regcollation('"und-x-icu"')""") is None:
        raise SchemaError("GeoGenius needs a PostgreSQL that was built with ICU, to search names in every script.")
    installed_extensions = {name for (name,) in db.execute("SELECT extname FROM pg_extension")}
    statements = [
        f"CREATE EXTENSION IF NOT EXISTS {name} SCHEMA public;"
        for name in _EXTENSIONS
        if name not in installed_extensions
    ]
    try:
        for statement in statements:
            db.connection.execute(statement)
    except (
        psycopg.errors.InsufficientPrivilege,
        psycopg.errors.FeatureNotSupported,
        psycopg.errors.UndefinedFile,
    ) as error:
        raise SchemaError(
            f"PostgreSQL: {error.diag.message_primary}. Have an administrator install PostGIS and run this in the "
            f"database {db.connection.info.dbname}: {' '.join(statements)}"
        ) from error
    postgis_version = db.fetch_value("SELECT extversion FROM pg_extension WHERE extname = 'postgis'")
    if [int(part) for part in postgis_version.split(".")[:2]] < [3, 3]:
        raise SchemaError(f"GeoGenius needs PostGIS 3.3 or newer, and the database has {postgis_version}.")


def create_schema(db: Database) -> None:
    """Create the schema, unless an empty one exists, and its table of applied migrations."""
    schema = sql.Identifier(db.schema)
    if db.fetch_value("SELECT count(*) FROM pg_class WHERE relnamespace = to_regnamespace(%s)", [db.schema]):
        raise SchemaError(f"Schema {db.schema!r} is not empty. Set --schema to an empty or new schema.")
    try:
        # IF NOT EXISTS would require the CREATE privilege even if an administrator has already created the schema.
        if db.fetch_value("SELECT to_regnamespace(%s)", [db.schema]) is None:
            db.connection.execute(sql.SQL("CREATE SCHEMA {}").format(schema))
        db.connection.execute(
            sql.SQL(
                "CREATE TABLE {}.geogenius_migration"
                " (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"
            ).format(schema)
        )
    except psycopg.errors.InsufficientPrivilege as error:
        role = sql.Identifier(db.connection.info.user)
        remedy = sql.SQL("CREATE SCHEMA IF NOT EXISTS {0}; ALTER SCHEMA {0} OWNER TO {1};").format(schema, role)
        raise SchemaError(
            f"PostgreSQL: {error.diag.message_primary}. Have an administrator run: {remedy.as_string()}"
        ) from error
