import pytest

from geogenius.catalog import Database
from tests.compatibility.schema1 import restore_catalog


@pytest.fixture(scope="session")
def schema1_template(server):
    with Database(server.get_url()) as admin:
        admin.execute("CREATE DATABASE schema1")
    restore_catalog(server.get_url("schema1"))
    return "schema1"


@pytest.fixture
def old_url(schema1_template, create_database, monkeypatch):
    """A database with the catalog of version 0.1.0, which the command line also uses."""
    url = create_database(schema1_template)
    monkeypatch.setenv("GEOGENIUS_DATABASE_URL", url)
    return url


@pytest.fixture
def db(old_url):
    with Database(old_url) as db:
        yield db
