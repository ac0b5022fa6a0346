"""The collection of one test: its data, its resources, and a thread that checks every read for consistency."""

import hashlib
import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from geogenius_operator.api.resources import PUBLICATION, RELEASE
from geogenius_operator.kube.client import KubernetesError
from geogenius_operator.kube.objects import EVENT, JOB, POD

import geogenius
from geogenius.catalog import publications, runs
from geogenius.errors import GeoGeniusError
from geogenius.manifest.validation import validate_manifest
from tests.cluster.installation import OPERATOR_NAMESPACE, run_command
from tests.support.waiting import wait_until

CLI_PATH = Path(sys.executable).with_name("geogenius")


def get_zone_count(release):
    """Return a different count for each of r1, r2 and so on, so that a partial or mixed read is detectable."""
    return int(release[1:]) + 2


def build_zones_geojson(collection, release):
    features = [
        {
            "type": "Feature",
            "properties": {"code": str(x), "name": f"{collection} {release} {x}"},
            "geometry": {"type": "Polygon", "coordinates": [[[x, 0], [x + 1, 0], [x + 1, 1], [x, 1], [x, 0]]]},
        }
        for x in range(get_zone_count(release))
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def build_manifest(collection, release, content, **artifact):
    checksum = {"sha256": hashlib.sha256(content).hexdigest(), "bytes": len(content)}
    artifact = {"logical_name": "zones.geojson", "format": "geojson"} | checksum | artifact
    return {
        "collection": collection,
        "release": release,
        "provider": "geojson",
        "authorities": [{"key": "test", "name": "Test"}],
        "area_types": [{"key": "zone", "rank": 10}],
        "options": {"area_type": "zone", "code_property": "code", "name_property": "name"},
        "sources": [{"source_key": "zones", "license": "CC0-1.0", "release_key": release, "artifacts": [artifact]}],
    }


def check_conditions(body):
    """Check the invariants that kstatus and Flux rely on. Raise RuntimeError, which `wait_until` does not retry."""
    status = body["status"]
    conditions = {condition["type"]: condition for condition in status.get("conditions", [])}
    statuses = {name: condition["status"] for name, condition in conditions.items()}
    valid_statuses = [
        {"Ready": "True"},
        *({"Ready": "False"} | extra for extra in ({}, {"Stalled": "True"}, {"Reconciling": "True"})),
    ]
    if status["observedGeneration"] != -1 and (
        statuses not in valid_statuses
        or {condition["observedGeneration"] for condition in conditions.values()} != {status["observedGeneration"]}
    ):
        raise RuntimeError(f"inconsistent conditions: {status}")


class Resource:
    def __init__(self, kube, kind, namespace, name):
        self.kube, self.kind, self.namespace, self.name = kube, kind, namespace, name

    def read(self):
        body = self.kube.get_object(self.kind, self.namespace, self.name)
        check_conditions(body)
        return body

    def create(self, spec):
        assert self.kube.create_object(self.kind, self.namespace, {"metadata": {"name": self.name}, "spec": spec})
        return self

    def patch_spec(self, **spec):
        self.kube.patch_object(self.kind, self.namespace, self.name, {"spec": spec})
        return self

    def delete(self):
        self.kube.delete_object(self.kind, self.namespace, self.name)

    def wait_for_state(self, state, reason=None, **fields):
        """Wait until the status of the current generation matches. Return it, merged with the Ready condition."""

        def check_status():
            body = self.read()
            status = body["status"]
            assert status["observedGeneration"] == body["metadata"]["generation"], status
            ready = status["conditions"][0]
            true_types = (condition["type"] for condition in status["conditions"] if condition["status"] == "True")
            assert (next(true_types, "Suspended"), ready["reason"]) == (state, reason or ready["reason"]), status
            assert {name: status.get(name) for name in fields} == fields, status
            return status | ready

        return wait_until(check_status)

    def wait_for_download(self, **fields):
        return self.wait_for_state("Reconciling", "Importing", phase="Downloading", **fields)

    def list_jobs(self):
        uid = self.read()["metadata"]["uid"]
        jobs = self.kube.list_objects(JOB, self.namespace)
        return [job for job in jobs if uid in (owner["uid"] for owner in job["metadata"].get("ownerReferences", []))]

    def wait_for_pod(self):
        """Return the pod of the latest attempt, once it exists."""
        run_id = wait_until(lambda: self.read()["status"].get("runId"))
        [pod] = wait_until(
            lambda: self.kube.list_objects(POD, self.namespace, label_selector=f"geogenius.io/run={run_id}")
        )
        return pod

    def list_events(self):
        events = self.kube.list_objects(
            EVENT, self.namespace, field_selector=f"involvedObject.uid={self.read()['metadata']['uid']}"
        )
        return sorted(events, key=lambda event: int(event["metadata"]["resourceVersion"]))


class ConsistencyChecker(threading.Thread):
    """Reads the collection continuously, and records each result that is not exactly one complete release."""

    QUERY = """
        SELECT array_agg(release_key || ' ' || split_part(name, ' ', 2)),
               (SELECT array_agg(release_key) FROM published_boundaries WHERE collection_key = %(key)s)
        FROM published_areas WHERE collection_key = %(key)s"""

    def __init__(self, installation, collection):
        super().__init__(daemon=True)
        self.installation, self.collection = installation, collection
        self.observed_releases, self.inconsistent_reads = [], []
        self.stop_requested = threading.Event()

    def run(self):
        while not self.stop_requested.wait(0.2):
            # Some tests stop the database.
            with suppress(GeoGeniusError, KubernetesError), self.installation.open_connection() as db:
                while not self.stop_requested.wait(0.05):
                    self._check_read(*db.execute(self.QUERY, {"key": self.collection}).fetchone())

    def _check_read(self, areas, boundaries):
        release = boundaries and boundaries[0]
        zone_count = get_zone_count(release) if release else 0
        is_complete = (areas or [], boundaries or []) == ([f"{release} {release}"] * zone_count, [release] * zone_count)
        if not is_complete or (self.observed_releases and not release):
            self.inconsistent_reads.append((areas, boundaries))
        elif release and self.observed_releases[-1:] != [release]:
            self.observed_releases.append(release)

    def stop(self):
        self.stop_requested.set()
        self.join()


class Scenario:
    def __init__(self, installation, file_server, collection, directory):
        self.installation, self.file_server = installation, file_server
        self.collection, self.directory = collection, directory
        self.kube = installation.kube
        self.resources = []
        self.reader = ConsistencyChecker(installation, collection)
        self.reader.start()

    def serve_manifest(self, release, *, is_paused=False, **artifact):
        """Serve the release's file and return its manifest. If `is_paused`, it blocks until `resume_download`."""
        content = build_zones_geojson(self.collection, release)
        url = self.file_server.add_file(f"/{self.collection}/{release}/zones.geojson", content, is_paused=is_paused)
        return build_manifest(self.collection, release, content, **{"url": url} | artifact)

    def resume_download(self, release=""):
        self.file_server.resume_downloads(f"/{self.collection}/{release}")

    def track_resource(self, kind, name, namespace=OPERATOR_NAMESPACE):
        """Return a handle to the resource, and delete the resource in `close`."""
        self.resources.append(Resource(self.kube, kind, namespace, name))
        return self.resources[-1]

    def create_release(self, release, *, is_paused=False, name=None, namespace=OPERATOR_NAMESPACE, **spec):
        spec = {"manifest": spec.get("manifest") or self.serve_manifest(release, is_paused=is_paused)} | spec
        return self.track_resource(RELEASE, name or f"{self.collection}-{release}", namespace).create(spec)

    def create_publication(self, release, *, name=None, namespace=OPERATOR_NAMESPACE, **spec):
        spec = {"collection": self.collection, "release": release} | spec
        return self.track_resource(PUBLICATION, name or self.collection, namespace).create(spec)

    def import_releases(self, *releases):
        """Import `releases` in this process, which is faster than in a pod."""
        for release in releases:
            (self.directory / "zones.geojson").write_bytes(content := build_zones_geojson(self.collection, release))
            manifest = validate_manifest(build_manifest(self.collection, release, content, operator_supplied=True))
            with geogenius.connect(self.installation.get_database_url()) as catalog:
                assert catalog.import_release(manifest, artifacts=[self.directory]).status == "completed"

    def publish_release(self, release):
        """Import and publish `release`, and wait until the reader has seen it. Return the GeoPublication."""
        self.import_releases(release)
        publication = self.create_publication(release)
        publication.wait_for_state("Ready", liveRelease=release)
        self.assert_reader_history(release)
        return publication

    def assert_reader_history(self, *releases):
        """Wait until the reader has seen exactly `releases`, in this order, and no inconsistent result."""
        wait_until(lambda: self.reader.observed_releases == list(releases) or self.reader.inconsistent_reads)
        assert (self.reader.observed_releases, self.reader.inconsistent_reads) == (list(releases), [])

    def run_cli(self, *arguments):
        environment = os.environ | {"GEOGENIUS_DATABASE_URL": self.installation.get_database_url()}
        return run_command(CLI_PATH, *arguments, "--collection", self.collection, env=environment, check=False)

    def query_catalog(self, function, *arguments):
        """Call a function of `geogenius.catalog` with a connection, this collection and `arguments`."""
        with wait_until(self.installation.open_connection) as db:
            return function(db, self.collection, *arguments)

    def list_run_outcomes(self, release):
        """Return the error reason, or else the status, of each attempt, oldest first."""
        return [run.error_reason or run.status for run in reversed(self.query_catalog(runs.list_runs, release))]

    def list_publications(self):
        return [(event.kind, event.release_key) for event in self.query_catalog(publications.list_events)]

    def close(self):
        """Delete the resources. Assert that no run, manager or orphaned row remains, and that no read was torn."""
        for resource in self.resources:
            resource.delete()
        self.resume_download()

        def is_catalog_clean():
            with self.installation.open_connection() as db:
                assert runs.list_unsettled_runs(db) == []
                assert publications.get_managers(db) == {}
                assert db.execute("SELECT * FROM orphaned_contents").fetchall() == []
            return True

        try:
            wait_until(is_catalog_clean, timeout=60)
        finally:
            self.reader.stop()
        assert self.reader.inconsistent_reads == []
