import shutil
import sys

import pytest

import geogenius
from geogenius import Settings
from geogenius.errors import CatalogError, GeoGeniusError, ImportFailedError
from tests.support.attempts import PHASES
from tests.support.files import build_feature, build_geojson
from tests.support.release_builder import build_artifact

ZONES_GEOJSON = build_geojson(build_feature("a", (0, 0, 1, 1)))


class RecordingNotifier:
    def __init__(self):
        self.events = []

    def notify(self, event, details):
        self.events.append((event, details))


class FailingNotifier:
    def notify(self, event, details):
        details.clear()
        sys.exit("https://hooks.test/secret")


def test_import_records_each_phase_and_removes_work_directory(builder, tmp_path):
    run = builder.import_release(builder.build_source(ZONES_GEOJSON))
    assert set(run.metrics["seconds"]) == {*PHASES, "publishing"}
    assert run.metrics.items() >= {"artifacts": 1, "staged": 1, "areas": 1, "boundaries": 1, "relations": 0}.items()
    assert run.verification.items() >= {"ok": True, "area_count": 1, "boundary_count": 1}.items()
    assert list((tmp_path / "work").iterdir()) == []
    assert builder.query_view("source_key, license, logical_names", "sources") == [
        ("source1", "CC0-1.0", ["file1.data"])
    ]


def test_repeated_import_only_applies_publish(builder, catalog):
    source = builder.build_source(ZONES_GEOJSON)
    first_run = builder.import_release(source, collection="demo", publish=False)
    assert builder.find_codes_at(0.5, 0.5) == []
    shutil.rmtree(builder.directory)
    repeated_run = catalog.import_release(builder.build_manifest(source, collection="demo"), publish=True)
    assert (repeated_run, builder.find_codes_at(0.5, 0.5)) == (first_run, ["a"])


def test_retry_with_corrected_digest_completes(builder, catalog):
    manifest = builder.build_manifest(builder.build_source(ZONES_GEOJSON, file="zones.json"))
    wrong_digest_manifest = manifest | {
        "sources": [manifest["sources"][0] | {"artifacts": [build_artifact("zones.json", b"other")]}]
    }
    with pytest.raises(ImportFailedError) as failure:
        catalog.import_release(wrong_digest_manifest, artifacts=builder.directory)
    with pytest.raises(CatalogError, match="use retry"):
        catalog.import_release(manifest, artifacts=builder.directory)
    catalog.retry(failure.value.run_id, manifest, artifacts=builder.directory)
    assert [(run.attempt, run.status) for run in catalog.runs()] == [(2, "completed"), (1, "failed")]


def test_wait_returns_completed_detached_run(builder, catalog):
    manifest = builder.build_manifest(builder.build_source(ZONES_GEOJSON, file="zones.json"))
    run = catalog.import_release(
        manifest, wait=False, publish=True, settings=Settings(inline={"zones.json": ZONES_GEOJSON})
    )
    assert (run.status, run.runner) == ("pending", "detached")
    with pytest.raises(GeoGeniusError, match="and continues to run"):
        catalog.wait(run, timeout=0)
    builder.run = catalog.wait(run, timeout=120)
    assert builder.find_codes_at(0.5, 0.5) == ["a"]


def test_notifiers_receive_every_event_and_cannot_fail_import(builder, url, caplog):
    recorder = RecordingNotifier()
    with geogenius.connect(url, notifiers=[FailingNotifier(), recorder]) as builder.catalog:
        builder.import_release(builder.build_source(ZONES_GEOJSON), collection="demo")
        assert [details.get("phase", event) for event, details in recorder.events] == [
            *("import_started", *PHASES, "publishing", "import_completed", "release_published")
        ]
        assert recorder.events[4][1]["metrics"]["staged"] == 1
        builder.import_release(builder.build_source(ZONES_GEOJSON), collection="demo", release="r2")
        builder.catalog.rollback("demo")
        assert recorder.events[-1] == ("release_rolled_back", {"collection": "demo", "release": "r1"})
        builder.assert_import_fails(builder.build_source("nonsense"))
        assert recorder.events[-1][0] == "import_failed"
    assert "FailingNotifier failed" in caplog.text
    assert "secret" not in caplog.text
