# The next release: the border between the districts moves west, and East gains the zone Market.
apiVersion: v1
kind: ConfigMap
metadata:
  name: demo-r2
data:
  districts.geojson: |
    {"type": "FeatureCollection", "features": [
      {"type": "Feature", "properties": {"code": "west", "name": "West"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.2, 38.7], [-9.16, 38.7], [-9.16, 38.78], [-9.2, 38.78], [-9.2, 38.7]]]}},
      {"type": "Feature", "properties": {"code": "east", "name": "East"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.16, 38.7], [-9.06, 38.7], [-9.06, 38.78], [-9.16, 38.78], [-9.16, 38.7]]]}}
    ]}
  zones.geojson: |
    {"type": "FeatureCollection", "features": [
      {"type": "Feature", "properties": {"code": "old-town", "name": "Old Town"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.2, 38.7], [-9.16, 38.7], [-9.16, 38.74], [-9.2, 38.74], [-9.2, 38.7]]]}},
      {"type": "Feature", "properties": {"code": "hills", "name": "Hills"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.2, 38.74], [-9.16, 38.74], [-9.16, 38.78], [-9.2, 38.78], [-9.2, 38.74]]]}},
      {"type": "Feature", "properties": {"code": "market", "name": "Market"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.16, 38.7], [-9.12, 38.7], [-9.12, 38.74], [-9.16, 38.74], [-9.16, 38.7]]]}},
      {"type": "Feature", "properties": {"code": "harbour", "name": "Harbour"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.12, 38.7], [-9.06, 38.7], [-9.06, 38.74], [-9.12, 38.74], [-9.12, 38.7]]]}},
      {"type": "Feature", "properties": {"code": "airport", "name": "Airport"},
       "geometry": {"type": "Polygon", "coordinates": [[[-9.16, 38.74], [-9.06, 38.74], [-9.06, 38.78], [-9.16, 38.78], [-9.16, 38.74]]]}}
    ]}
---
apiVersion: geogenius.io/v1alpha1
kind: GeoRelease
metadata:
  name: demo-r2
spec:
  artifactsFrom:
    - configMap: demo-r2
  manifest:
    collection: demo
    collection_name: Demo delivery areas
    release: r2
    provider: geojson
    requires_geometry: true
    source_date: "2026-07-15"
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
        release_key: r2
        options: {area_type: district}
        artifacts:
          - logical_name: districts.geojson
            format: geojson
            operator_supplied: true
            sha256: 4f16fa46396c8102536e799e1db4e0f33e09698f7c765ee060446adf8e96eb29
            bytes: 449
      - source_key: zones
        provider: geojson
        license: CC0-1.0
        release_key: r2
        options: {area_type: zone}
        artifacts:
          - logical_name: zones.geojson
            format: geojson
            operator_supplied: true
            sha256: 04a7c34b0bd0ec8b4d7ffbb14bb4afa3d015372c82d7210717d22a0f5d1cfc33
            bytes: 1087
