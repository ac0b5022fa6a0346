"""Unit tests need no database."""

import pytest


@pytest.fixture
def server():
    pytest.fail("A test that needs PostgreSQL belongs in tests/integration.")
