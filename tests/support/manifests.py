"""A manifest that passes validation, for tests to modify."""

VALID_MANIFEST = {
    "collection": "demo",
    "collection_name": "Delivery zones",
    "description": "Drawn by the depot",
    "release": "2026.10",
    "provider": "geojson",
    "requires_geometry": True,
    "source_date": "2026-01-15",
    "authorities": [{"key": "depot", "name": "The depot"}],
    "area_types": [{"key": "zone", "rank": 100, "requires_geometry": False}, {"key": "cluster", "rank": 50}],
    "sources": [
        {
            "source_key": "depot:zones",
            "license": "CC0-1.0",
            "attribution": "The depot",
            "release_key": "2026-01",
            "artifacts": [
                {
                    "logical_name": "zones.geojson",
                    "url": "https://example.test/zones.geojson",
                    "operator_supplied": False,
                    "format": "geojson",
                    "sha256": "a" * 64,
                    "bytes": 4096,
                    "members": ["zones.geojson"],
                }
            ],
        }
    ],
    "options": {"code_property": "id", "area_type": "zone"},
}
