"""The chart on a platform with a private CA, client certificates and assigned uids."""

import shlex

import pytest
from geogenius_operator.api.resources import PUBLICATION, RELEASE
from geogenius_operator.kube.objects import NAMESPACE

from tests.cluster.installation import run_command
from tests.cluster.platform_installation import (
    TENANT_NAMESPACE,
    UID_WITHOUT_PASSWD_ENTRY,
    PlatformInstallation,
    build_operator_values,
)
from tests.cluster.scenario import Resource, build_manifest, build_zones_geojson
from tests.support.waiting import wait_until

EXEC_PREFIX = "kubectl exec -n platform deploy/geogenius --"


@pytest.fixture(scope="module")
def platform(installation, tmp_path_factory):
    platform = PlatformInstallation(installation, tmp_path_factory.mktemp("certificates"))
    try:
        platform.install_releases()
        yield platform
    finally:
        platform.uninstall_releases()


@pytest.fixture
def release(platform, file_server):
    content = build_zones_geojson("zones", "r1")
    manifest = build_manifest("zones", "r1", content, url=file_server.add_file("/platform/zones.geojson", content))
    release = Resource(platform.kube, RELEASE, TENANT_NAMESPACE, "zones-r1").create({"manifest": manifest})
    yield release
    release.delete()


@pytest.fixture
def publication(platform):
    publication = Resource(platform.kube, PUBLICATION, TENANT_NAMESPACE, "zones")
    yield publication.create({"collection": "zones", "release": "r1"})
    publication.delete()


def run_in_operator_pod(command, **options):
    return run_command(*shlex.split(f"{EXEC_PREFIX} {command}"), **options)


def test_import_recovers_from_wrong_values_and_secret_without_an_edit(platform, release, publication):
    platform.kube.delete_object(NAMESPACE, None, "short-lived")
    platform.set_database_secret(TENANT_NAMESPACE, database="other")
    release.wait_for_state("Reconciling", "Unschedulable", attempts=1)

    wait_until(lambda: platform.kube.get_object(NAMESPACE, None, "short-lived") is None)
    values = build_operator_values()
    del values["jobs"]["defaults"]["nodeSelector"]
    assert "The namespace short-lived does not exist." in platform.install_chart("geogenius", values)
    message = release.wait_for_state("Reconciling", "WaitingToRetry", attempts=2)["message"]
    assert "CatalogMismatch" in message
    assert "the Secret tenant/catalog" in message

    platform.set_database_secret(TENANT_NAMESPACE)
    release.wait_for_state("Ready", attempts=3)
    publication.wait_for_state("Ready", liveRelease="r1")
    pod = release.wait_for_pod()
    assert (pod["metadata"]["labels"]["team"], pod["spec"]["serviceAccountName"]) == ("maps", "importer")
    assert pod["spec"]["securityContext"]["runAsUser"] == UID_WITHOUT_PASSWD_ENTRY

    assert "completed" in run_in_operator_pod("geogenius status")
    refusal = run_in_operator_pod("geogenius publish --collection zones --release r1", check=False).stderr
    assert f"run: {EXEC_PREFIX} geogenius disown --collection zones --yes" in refusal


def test_server_certificate_is_verified(platform):
    command = "env PGSSLROOTCERT=/etc/ssl/certs/ca-certificates.crt geogenius status"
    assert "certificate verify failed" in run_in_operator_pod(command, check=False).stderr
