"""The Job that the chart's values and a GeoRelease's spec produce."""

import pytest
from geogenius_operator.api.resources import RELEASE
from geogenius_operator.controllers.job_spec import build_job, hash_options
from geogenius_operator.kube.objects import ResourceKey
from geogenius_operator.settings import Settings

from tests.unit.operator.builders import MANIFEST, RUN_ID, build_spec

DEFAULTS = {
    "resources": {"requests": {"cpu": "250m", "memory": "1Gi"}, "limits": {"cpu": "2", "memory": "2Gi"}},
    "deadline_seconds": 14400,
    "statement_timeout_seconds": 900,
}


def build_settings(database_secret="catalog", **job_overrides):
    jobs = {"image": "geogenius:1", "defaults": DEFAULTS, "keep_succeeded_seconds": 1, "keep_failed_seconds": 1}
    jobs |= dict.fromkeys(["image_pull_policy", "cache_claim", "netrc_secret", "ca_bundle_config_map"], "")
    jobs |= dict.fromkeys(["priority_class_name", "service_account_name"], "")
    jobs |= {name: [] for name in ("image_pull_secrets", "env", "init_containers", "volumes", "volume_mounts")}
    jobs |= {name: {} for name in ("labels", "annotations", "pod_labels", "pod_annotations")}
    jobs |= {name: {} for name in ("pod_security_context", "security_context", "affinity")}
    return Settings(
        namespace="geogenius",
        namespaces=["geogenius"],
        installation="",
        database_secret=database_secret,
        database_schema="geogenius",
        max_concurrent_imports=2,
        log_level="INFO",
        jobs=jobs | job_overrides,
    )


def build_demo_job(settings, cache_claim=None, **options):
    key = ResourceKey(RELEASE, "maps", "demo")
    return build_job(settings, key, "uid", build_spec(job=options), MANIFEST, RUN_ID, cache_claim)


def build_container(**options):
    return build_demo_job(build_settings(), **options)["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("resources", "name", "expected_request", "expected_limit"),
    [
        ({"limits": {"memory": "8Gi"}}, "cpu", "250m", "2"),
        ({"limits": {"memory": "512Mi"}}, "memory", None, "512Mi"),
        ({"requests": {"memory": "4Gi"}}, "memory", "4Gi", None),
        ({"requests": {"cpu": 0.5}}, "memory", "1Gi", "2Gi"),
        ({}, "ephemeral-storage", "2Gi", "2Gi"),
        ({"limits": {"ephemeral-storage": "50Gi"}}, "ephemeral-storage", "2Gi", "50Gi"),
        ({"limits": {"ephemeral-storage": "900Mi"}}, "ephemeral-storage", "900Mi", "900Mi"),
        ({"requests": {"ephemeral-storage": "10Gi"}}, "ephemeral-storage", "10Gi", "10Gi"),
        ({"requests": {"ephemeral-storage": "900Mi"}}, "ephemeral-storage", "900Mi", "2Gi"),
    ],
)
def test_defaults_apply_to_each_resource_that_spec_omits(resources, name, expected_request, expected_limit):
    actual = build_container(resources=resources, workVolumeSize="2Gi")["resources"]
    assert (actual["requests"].get(name), actual["limits"].get(name)) == (expected_request, expected_limit)


def test_statement_timeout_is_passed_to_the_command():
    assert build_container(statementTimeoutSeconds=3600)["args"][2:] == ["--statement-timeout", "3600"]


@pytest.mark.parametrize(
    ("overrides", "is_outdated"),
    [
        ({"image": "geogenius:2"}, True),
        ({"image_pull_secrets": [{"name": "registry"}]}, True),
        ({"defaults": DEFAULTS | {"node_selector": {"pool": "batch"}}}, True),
        ({"labels": {"team": "maps"}}, True),
        ({"database_secret": "other"}, True),
        ({"keep_failed_seconds": 2}, False),
        ({"defaults": DEFAULTS | {"deadline_seconds": 1}}, False),
    ],
)
def test_hash_changes_with_the_values_that_apply_to_the_job(overrides, is_outdated):
    spec = build_spec(job={"deadlineSeconds": 60})
    assert (hash_options(build_settings(**overrides), spec) != hash_options(build_settings(), spec)) is is_outdated


def test_affinity_of_chart_is_combined_with_that_of_spec_and_cache():
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    affinity = {"nodeAffinity": {"from": "chart"}, "podAffinity": {required: [{"topologyKey": "zone"}]}}
    settings = build_settings(affinity=affinity, cache_claim="cache")
    job = build_demo_job(settings, {"spec": {"accessModes": ["ReadWriteOnce"]}}, nodeAffinity={"from": "spec"})
    actual = job["spec"]["template"]["spec"]["affinity"]
    assert actual["nodeAffinity"] == {"from": "spec"}
    assert [term["topologyKey"] for term in actual["podAffinity"][required]] == ["zone", "kubernetes.io/hostname"]
    assert len(settings.jobs.affinity["podAffinity"][required]) == 1


def test_labels_of_chart_cannot_replace_those_of_operator():
    labels = {"team": "maps", "geogenius.io/run": "other"}
    job = build_demo_job(build_settings(labels=labels, pod_labels=labels))
    for metadata in job["metadata"], job["spec"]["template"]["metadata"]:
        assert (metadata["labels"]["team"], metadata["labels"]["geogenius.io/run"]) == ("maps", str(RUN_ID))
