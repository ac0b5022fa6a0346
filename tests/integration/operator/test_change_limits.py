"""How a GeoPublication applies the change limits."""

import pytest
from geogenius_operator.api.conditions import State
from geogenius_operator.api.resources import PublicationChecks
from geogenius_operator.controllers.publication import check_change_limits

from geogenius.catalog import publications
from tests.support.files import build_feature, build_geojson


@pytest.fixture
def candidate(builder, catalog):
    """A release that was imported before the live one was published, and so was never compared with it."""
    for release, zone_count, height in ("r1", 4, 1), ("r2", 1, 2):
        zones = build_geojson(
            *(build_feature(f"z{index}", (index, 0, index + 1, height)) for index in range(zone_count))
        )
        builder.import_release(builder.build_source(zones), collection="c", release=release, publish=False)
    catalog.publish("c", "r1")
    return publications.get_release(catalog.db, "c", "r2")


def test_breach_stalls_with_counts_and_compares_only_once(catalog, candidate):
    result = check_change_limits(catalog.db, candidate, PublicationChecks(max_reshaped=0))
    assert (result.state, result.reason) == (State.STALLED, "ChangeLimitExceeded")
    assert "3 of the 4 areas of type 'zone' in release r1 are removed" in result.message
    assert result.message.endswith("set spec.checks.max_removed to 0.75 and spec.checks.max_reshaped to 0.25.")

    catalog.db.execute("DROP FUNCTION count_changes, count_reshaped")
    assert check_change_limits(catalog.db, candidate, PublicationChecks(max_reshaped=0)) == result
    assert check_change_limits(catalog.db, candidate, PublicationChecks(max_removed=0.75, max_reshaped=0.25)) is None


def test_comparison_is_exempt_from_the_statement_timeout_of_a_worker(catalog, candidate):
    catalog.db.execute("""
        CREATE OR REPLACE FUNCTION count_changes(_old_id integer, _new_id integer) RETURNS jsonb LANGUAGE sql
        RETURN jsonb_build_array(jsonb_build_object('timeout', current_setting('statement_timeout')));
        SET statement_timeout = '60s'""")
    check_change_limits(catalog.db, candidate, PublicationChecks())
    assert catalog.db.fetch_value("SELECT counts FROM change_measurement") == [{"timeout": "15min"}]
    assert catalog.db.fetch_value("SHOW statement_timeout") == "1min"
