"""The status.changes of a GeoRelease."""

from tests.cluster.installation import run_kubectl
from tests.support.waiting import wait_until


def test_candidate_is_compared_with_the_release_that_is_live_now(scenario):
    def wait_for_baseline(release_key):
        def check_changes():
            changes = candidate.read()["status"].get("changes", {})
            assert changes.get("comparedWith") == release_key and "reshaped" in changes, changes
            return changes

        return wait_until(check_changes)

    scenario.import_releases("r1", "r2", "r3")
    candidate = scenario.create_release("r3")
    candidate.wait_for_state("Ready", changes=None)
    publication = scenario.create_publication("r1")
    assert wait_for_baseline("r1")["summary"] == "from r1: 2 added, 3 renamed"
    publication.patch_spec(release="r2")
    assert wait_for_baseline("r2")["reshaped"] == 0
    assert "from r2: 1 added, 4 renamed" in run_kubectl("get", "georeleases", "-o", "wide")
