"""PostgreSQL restarts, crashes, is unavailable, fails over or is replaced."""

import base64
from contextlib import closing

import pytest
from geogenius_operator.kube.objects import POD, SECRET

from geogenius.catalog import Database, publications
from tests.cluster.file_server import HOST_ADDRESS
from tests.cluster.installation import DATABASE_NAME, OPERATOR_NAMESPACE
from tests.cluster.scenario import ConsistencyChecker
from tests.support.failover import VirtualAddress, promote_standby, requires_socket_filters, start_replicated_servers
from tests.support.waiting import wait_until


def test_import_is_retried_after_database_restart(installation, scenario):
    scenario.publish_release("r1")
    release = scenario.create_release("r2", is_paused=True)
    release.wait_for_download()
    old_pod = installation.wait_for_ready_pod("postgis")
    scenario.kube.delete_object(POD, OPERATOR_NAMESPACE, old_pod["metadata"]["name"])
    installation.wait_for_ready_pod("postgis", other_than=old_pod)

    scenario.resume_download()
    release.wait_for_state("Ready")
    assert scenario.list_run_outcomes("r2") == ["DatabaseLost", "completed"]
    scenario.assert_reader_history("r1")


def test_publication_survives_database_crash(installation, scenario):
    publication = scenario.publish_release("r1")
    scenario.import_releases("r2")
    pod = installation.wait_for_ready_pod("postgis")
    publication.patch_spec(release="r2").wait_for_state("Ready", liveRelease="r2")
    installation.kill_component("postgis")
    installation.wait_for_ready_pod("postgis", other_than=pod)

    assert scenario.list_publications() == [("published", "r1"), ("published", "r2")]
    scenario.assert_reader_history("r1", "r2")
    with installation.open_connection() as db:
        query = "SELECT count(*) FROM published_areas WHERE collection_key = %s"
        assert db.fetch_value(query, [scenario.collection]) == 4
    publication.patch_spec(release="r1").wait_for_state("Ready", "RolledBack")


def test_resource_applied_during_outage_is_reconciled_afterwards(installation, scenario):
    publication = scenario.publish_release("r1")
    ready_body = publication.read()
    installation.scale_component("postgis", 0)
    try:
        release = scenario.create_release("r2")
        release.wait_for_state("Reconciling", "DatabaseUnavailable")
        assert "geogenius_database_up 0" in installation.read_operator_metrics()
        assert publication.read() == ready_body
        publication.patch_spec(release="r2").wait_for_state("Reconciling", "DatabaseUnavailable", liveRelease="r1")
    finally:
        installation.scale_component("postgis", 1)
    publication.wait_for_state("Ready", liveRelease="r2")
    scenario.assert_reader_history("r1", "r2")


@pytest.fixture
def replicated_database(installation, file_server, scenario, monkeypatch):
    """Move the Secret's URL to an address in front of a new primary. Yield the address, the primary and its standby."""
    original_data = installation.get_database_secret()["data"]
    with (
        start_replicated_servers() as (primary, standby),
        closing(VirtualAddress(primary, file_server.server_address[0])) as address,
        monkeypatch.context() as patch,
    ):
        # The scenario's reader would otherwise keep its connection to the former primary.
        scenario.reader.stop()
        patch.setattr(installation, "get_database_url", lambda: address.server.get_url())
        # The newline is what `kubectl create secret --from-file` stores.
        url = address.get_url(host=HOST_ADDRESS) + "\n"
        installation.apply_object(SECRET, OPERATOR_NAMESPACE, DATABASE_NAME, stringData={"uri": url})
        try:
            yield address, primary, standby
        finally:
            for resource in scenario.resources:
                resource.delete()
            installation.apply_object(SECRET, OPERATOR_NAMESPACE, DATABASE_NAME, data=original_data)


