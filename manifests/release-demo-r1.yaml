# Fictional delivery areas: two districts of two zones each. A ConfigMap supplies the files.
apiVersion: v1
kind: ConfigMap
metadata:
  name: demo-r1
data:
  districts.geojson: |
    {"type": "FeatureCollection", "features": [
      {"type": "Feature", "properties": {"code": "west", "name": "West"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.2, 38.7], [-9.13, 38.7], [-9.13, 38.78], [-9.2, 38.78], [-9.2, 38.7]]]}},
      {"type": "Feature", "properties": {"code": "east", "name": "East"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.13, 38.7], [-9.06, 38.7], [-9.06, 38.78], [-9.13, 38.78], [-9.13, 38.7]]]}}
    ]}
  zones.geojson: |
    {"type": "FeatureCollection", "features": [
      {"type": "Feature", "properties": {"code": "old-town", "name": "Old Town"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.2, 38.7], [-9.13, 38.7], [-9.13, 38.74], [-9.2, 38.74], [-9.2, 38.7]]]}},
      {"type": "Feature", "properties": {"code": "hills", "name": "Hills"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.2, 38.74], [-9.13, 38.74], [-9.13, 38.78], [-9.2, 38.78], [-9.2, 38.74]]]}},
      {"type": "Feature", "properties": {"code": "harbour", "name": "Harbour"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.13, 38.7], [-9.06, 38.7], [-9.06, 38.74], [-9.13, 38.74], [-9.13, 38.7]]]}},
      {"type": "Feature", "properties": {"code": "airport", "name": "Airport"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.13, 38.74], [-9.06, 38.74], [-9.06, 38.78], [-9.13, 38.78], [-9.13, 38.74]]]}}
    ]}
---
apiVersion: geogenius.io/v1alpha1
kind: GeoRelease
metadata:
  name: demo-r1
spec:
  artifactsFrom:
    - configMap: demo-r1
  manifest:
    collection: demo
    collection_name: Demo delivery areas
    release: r1
    provider: geojson
    requires_geometry: true
    source_date: "2026-01-15"
    authorities:
      - {key: demo, name: Demo Deliveries}
    area_types:
      - {key: district, rank: 10}
      - {key: zone, rank: 20}
    options:
      code_property: code
      name_property: name
    sources:
      - source_key: districts
        provider: geojson
        license: CC0-1.0
        release_key: r1
        options: {area_type: district}
        artifacts:
          - logical_name: districts.geojson
            format: geojson
            operator_supplied: true
            sha256: 4721faf7d4abb0657d9cc42fe59f41848759cfe426f1f2326da04c215debcc9b
            bytes: 449
      - source_key: zones
        provider: geojson
        license: CC0-1.0
        release_key: r1
        options: {area_type: zone}
        artifacts:
          - logical_name: zones.geojson
            format: geojson
            operator_supplied: true
            sha256: 077346dce24463f8cc69358123cb97e18a67864ab6daaf7ab843c00c4c8faa2b
            bytes: 880
