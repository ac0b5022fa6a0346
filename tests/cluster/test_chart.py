"""Rendering, upgrading and uninstalling the chart."""

import pytest
import yaml
from geogenius_operator.api.crd_generator import build_crds
from geogenius_operator.kube.client import KubernetesError
from geogenius_operator.kube.objects import POD, Kind

from tests.cluster.installation import CHART_DIRECTORY, DATABASE_NAME, OPERATOR_NAMESPACE, run_helm
from tests.support.waiting import wait_until

IMAGE_ARGUMENTS = "--set=image=localhost/a:1", "--set=database.evaluation.image=localhost/b:1"
ACCESS_REVIEW = Kind("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews")


def test_rendering_is_deterministic_with_crds_and_no_secret_or_hook():
    text = run_helm("template", CHART_DIRECTORY, *IMAGE_ARGUMENTS)
    assert run_helm("template", CHART_DIRECTORY, *IMAGE_ARGUMENTS) == text
    objects = list(filter(None, yaml.safe_load_all(text)))
    crds = [body for body in objects if body["kind"] == "CustomResourceDefinition"]
    assert sorted(crds, key=lambda crd: crd["metadata"]["name"], reverse=True) == build_crds()
    assert "Secret" not in [body["kind"] for body in objects]
    assert "helm.sh/hook" not in text


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        (["--set=database.existingSecret=catalog"], "Set `image` to an image built from"),
        ([IMAGE_ARGUMENTS[0]], "Set `database.existingSecret`, or set `database.evaluation.image`"),
        ([*IMAGE_ARGUMENTS, "--set=watchNamespace=typo"], "watchNamespace"),
        ([*IMAGE_ARGUMENTS, "--set=maxConcurrentImports=0"], "maxConcurrentImports"),
        ([*IMAGE_ARGUMENTS, "--set=database.tls.caSecret=ca"], "`database.tls` requires `database.existingSecret`"),
    ],
)
def test_error_names_invalid_value(arguments, expected_error):
    process = run_helm("template", CHART_DIRECTORY, *arguments, check=False)
    assert process.returncode != 0
    assert expected_error in process.stderr


def test_namespace_enforces_restricted_pod_security(installation):
    pod = {"metadata": {"name": "unrestricted"}, "spec": {"containers": [{"name": "a", "image": "localhost/a:1"}]}}
    with pytest.raises(KubernetesError, match='violates PodSecurity "restricted'):
        installation.kube.create_object(POD, OPERATOR_NAMESPACE, pod)


@pytest.mark.parametrize(
    ("is_allowed", "verb", "group", "resource", "namespace", "name"),
    [
        (True, "get", "", "secrets", OPERATOR_NAMESPACE, DATABASE_NAME),
        (False, "get", "", "secrets", OPERATOR_NAMESPACE, "downloads"),
        (False, "list", "", "secrets", OPERATOR_NAMESPACE, ""),
        (False, "create", "", "secrets", OPERATOR_NAMESPACE, ""),
        (False, "get", "", "secrets", "team", DATABASE_NAME),
        (False, "patch", "geogenius.io", "georeleases", OPERATOR_NAMESPACE, "any"),
        (False, "update", "geogenius.io", "geopublications", OPERATOR_NAMESPACE, "any"),
        (True, "create", "batch", "jobs", "team", ""),
        (False, "create", "batch", "jobs", "default", ""),
    ],
)
def test_operator_rbac_permissions(installation, is_allowed, verb, group, resource, namespace, name):
    attributes = {"verb": verb, "group": group, "resource": resource, "namespace": namespace, "name": name}
    review = {
        "spec": {"user": f"system:serviceaccount:{OPERATOR_NAMESPACE}:geogenius", "resourceAttributes": attributes}
    }
    assert installation.kube.create_object(ACCESS_REVIEW, None, review)["status"]["allowed"] is is_allowed


def test_upgrade_does_not_interrupt_import(installation, scenario):
    publication = scenario.publish_release("r1")
    release = scenario.create_release("r2", is_paused=True)
    release.wait_for_download()
    old_pod = installation.wait_for_ready_pod("operator")
    installation.install_chart(operator={"podAnnotations": {"upgraded": scenario.collection}})
    installation.wait_for_ready_pod("operator", other_than=old_pod)

    scenario.resume_download()
    publication.patch_spec(release="r2").wait_for_state("Ready", liveRelease="r2")
    assert (scenario.list_run_outcomes("r2"), len(release.list_jobs())) == (["completed"], 1)
    scenario.assert_reader_history("r1", "r2")


def test_reinstall_preserves_resources_and_database(installation, scenario):
    publication = scenario.publish_release("r1")
    scenario.import_releases("r2")
    release = scenario.create_release("r2")
    release.wait_for_state("Ready")
    wait_until(lambda: "reshaped" in release.read()["status"]["changes"])
    original_objects = (release.read(), publication.read(), installation.get_database_secret())

    run_helm("uninstall", "geogenius")
    wait_until(lambda: installation.list_pods("operator") + installation.list_pods("postgis") == [])
    installation.install_chart()
    installation.wait_until_ready()

    assert (release.read(), publication.read(), installation.get_database_secret()) == original_objects
    publication.patch_spec(release="r2").wait_for_state("Ready", liveRelease="r2", previousRelease="r1")
    assert release.list_jobs() == []
    scenario.assert_reader_history("r1", "r2")
