import pytest

import geogenius
from geogenius.errors import GeoGeniusError


@pytest.mark.parametrize(
    "database_url",
    [
        "postgresql://me:hunter2@127.0.0.1:1/db",
        "postgresql://me:a@hunter2@127.0.0.1:1/db",
        "postgresql://me:hunter2%zz@/db",
        "hunter2",
    ],
)
def test_connection_error_omits_password(database_url):
    with pytest.raises(GeoGeniusError) as error:
        geogenius.connect(database_url)
    assert "hunter2" not in str(error.value)
