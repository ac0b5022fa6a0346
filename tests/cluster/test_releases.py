"""The lifecycle of a GeoRelease."""

from geogenius_operator.kube.objects import JOB, POD

from geogenius.catalog import runs
from geogenius.manifest.validation import validate_manifest
from tests.cluster.installation import OPERATOR_NAMESPACE, run_command
from tests.support.waiting import wait_until


def test_failure_persists_until_attempt_is_raised(scenario):
    manifest = scenario.serve_manifest("r1")
    content = scenario.file_server.files.pop(path := f"/{scenario.collection}/r1/zones.geojson")
    release = scenario.create_release("r1", manifest=manifest, attempt=3)
    status = release.wait_for_state("Stalled", "DownloadFailed", phase="Failed", lastHandledAttempt=3)
    assert "404" in status["error"]
    assert "set spec.attempt to 4" in status["message"]

    scenario.file_server.add_file(path, content)
    for attempt in 1, 3:
        release.patch_spec(attempt=attempt).wait_for_state("Stalled", attempts=1, lastHandledAttempt=3)
    release.delete()
    release = scenario.create_release("r1", manifest=manifest, attempt=3)
    release.wait_for_state("Stalled", "DownloadFailed", attempts=1)

    release.patch_spec(attempt=4).wait_for_state("Ready", "Verified", attempts=2, lastHandledAttempt=4, error=None)
    assert scenario.list_run_outcomes("r1") == ["DownloadFailed", "completed"]


def test_completed_release_is_adopted_and_immutable(scenario):
    scenario.import_releases("r1", "r2")
    manifest = scenario.serve_manifest("r1")  # it has a URL, whereas the import read a directory
    release = scenario.create_release("r1", manifest=manifest)
    release.wait_for_state("Ready", "Verified", areas=3, jobName=None)

    status = release.patch_spec(manifest={"description": "edited"}).wait_for_state("Stalled", "Immutable")
    assert "new release key" in status["message"]
    release.patch_spec(manifest={"description": None}, attempt=2).wait_for_state("Ready", attempts=1)

    release.patch_spec(manifest=scenario.serve_manifest("r2")).wait_for_state(
        "Ready", areas=4, release=f"{scenario.collection}/r2"
    )
    assert release.list_jobs() == []


def test_invalid_manifest_stalls_with_every_error(scenario):
    manifest = scenario.serve_manifest("r1") | {"options": {"area_type": "zone", "duplicates": "keep"}}
    release = scenario.create_release("r1", manifest=manifest)
    message = release.wait_for_state("Stalled", "InvalidManifest")["message"]
    assert "options.duplicates: " in message
    assert "options.code_property: is required" in message
    assert scenario.list_run_outcomes("r1") == []


def test_edit_suspend_and_delete_each_cancel_attempt(scenario):
    scenario.publish_release("r1")
    manifest = scenario.serve_manifest("r2", is_paused=True)
    release = scenario.create_release("r2", manifest=manifest)
    release.wait_for_download()

    release.patch_spec(manifest={"description": "edited"}).wait_for_download(attempts=2)
    release.patch_spec(suspend=True).wait_for_state("Suspended", phase="Suspended")
    wait_until(lambda: release.list_jobs() == [])

    status = release.patch_spec(suspend=False).wait_for_download(attempts=3)
    release.delete()
    wait_until(lambda: scenario.list_run_outcomes("r2") == ["Superseded", "Suspended", "Deleted"])
    wait_until(
        lambda: (
            scenario.kube.list_objects(POD, OPERATOR_NAMESPACE, label_selector=f"geogenius.io/run={status['runId']}")
            == []
        )
    )

    scenario.resume_download()
    scenario.create_release("r2", manifest=manifest | {"description": "edited"}).wait_for_state("Ready", attempts=4)
    scenario.assert_reader_history("r1")


def test_conflicting_resource_stalls_until_first_is_deleted(scenario):
    scenario.import_releases("r1")
    first = scenario.create_release("r1", namespace="team")
    first.wait_for_state("Ready")
    second = scenario.create_release("r1", name="a-duplicate")
    assert f"GeoRelease team/{first.name}" in second.wait_for_state("Stalled", "Conflict")["message"]
    first.wait_for_state("Ready")

    first.delete()
    second.wait_for_state("Ready", "Verified")


def test_run_of_another_owner_is_not_modified(scenario):
    manifest = scenario.serve_manifest("r1")
    with scenario.installation.open_connection() as db:
        runs.register_run(db, validate_manifest(manifest), runs.Launch(owner="a-laptop", stale_after_seconds=3))
    release = scenario.create_release("r1", manifest=manifest)
    message = release.wait_for_state("Stalled", "StaleImport")["message"]
    assert "a-laptop" in message
    command = message.partition("run: ")[2]
    assert command.startswith("kubectl exec -n geogenius deploy/geogenius -- geogenius cancel")
    assert (scenario.list_run_outcomes("r1"), release.list_jobs()) == (["pending"], [])

    run_command(*command.split())
    release.wait_for_state("Ready", attempts=2)


def test_imports_queue_and_desired_release_takes_slot_of_unschedulable_pod(scenario):
    releases = {"r1": scenario.create_release("r1", is_paused=True)}
    releases["r1"].wait_for_download()
    for key in "r2", "r3", "r4":
        releases[key] = scenario.create_release(key, job={"nodeSelector": {"no-such": "node"}})
        releases[key].wait_for_state("Reconciling", "Unschedulable" if key == "r2" else "Queued")

    def has_queue_position(key, position):
        return releases[key].wait_for_state("Reconciling", phase="Queued")["message"].startswith(f"Number {position} ")

    assert has_queue_position("r3", 1)
    assert has_queue_position("r4", 2)
    assert scenario.list_run_outcomes("r3") == []

    scenario.create_publication("r4").wait_for_state("Reconciling", "WaitingForRelease")
    releases["r4"].wait_for_state("Reconciling", "Unschedulable")
    assert scenario.list_run_outcomes("r2") == ["Requeued"]
    wait_until(lambda: has_queue_position("r3", 1) and has_queue_position("r2", 2))
    releases["r1"].delete()
    releases["r3"].wait_for_state("Reconciling", "Unschedulable")
    releases["r4"].patch_spec(suspend=True)
    releases["r2"].wait_for_state("Reconciling", "Unschedulable", attempts=2)


def test_maximum_name_length_and_job_expiry(scenario):
    name = f"{scenario.collection}.{'x' * 34}.".ljust(253, "y")
    release = scenario.create_release("r1", name=name, namespace="team")
    scenario.create_publication("r1", name=name).wait_for_state("Ready", "Published")
    scenario.assert_reader_history("r1")
    job_name = release.wait_for_state("Ready")["jobName"]
    wait_until(lambda: "Verified" in [event["reason"] for event in release.list_events()])

    assert wait_until(lambda: release.list_jobs()[0]["spec"].get("ttlSecondsAfterFinished")) == 3600
    scenario.kube.patch_object(JOB, "team", job_name, {"spec": {"ttlSecondsAfterFinished": 0}})
    wait_until(lambda: release.list_jobs() == [])
    release.patch_spec(attempt=2).wait_for_state("Ready", attempts=1)
    assert release.list_jobs() == []
