# A template. The files are licensed, so it cannot include their digests: copy this file, and set
# sha256 and bytes for your copies. `geogenius init uscities.csv uszips.csv` does both.
collection: us_simplemaps
collection_name: US cities and ZIP codes
release: "2026-01"
provider: simplemaps
authorities:
  - {key: simplemaps, name: SimpleMaps}
  - {key: census, name: US Census Bureau}
  - {key: usps, name: US Postal Service}
area_types:
  - {key: state, rank: 10}
  - {key: county, rank: 20}
  - {key: city, rank: 30}
  - {key: zip, rank: 40}
sources:
  - source_key: us_simplemaps:simplemaps
    # The free files are CC-BY-4.0.
    license: LicenseRef-SimpleMaps
    attribution: Data from simplemaps.com
    release_key: "2026-01"
    artifacts:
      - logical_name: uscities.csv
        operator_supplied: true
        cache_key: us_simplemaps/2026-01/uscities.csv
        format: csv
        sha256: "CHOOSE: the SHA-256 digest of your uscities.csv"
        bytes: "CHOOSE: the size in bytes of your uscities.csv"
      - logical_name: uszips.csv
        operator_supplied: true
        cache_key: us_simplemaps/2026-01/uszips.csv
        format: csv
        sha256: "CHOOSE: the SHA-256 digest of your uszips.csv"
        bytes: "CHOOSE: the size in bytes of your uszips.csv"
