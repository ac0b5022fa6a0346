"""Sample SimpleMaps rows, and a builder of their CSV files."""

import csv
import io

CITY_ROW = {
    "city": "Cañon City",
    "city_ascii": "Canon City",
    "city_alt": "",
    "state_id": "CO",
    "state_name": "Colorado",
    "county_fips": "08043",
    "county_name": "Fremont",
    "county_fips_all": "08043",
    "county_name_all": "Fremont",
    "lat": "38.4",
    "lng": "-105.2",
    "population": "17000",
    "id": "100",
}
ZIP_ROW = {
    "zip": "20041",
    "lat": "38.9",
    "lng": "-77.4",
    "city": "Washington",
    "state_id": "DC",
    "state_name": "District of Columbia",
    "county_fips": "51107",
    "county_name": "Loudoun",
    "county_weights": '{"51107": 100}',
    "county_names_all": "Loudoun",
    "county_fips_all": "51107",
}
MILITARY_ZIP_ROW = dict.fromkeys(ZIP_ROW, "") | {"zip": "09001", "city": "APO", "state_id": "AE"}


def build_csv(*rows, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
