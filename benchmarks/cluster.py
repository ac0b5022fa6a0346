"""Times the operator on the test cluster. Run it through `make bench-cluster`."""

import os
import statistics
import time
from pathlib import Path

import yaml
from geogenius_operator.api.resources import PUBLICATION, RELEASE
from geogenius_operator.kube.objects import JOB, POD, Kind, find_true_condition
from prometheus_client.parser import text_string_to_metric_families

import geogenius
from tests.cluster.installation import CONFIG_MAP, OPERATOR_NAMESPACE, Installation
from tests.support.docs import ROOT
from tests.support.waiting import wait_until

ROUND_COUNT = 5
SWITCH_COUNT = 21
RELEASE_COUNT = 500
IDLE_SECONDS = 60

DEMO_PATH: Path = ROOT / "manifests/release-demo-r1.yaml"
DEMO_CONFIG_MAP, DEMO_RELEASE = yaml.safe_load_all(DEMO_PATH.read_text())


def build_demo_spec(collection: str, release: str) -> dict:
    spec = DEMO_RELEASE["spec"]
    return spec | {"manifest": spec["manifest"] | {"collection": collection, "release": release}}


def time_until(condition, start_time: float, interval: float = 0.05) -> float:
    wait_until(condition, timeout=600, interval=interval)
    return time.monotonic() - start_time


def has_condition(installation: Installation, kind: Kind, name: str, condition_type: str) -> bool:
    return bool(find_true_condition(installation.kube.get_object(kind, OPERATOR_NAMESPACE, name), condition_type))


def time_release(installation: Installation, name: str) -> tuple[float, dict]:
    """Create a GeoRelease. Return the seconds until it is Ready, and its Job."""
    kube, start_time = installation.kube, time.monotonic()
    kube.create_object(
        RELEASE, OPERATOR_NAMESPACE, {"metadata": {"name": name}, "spec": build_demo_spec("timed", name)}
    )
    seconds = time_until(lambda: has_condition(installation, RELEASE, name, "Ready"), start_time)
    job_name = kube.get_object(RELEASE, OPERATOR_NAMESPACE, name)["status"]["jobName"]
    wait_until(lambda: has_condition(installation, JOB, job_name, "Complete"))
    return seconds, kube.get_object(JOB, OPERATOR_NAMESPACE, job_name)


def time_bare_job(installation: Installation, name: str, template_job: dict) -> tuple[float, float]:
    """Run a Job that only imports the modules. Return the seconds until its container exits, and until it completes."""
    pod = template_job["spec"]["template"]["spec"]
    container = {key: pod["containers"][0][key] for key in ("name", "image", "imagePullPolicy", "securityContext")}
    container["command"] = ["python", "-c", "import geogenius.pipeline.executor, geogenius.pipeline.phases"]
    pod_spec = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "securityContext": pod["securityContext"],
    }
    job = {"metadata": {"name": name}, "spec": {"template": {"spec": pod_spec | {"containers": [container]}}}}
    kube, start_time = installation.kube, time.monotonic()
    kube.create_object(JOB, OPERATOR_NAMESPACE, job)

    def has_exited() -> bool:
        pods = kube.list_objects(POD, OPERATOR_NAMESPACE, label_selector=f"job-name={name}")
        return any(
            "terminated" in status["state"] for pod in pods for status in pod["status"].get("containerStatuses", [])
        )

    exit_seconds = time_until(has_exited, start_time)
    return exit_seconds, time_until(lambda: has_condition(installation, JOB, name, "Complete"), start_time)


def benchmark_apply_to_ready(installation: Installation) -> None:
    ready_times, exit_times, completion_times = [], [], []
    for index in range(ROUND_COUNT):
        seconds, job = time_release(installation, f"r{index}")
        exit_seconds, completion_seconds = time_bare_job(installation, f"bare-{index}", job)
        ready_times.append(seconds)
        exit_times.append(exit_seconds)
        completion_times.append(completion_seconds)
        installation.kube.delete_object(RELEASE, OPERATOR_NAMESPACE, f"r{index}")
    ready_seconds, exit_seconds, completion_seconds = map(
        statistics.median, (ready_times, exit_times, completion_times)
    )
    print(f"apply to Ready: {ready_seconds:.2f} s")
    print(f"  a bare Job, until it is complete: {completion_seconds:.2f} s ({ready_seconds / completion_seconds:.2f}x)")
    print(f"  a bare Job, until its container has exited: {exit_seconds:.2f} s ({ready_seconds / exit_seconds:.2f}x)")


def time_edits(installation: Installation, releases: list[str]) -> float:
    """Return the median seconds from editing the GeoPublication until SQL shows the release."""
    kube, times = installation.kube, []
    query = "SELECT release_key FROM published_releases WHERE collection_key = 'many'"
    with installation.open_connection() as db:
        for release in releases:
            start_time = time.monotonic()
            kube.patch_object(PUBLICATION, OPERATOR_NAMESPACE, "many", {"spec": {"release": release}})
            times.append(
                time_until(lambda release=release: db.fetch_value(query) == release, start_time, interval=0.002)
            )
            wait_until_idle(installation)
    return statistics.median(times)


