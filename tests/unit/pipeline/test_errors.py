import pickle
from uuid import uuid4

import pytest

from geogenius import errors
from geogenius.errors import CatalogError, GeoGeniusError

ERRORS = [
    GeoGeniusError("message", "Reason"),
    errors.ManifestError("a.yaml", [errors.Problem(("sources", 0), "is required")]),
    errors.ImportFailedError("message", "InvalidData", uuid4()),
    CatalogError("message", "protected", uuid4()),
    errors.DataError("message"),
]


@pytest.mark.parametrize("error", ERRORS, ids=lambda error: type(error).__name__)
def test_an_error_survives_pickling(error):
    restored = pickle.loads(pickle.dumps(error))
    assert (type(restored), str(restored), restored.reason) == (type(error), str(error), error.reason)
    assert vars(restored) == vars(error)
