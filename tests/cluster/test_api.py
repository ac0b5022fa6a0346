"""How the API server validates, defaults and stores the resources."""

import pytest
import yaml
from geogenius_operator.api.resources import PUBLICATION, RELEASE, GeoPublication, GeoRelease
from geogenius_operator.kube.client import KubernetesError

from geogenius.manifest.validation import validate_manifest
from tests.cluster.installation import run_kubectl
from tests.support.docs import ROOT, read_code_blocks

KINDS = {"GeoRelease": (RELEASE, GeoRelease), "GeoPublication": (PUBLICATION, GeoPublication)}
UNWATCHED_NAMESPACE = "default"


def load_example(name):
    return yaml.safe_load(read_code_blocks(name, "yaml")[0])


def create_resource(installation, body, **options):
    path = KINDS[body["kind"]][0].build_path(UNWATCHED_NAMESPACE)
    return installation.kube.send_request("POST", path, body, fieldValidation="Strict", **options)


def test_documented_resources_are_valid_and_manifest_gets_no_defaults(installation):
    stored = create_resource(installation, load_example("georelease"), dryRun="All")
    assert stored["spec"]["manifest"] == load_example("georelease")["spec"]["manifest"]
    assert validate_manifest(stored["spec"]["manifest"]).release == "2026"
    assert create_resource(installation, load_example("geopublication"), dryRun="All")["spec"]["keep"] == 3


@pytest.mark.parametrize(
    ("spec_override", "expected_error"),
    [
        ({"artifactsFrom": [{}]}, "set either configMap"),
        ({"artifactsFrom": [{"configMap": "a", "persistentVolumeClaim": "b"}]}, "set either configMap"),
        ({"artifactsFrom": [{"configMap": "a", "subPath": "b"}]}, "set either configMap"),
        ({"artifactsFrom": [{"persistentVolumeClaim": "a", "subPath": "b/../.."}]}, "relative path"),
        ({"attempt": 0}, "spec.attempt"),
        ({"job": {"image": "mine"}}, 'unknown field "spec.job.image"'),
        ({"job": {"workVolumeSize": "plenty"}}, "spec.job.workVolumeSize"),
        ({"manifest": {"release": 2026.1}}, "spec.manifest.release.*must be of type string"),
        ({"manifest": {"min_overlpa": 0}}, 'unknown field "spec.manifest.min_overlpa"'),
    ],
)
def test_api_server_rejects_malformed_release(installation, spec_override, expected_error):
    body = load_example("georelease")
    body["spec"] |= spec_override | {"manifest": body["spec"]["manifest"] | spec_override.get("manifest", {})}
    with pytest.raises(KubernetesError, match=expected_error):
        create_resource(installation, body, dryRun="All")


def test_publication_has_default_status_and_immutable_collection(installation):
    assert create_resource(installation, load_example("geopublication"))["status"] == {"observedGeneration": -1}
    with pytest.raises(KubernetesError, match="cannot change"):
        installation.kube.patch_object(PUBLICATION, UNWATCHED_NAMESPACE, "zones", {"spec": {"collection": "other"}})
    installation.kube.delete_object(PUBLICATION, UNWATCHED_NAMESPACE, "zones")


def test_kubectl_explains_the_manifest(installation):
    assert "SHA-256 digest" in run_kubectl("explain", "georelease.spec.manifest.sources.artifacts.sha256")


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/cluster/stored/*.yaml")), ids=lambda path: path.stem)
def test_resources_stored_by_each_version_round_trip(installation, path):
    """These files never change: a failure here means that users' stored resources would be misread."""
    for body in yaml.safe_load_all(path.read_text()):
        kind, model = KINDS[body["kind"]]
        created = create_resource(installation, body)
        stored = installation.kube.replace_status(kind, created | {"status": body["status"]})
        installation.kube.delete_object(kind, UNWATCHED_NAMESPACE, body["metadata"]["name"])

        for part in "spec", "status":
            assert body[part].items() <= stored[part].items()
            parsed = getattr(model.model_validate(stored), part).model_dump(by_alias=True, exclude_unset=True)
            assert parsed == stored[part]
        if kind == RELEASE:
            assert validate_manifest(stored["spec"]["manifest"]).to_document() == body["spec"]["manifest"]
