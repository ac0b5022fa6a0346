"""The quickstart, run with kubectl on the files in manifests/."""

import os
import re

from geogenius_operator.api.resources import PUBLICATION, RELEASE

from tests.cluster.installation import run_kubectl, run_recipe
from tests.support.docs import ROOT, read_code_blocks
from tests.support.processes import invoke_cli
from tests.support.waiting import wait_until


def query_demo_point(installation):
    with installation.open_connection() as db:
        return db.execute("SELECT release_key, area_key FROM areas_for_point(-9.14, 38.72, '{demo}')").fetchall()


def test_import_publish_checksum_mismatch_and_rollback(installation, scenario):
    r1_areas = [("r1", "demo:district:west"), ("r1", "demo:zone:old-town")]
    r2_areas = [("r2", "demo:district:east"), ("r2", "demo:zone:market")]
    r1, r2 = (scenario.track_resource(RELEASE, name) for name in ("demo-r1", "demo-r2"))
    publication = scenario.track_resource(PUBLICATION, "demo")

    run_kubectl("apply", "-f", "manifests/release-demo-r1.yaml")
    run_kubectl("wait", "--for=condition=Ready", "--timeout=120s", "georelease/demo-r1")
    [job] = r1.list_jobs()
    pod = r1.wait_for_pod()["spec"]
    assert [container["image"] for container in pod["containers"]] == [os.environ["CLUSTER_IMAGE"]]
    assert not any("projected" in volume for volume in pod["volumes"]), "an import needs no API token"
    r1.wait_for_state("Ready", "Verified", areas=6, published=False, attempts=1, jobName=job["metadata"]["name"])
    assert [event["reason"] for event in r1.list_events()] == ["Starting", "Importing", "Verified"]
    assert query_demo_point(installation) == []

    run_kubectl("apply", "-f", "manifests/publication-demo.yaml")
    publication.wait_for_state("Ready", "Published", liveRelease="r1")
    assert query_demo_point(installation) == r1_areas

    text = (ROOT / "manifests/release-demo-r2.yaml").read_text()
    correct_digest, wrong_digest = re.search("sha256: (.*)", text)[1], "f" * 64
    run_kubectl("apply", "-f", "-", stdin=text.replace(correct_digest, wrong_digest))
    publication.patch_spec(release="r2")
    r2.wait_for_state("Stalled", "ChecksumMismatch", phase="Failed")
    description = run_kubectl("describe", "georelease/demo-r2")
    assert correct_digest in description
    assert wrong_digest in description
    publication.wait_for_state("Stalled", "ReleaseFailed", liveRelease="r1")
    assert query_demo_point(installation) == r1_areas

    run_kubectl("apply", "-f", "manifests/release-demo-r2.yaml")
    publication.wait_for_state("Ready", "Published", liveRelease="r2", previousRelease="r1")
    assert query_demo_point(installation) == r2_areas

    run_kubectl("apply", "-f", "manifests/publication-demo.yaml")
    publication.wait_for_state("Ready", "RolledBack", liveRelease="r1", previousRelease="r2")
    assert query_demo_point(installation) == r1_areas

    r1.wait_for_state("Ready", published=True)
    r2.wait_for_state("Ready", published=False, attempts=2)
    assert wait_until(lambda: r2.read()["status"]["changes"].get("reshaped")) == 6
    table = run_kubectl("get", "georeleases,geopublications")
    assert [line.split()[:-1] for line in table.splitlines() if line] == [
        ["NAME", "COLLECTION", "RELEASE", "PHASE", "PROGRESS", "AREAS", "PUBLISHED", "REASON"],
        ["georelease.geogenius.io/demo-r1", "demo", "r1", "Completed", "6", "true", "Verified"],
        ["georelease.geogenius.io/demo-r2", "demo", "r2", "Completed", "7", "false", "Verified"],
        ["NAME", "COLLECTION", "DESIRED", "LIVE", "PREVIOUS", "REASON"],
        ["geopublication.geogenius.io/demo", "demo", "r1", "r1", "r2", "RolledBack"],
    ]


def test_quickstart_applies_unedited_draft(scenario, tmp_path):
    [zones], [recipe] = read_code_blocks("quickstart", "json"), read_code_blocks("quickstart", "sh")
    (tmp_path / "zones.geojson").write_text(zones)
    (tmp_path / "zones-r1.yaml").write_text(invoke_cli("init", tmp_path / "zones.geojson"))
    release, publication = scenario.track_resource(RELEASE, "zones-r1"), scenario.track_resource(PUBLICATION, "zones")
    run_recipe(recipe, tmp_path)
    release.wait_for_state("Ready", areas=2)
    publication.wait_for_state("Ready", liveRelease="r1")
