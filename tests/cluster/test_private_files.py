"""The shell commands of docs/private-files.md, run verbatim."""

import os

import pytest
import yaml

from tests.cluster.file_server import HOST_ADDRESS, FileServer
from tests.cluster.installation import CONFIG_MAP, OPERATOR_NAMESPACE, run_command, run_recipe
from tests.cluster.scenario import build_manifest, build_zones_geojson
from tests.support.docs import read_code_blocks

CONFIG_MAP_RECIPE, FILL_CLAIM_RECIPE, STORE_NETRC_RECIPE, STORE_CA_RECIPE = read_code_blocks("private-files", "sh")
SPEC, VALUES = map(yaml.safe_load, read_code_blocks("private-files", "yaml"))


def test_config_map_of_almost_one_mebibyte_needs_server_side_apply(installation, tmp_path):
    (tmp_path / "zones.geojson").write_text("x" * 1_000_000)
    with pytest.raises(AssertionError, match=r"metadata\.annotations: Too long"):
        run_recipe(CONFIG_MAP_RECIPE.replace("--server-side", ""), tmp_path)
    run_recipe(CONFIG_MAP_RECIPE, tmp_path)
    assert len(installation.kube.get_object(CONFIG_MAP, OPERATOR_NAMESPACE, "zones")["data"]["zones.geojson"]) == 10**6


def test_large_artifact_is_read_from_claim(scenario, tmp_path):
    content = build_zones_geojson(scenario.collection, "r1") + b" " * 2**21
    (tmp_path / "2026").mkdir()
    (tmp_path / "2026/zones.geojson").write_bytes(content)
    run_recipe(FILL_CLAIM_RECIPE, tmp_path, IMAGE=os.environ["CLUSTER_IMAGE"])

    manifest = build_manifest(scenario.collection, "r1", content, operator_supplied=True)
    scenario.create_release("r1", manifest=manifest, **SPEC).wait_for_state("Ready", areas=3)


def test_authenticated_download_requires_netrc_secret(installation, scenario, certificate):
    assert VALUES["jobs"].items() <= installation.values["jobs"].items()
    content = build_zones_geojson(scenario.collection, "r1")
    with FileServer(certificate=certificate, credentials="maps:open-sesame") as server:
        run_recipe(STORE_CA_RECIPE, certificate[0].parent)
        url = server.add_file("/zones.geojson", content)
        release = scenario.create_release("r1", manifest=build_manifest(scenario.collection, "r1", content, url=url))
        assert "401" in release.wait_for_state("Stalled", "DownloadFailed")["message"]

        run_recipe(STORE_NETRC_RECIPE, scenario.directory, SERVER=HOST_ADDRESS, LOGIN="maps", PASSWORD="open-sesame")
        job_name = release.patch_spec(attempt=2).wait_for_state("Ready")["jobName"]
    log = run_command("kubectl", "logs", "--namespace", OPERATOR_NAMESPACE, f"job/{job_name}")
    assert "open-sesame" not in f"{log} {release.read()} {release.list_events()} {release.list_jobs()}"


def test_imports_share_read_write_once_cache(scenario):
    releases = [scenario.create_release(key, is_paused=True) for key in ("r1", "r2")]
    for release in releases:
        release.wait_for_download()
    first_pod, second_pod = (release.wait_for_pod() for release in releases)
    [term] = second_pod["spec"]["affinity"]["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    assert term["topologyKey"] == "kubernetes.io/hostname"
    assert term["labelSelector"]["matchLabels"].items() <= first_pod["metadata"]["labels"].items()
    scenario.resume_download()
    for release in releases:
        release.wait_for_state("Ready")

    manifest = scenario.serve_manifest("r1") | {"release": "r1-again"}
    del scenario.file_server.files[f"/{scenario.collection}/r1/zones.geojson"]
    assert scenario.create_release("r1-again", manifest=manifest).wait_for_state("Ready")["metrics"]["cached"] == 1
