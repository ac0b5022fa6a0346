"""The operator is killed, runs as two replicas, or loses the API server or a namespace."""

from geogenius_operator.kube.client import KubernetesError
from geogenius_operator.kube.objects import LEASE, NAMESPACE, POD
from geogenius_operator.runtime.leader_election import LEASE_NAME

from geogenius.catalog import publications
from tests.cluster.installation import OPERATOR_NAMESPACE, run_command, run_kubectl
from tests.support.waiting import wait_until


def test_kill_between_run_registration_and_job_creation_creates_one_job(installation, scenario, set_quota):
    scenario.publish_release("r1")
    set_quota({"count/jobs.batch": "0"})
    release = scenario.create_release("r2", namespace="team")
    release.wait_for_state("Reconciling", "JobRefused", phase="Pending", jobName=None)
    installation.kill_component("operator")
    assert (scenario.list_run_outcomes("r2"), release.list_jobs()) == (["pending"], [])

    set_quota(None)
    release.wait_for_state("Ready", attempts=1)
    assert len(release.list_jobs()) == 1
    scenario.assert_reader_history("r1")


def test_import_and_publication_complete_once_after_kill(installation, scenario):
    publication = scenario.publish_release("r1")
    scenario.import_releases("r2")
    release = scenario.create_release("r3", is_paused=True)
    release.wait_for_download()

    with (
        installation.open_connection() as blocker,
        installation.open_connection() as observer,
        blocker.connection.transaction(),
    ):
        # The operator updates the collection's live release, and then blocks on inserting the event.
        blocker.execute("LOCK publication_event IN SHARE MODE")
        publication.patch_spec(release="r2")
        blocked_count_query = (
            "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%publish_release%'"
        )
        wait_until(lambda: observer.fetch_value(blocked_count_query))
        installation.kill_component("operator")
    scenario.resume_download()

    publication.wait_for_state("Ready", "Published", liveRelease="r2")
    release.wait_for_state("Ready", attempts=1)
    assert len(release.list_jobs()) == 1
    assert scenario.list_publications() == [("published", "r1"), ("published", "r2")]
    scenario.assert_reader_history("r1", "r2")


def test_deletions_during_downtime_release_runs_and_collections(installation, scenario):
    publication = scenario.publish_release("r1")
    deleted_release = scenario.create_release("r2", is_paused=True)
    recreated_release = scenario.create_release("r3", is_paused=True)
    deleted_release.wait_for_download()
    recreated_release.wait_for_download()
    spec = recreated_release.read()["spec"]
    installation.scale_component("operator", 0)
    for resource in publication, deleted_release, recreated_release:
        resource.delete()
    recreated_release.create(spec)
    wait_until(lambda: scenario.list_run_outcomes("r2") + scenario.list_run_outcomes("r3") == ["Terminated"] * 2)

    scenario.resume_download()
    installation.scale_component("operator", 1)
    recreated_release.wait_for_state("Ready")
    assert scenario.list_run_outcomes("r2") == ["Deleted"]
    assert scenario.list_run_outcomes("r3") == ["Deleted", "completed"]
    assert scenario.run_cli("publish", "--release", "r3").returncode == 0
    scenario.assert_reader_history("r1", "r3")


def test_only_leader_of_two_replicas_reconciles_and_standby_takes_over(installation, scenario):
    def read_lease():
        return installation.kube.get_object(LEASE, OPERATOR_NAMESPACE, LEASE_NAME)

    publication = scenario.publish_release("r1")
    leader = installation.wait_for_ready_pod("operator")
    original_lease = read_lease()
    installation.scale_component("operator", 2)
    try:
        standby_name = installation.wait_for_ready_pod("operator", other_than=leader)["metadata"]["name"]
        releases = [scenario.create_release(key, is_paused=True) for key in ("r2", "r3", "r4")]
        expected_reasons = ["Importing", "Importing", "Queued"]
        wait_until(
            lambda: sorted(release.wait_for_state("Reconciling")["reason"] for release in releases) == expected_reasons
        )
        metrics = run_kubectl("get", "--raw", POD.build_path(OPERATOR_NAMESPACE, f"{standby_name}:8080/proxy/metrics"))
        assert "geogenius_database_up 1" in metrics
        assert "geogenius_reconcile_duration_seconds_count" not in metrics, "the standby has reconciled a resource"
        assert read_lease() == original_lease

        installation.kube.delete_object(POD, OPERATOR_NAMESPACE, leader["metadata"]["name"])
        wait_until(lambda: read_lease()["spec"]["holderIdentity"] != leader["metadata"]["name"])
        scenario.resume_download()
        for release in releases:
            release.wait_for_state("Ready", attempts=1)
            assert len(release.list_jobs()) == 1

        for key in "r2", "r3", "r4":
            publication.patch_spec(release=key)
        publication.wait_for_state("Ready", "Published", liveRelease="r4")
    finally:
        installation.scale_component("operator", 1)
    published_keys = [key for _, key in scenario.list_publications()]
    assert published_keys == sorted(set(published_keys)), "an older spec undid a newer one"


def test_namespace_removed_from_values_releases_its_runs_and_collections(installation, scenario):
    scenario.import_releases("r1")
    scenario.create_publication("r1", namespace="team").wait_for_state("Ready")
    release = scenario.create_release("r2", namespace="team", is_paused=True)
    release.wait_for_download()
    try:
        installation.install_chart(watchNamespaces=[])
        wait_until(lambda: scenario.query_catalog(publications.get_collection).manager is None)
        wait_until(lambda: scenario.list_run_outcomes("r2") == ["Deleted"])
        scenario.resume_download()
    finally:
        installation.install_chart()
    release.wait_for_state("Ready")
    assert scenario.query_catalog(publications.get_collection).manager.endswith(f"/team/{scenario.collection}")
    scenario.assert_reader_history("r1")


def test_import_survives_api_server_restart(installation, scenario):
    publication = scenario.publish_release("r1")
    release = scenario.create_release("r2", is_paused=True)
    release.wait_for_download()

    def is_api_server_down():
        try:
            return not release.read()
        except KubernetesError:
            return True

    run_command("scripts/cluster", "restart-api")
    wait_until(is_api_server_down)
    scenario.resume_download()
    release.wait_for_state("Ready", attempts=1)
    publication.patch_spec(release="r2").wait_for_state("Ready", liveRelease="r2")
    scenario.assert_reader_history("r1", "r2")


def test_operator_survives_deletion_and_recreation_of_watched_namespace(installation, scenario):
    scenario.import_releases("r1", "r2", "r3")
    scenario.create_publication("r1", namespace="deletable").wait_for_state("Ready")
    installation.kube.delete_object(NAMESPACE, None, "deletable")
    wait_until(lambda: installation.kube.get_object(NAMESPACE, None, "deletable") is None)
    publication = scenario.create_publication("r2")
    publication.wait_for_state("Ready", liveRelease="r2")

    installation.kill_component("operator")
    publication.patch_spec(release="r3").wait_for_state("Ready", liveRelease="r3")

    installation.create_namespace("deletable")
    installation.install_chart()
    scenario.create_release("r1", namespace="deletable").wait_for_state("Ready")