def read_metric_totals(installation: Installation) -> dict[str, float]:
    """Return each metric, summed over its labels."""
    totals: dict[str, float] = {}
    text = installation.read_operator_metrics()
    for sample in (sample for family in text_string_to_metric_families(text) for sample in family.samples):
        totals[sample.name] = totals.get(sample.name, 0) + sample.value
    return totals


def wait_until_idle(installation: Installation) -> None:
    """Wait until the operator has nothing more to reconcile."""

    def get_reconcile_count() -> float:
        return read_metric_totals(installation)["geogenius_reconcile_duration_seconds_count"]

    wait_until(lambda: get_reconcile_count() == get_reconcile_count(), timeout=600)


def benchmark_publication_latency(installation: Installation) -> None:
    kube = installation.kube
    keys = [f"r{index}" for index in range(RELEASE_COUNT)]
    with geogenius.connect(installation.get_database_url()) as catalog:
        settings = geogenius.Settings(inline=geogenius.load_release(DEMO_PATH).inline, cache=None)
        # As in a collection's history, all releases have been published but those whose first publication is timed.
        candidate_keys = keys[2 : 2 + ROUND_COUNT] + keys[-ROUND_COUNT:]
        for key in keys:
            manifest = build_demo_spec("many", key)["manifest"]
            catalog.import_release(manifest, settings=settings, publish=key not in candidate_keys)

    def create_releases(releases: list[str]) -> None:
        for key in releases:
            kube.create_object(
                RELEASE, OPERATOR_NAMESPACE, {"metadata": {"name": key}, "spec": build_demo_spec("many", key)}
            )
        wait_until(
            lambda: all(find_true_condition(body, "Ready") for body in kube.list_objects(RELEASE, OPERATOR_NAMESPACE)),
            600,
            interval=5,
        )
        wait_until_idle(installation)

    def time_first_publication(index: int) -> float:
        kube.delete_object(RELEASE, OPERATOR_NAMESPACE, keys[index - 1])
        create_releases([keys[index]])
        return time_edits(installation, [keys[index]])

    create_releases([keys[1]])
    kube.create_object(
        PUBLICATION, OPERATOR_NAMESPACE, {"metadata": {"name": "many"}, "spec": {"collection": "many", "release": "r0"}}
    )
    alternating_keys = [keys[index % 2] for index in range(1, SWITCH_COUNT + 1)]
    baseline_times = (
        time_edits(installation, alternating_keys),
        statistics.median(map(time_first_publication, range(2, 2 + ROUND_COUNT))),
    )
    create_releases(keys)
    loaded_times = time_edits(installation, alternating_keys), time_edits(installation, keys[-ROUND_COUNT:])
    for title, baseline_seconds, loaded_seconds in zip(
        ("between published releases", "a first publication"), baseline_times, loaded_times, strict=True
    ):
        print(f"edit until SQL shows it, {title}: {baseline_seconds * 1000:.0f} ms with one GeoRelease, ", end="")
        print(f"{loaded_seconds * 1000:.0f} ms with {RELEASE_COUNT} ({loaded_seconds / baseline_seconds:.2f}x)")


def benchmark_idle_operator(installation: Installation) -> None:
    def get_resource_versions() -> set[str]:
        bodies = [
            body for kind in (RELEASE, PUBLICATION) for body in installation.kube.list_objects(kind, OPERATOR_NAMESPACE)
        ]
        return {body["metadata"]["resourceVersion"] for body in bodies}

    metrics_before, versions_before = read_metric_totals(installation), get_resource_versions()
    time.sleep(IDLE_SECONDS)
    metrics_after = read_metric_totals(installation)
    cpu_seconds, reconcile_count = (
        metrics_after[name] - metrics_before[name]
        for name in ("process_cpu_seconds_total", "geogenius_reconcile_duration_seconds_count")
    )
    memory_mib = metrics_after["process_resident_memory_bytes"] / 2**20
    print(f"the operator with {RELEASE_COUNT} GeoReleases: {memory_mib:.0f} MiB")
    print(f"  idle for {IDLE_SECONDS} s: {cpu_seconds:.2f} s of CPU, ", end="")
    print(f"{reconcile_count:.0f} reconciliations, {len(get_resource_versions() - versions_before)} resources written")


def main() -> None:
    installation = Installation()
    installation.install_chart()
    installation.wait_until_ready()
    installation.apply_object(
        CONFIG_MAP, OPERATOR_NAMESPACE, DEMO_CONFIG_MAP["metadata"]["name"], data=DEMO_CONFIG_MAP["data"]
    )
    benchmark_apply_to_ready(installation)
    benchmark_publication_latency(installation)
    benchmark_idle_operator(installation)
    print(f"on the {os.environ['CLUSTER_BACKEND']} cluster, {os.cpu_count()} cores, load {os.getloadavg()[2]:.1f}")


if __name__ == "__main__":
    main()
