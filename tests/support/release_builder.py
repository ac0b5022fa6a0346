"""Building manifests for files that a test creates, importing them, and querying the result."""

import hashlib
import json

import pytest
import shapely

from geogenius import Settings
from geogenius.errors import ImportFailedError

RANKS = {"country": 5, "region": 10, "district": 20, "zone": 30}


def build_artifact(name, content, **overrides):
    origin = {} if "url" in overrides else {"operator_supplied": True}
    digest = {"sha256": hashlib.sha256(content).hexdigest(), "bytes": len(content)}
    return {"logical_name": name, "format": "data", **origin, **digest, **overrides}


class ReleaseBuilder:
    """Area keys have the form test:TYPE:CODE. The query methods read the release that was imported last."""

    def __init__(self, catalog, directory):
        self.catalog = catalog
        self.directory = directory
        self.run = None
        self._file_count = self._collection_count = 0
        directory.mkdir(parents=True, exist_ok=True)

    def build_source(self, content, provider="geojson", *, file=None, artifact=None, **options):
        """Write `content` to a file and return its source. By default, it has zones with codes in the field `code`."""
        self._file_count += 1
        file = file or f"file{self._file_count}.data"
        content = content.encode() if isinstance(content, str) else content
        (self.directory / file).write_bytes(content)
        defaults = {"area_type": "zone", "code_column" if provider == "csv" else "code_property": "code"}
        return {
            "source_key": f"source{self._file_count}",
            "provider": provider,
            "license": "CC0-1.0",
            "release_key": "v1",
            "artifacts": [build_artifact(file, content, **(artifact or {}))],
            "options": (defaults if provider in ("csv", "geojson", "shapefile", "gdal") else {}) | options,
        }

    def build_manifest(self, *sources, **overrides):
        """Return a manifest for a new collection. `overrides` replace its top-level keys, such as `collection`."""
        self._collection_count += 1
        return {
            "collection": f"c{self._collection_count}",
            "release": "r1",
            "provider": "geojson",
            "authorities": [{"key": "test", "name": "Test"}],
            "area_types": [{"key": key, "rank": rank} for key, rank in RANKS.items()],
            "sources": list(sources),
            **overrides,
        }

    def write_manifest(self, manifest):
        """Write `manifest` to a JSON file for the command line, and return the path."""
        path = self.directory / f"{manifest['collection']}-{manifest['release']}.json"
        path.write_text(json.dumps(manifest))
        return path

    def import_release(self, *sources, publish=True, batch_size=5000, **overrides):
        manifest = self.build_manifest(*sources, **overrides)
        settings = Settings(batch_size=batch_size)
        self.run = self.catalog.import_release(manifest, artifacts=self.directory, publish=publish, settings=settings)
        return self.run

    def assert_import_fails(self, *sources, reason="InvalidData", **overrides):
        """Assert that importing `sources` fails with `reason`, and return the error message."""
        with pytest.raises(ImportFailedError) as failure:
            self.import_release(*sources, **overrides)
        assert failure.value.reason == reason, str(failure.value)
        return str(failure.value)

    def query_view(self, columns, view):
        query = f"SELECT {columns} FROM release_{view} WHERE release_id = %s"
        return self.catalog.db.execute(query, [self.run.release_id]).fetchall()

    def get_names(self):
        return dict(self.query_view("code, name", "areas"))

    def get_attributes(self):
        return dict(self.query_view("code, attributes", "areas"))

    def get_centroids(self):
        return {
            code: x if x is None else (x, y)
            for code, x, y in self.query_view("code, ST_X(centroid), ST_Y(centroid)", "areas")
        }

    def get_boundaries(self):
        rows = self.query_view("regexp_replace(area_key, '^([^:]*:){2}', ''), ST_AsBinary(geom)", "boundaries")
        return {code: shapely.from_wkb(wkb) for code, wkb in rows}

    def get_relations(self, column="relation_type"):
        columns = f"split_part(parent_area_key, ':', 3), split_part(child_area_key, ':', 3), {column}"
        return {(parent, child): value for parent, child, value in self.query_view(columns, "area_relations")}

    def find_codes_at(self, lon, lat):
        query = "SELECT code FROM areas_for_point(%s, %s, %s)"
        return [code for (code,) in self.catalog.db.execute(query, [lon, lat, [self.run.collection_key]])]

    def get_contents(self):
        """Return everything that a reader can query in the release, for comparison with another release."""
        return [
            sorted(self.query_view("area_key, name, ST_AsText(centroid), attributes::text", "areas"), key=str),
            sorted(self.query_view("area_key, name, kind, locale", "area_names"), key=str),
            sorted(self.query_view("area_key, code_type, code_value", "area_codes")),
            sorted(self.query_view("area_key, ST_AsText(geom), repaired", "boundaries")),
            self.get_relations("row(relation_type, is_primary, round(child_coverage::numeric, 9))::text"),
        ]