@requires_socket_filters
def test_operator_and_import_recover_from_failover_that_drops_packets(installation, scenario, replicated_database):
    address, primary, standby = replicated_database
    publication = scenario.create_publication("r1")
    publication.wait_for_state("Reconciling", "WaitingForRelease")
    scenario.import_releases("r1", "r2")
    publication.wait_for_state("Ready", liveRelease="r1")
    release = scenario.create_release("r3", is_paused=True)
    release.wait_for_download()

    address.drop_packets()
    publication.patch_spec(release="r2")
    scenario.resume_download()
    wait_until(lambda: "geogenius_database_up 0" in installation.read_operator_metrics(), timeout=45, interval=1)
    promote_standby(standby)
    address.move_to(standby)

    wait_until(lambda: publication.read()["status"]["liveRelease"] == "r2", timeout=30)
    assert "geogenius_database_up 1" in installation.read_operator_metrics()
    release.wait_for_state("Ready")
    assert scenario.list_run_outcomes("r3") == ["DatabaseLost", "completed"]
    assert scenario.list_publications() == [("published", "r1"), ("published", "r2")]
    with Database(primary.get_url()) as db:
        assert publications.get_collection(db, scenario.collection).published_release_key == "r1"


def test_password_rotation_needs_no_restart_and_leaks_no_password(installation, scenario):
    publication = scenario.publish_release("r1")
    container_statuses = installation.wait_for_ready_pod("operator")["status"]["containerStatuses"]
    old_secret = {
        key: base64.b64decode(value).decode() for key, value in installation.get_database_secret()["data"].items()
    }
    password = f"rotated-{scenario.collection}"
    installation.execute_as_superuser(
        f"ALTER ROLE geogenius PASSWORD '{password}'",
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'geogenius'",
    )
    release = scenario.create_release("r2")
    wait_until(lambda: "password authentication failed" in release.wait_for_state("Reconciling")["message"])

    new_secret = {key: value.replace(old_secret["password"], password) for key, value in old_secret.items()}
    installation.apply_object(SECRET, OPERATOR_NAMESPACE, DATABASE_NAME, stringData=new_secret)
    installation.copy_database_secret("team")
    publication.patch_spec(release="r2").wait_for_state("Ready", liveRelease="r2")
    assert installation.wait_for_ready_pod("operator")["status"]["containerStatuses"] == container_statuses, (
        "the operator restarted"
    )
    diagnostic_output = (
        f"{installation.read_operator_log()} {release.list_events()} {release.read()} {release.list_jobs()}"
    )
    assert old_secret["password"] not in diagnostic_output
    assert password not in diagnostic_output


def test_empty_database_is_rebuilt_with_desired_release_first(installation, scenario):
    scenario.import_releases("r1", "r2", "r3")
    releases = [scenario.create_release(key, is_paused=key != "r3") for key in ("r1", "r2", "r3")]
    for release in releases:
        release.wait_for_state("Ready")
    publication = scenario.create_publication("r3")
    publication.wait_for_state("Ready")
    scenario.assert_reader_history("r3")
    scenario.reader.stop()

    installation.execute_as_superuser(
        "DROP DATABASE geogenius WITH (FORCE)", "CREATE DATABASE geogenius OWNER geogenius"
    )
    remedy = "CREATE EXTENSION IF NOT EXISTS postgis SCHEMA public;"
    assert remedy in publication.wait_for_state("Reconciling", "SchemaNotReady")["message"]
    installation.execute_as_superuser(remedy, database="geogenius")
    scenario.reader = ConsistencyChecker(installation, scenario.collection)
    scenario.reader.start()

    # Unless the desired release has priority, the two paused ones occupy both import slots forever.
    scenario.assert_reader_history("r3")
    publication.wait_for_state("Ready", "Published", liveRelease="r3")
    scenario.resume_download()
    for key, release in zip(("r1", "r2", "r3"), releases, strict=True):
        wait_until(lambda key=key: scenario.list_run_outcomes(key) == ["completed"])
        release.wait_for_state("Ready", "Verified")
