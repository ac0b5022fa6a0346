"""Synthetic files with the row counts and the 91 columns of the paid SimpleMaps tier."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.shapes import generate_name
from geogenius.providers.simplemaps.states import STATE_BY_FIPS_PREFIX

CITY_COUNT, ZIP_COUNT, COUNTY_COUNT, COLUMN_COUNT = 109_071, 41_551, 3233, 91


def write_files(directory: Path, scale: int) -> None:
    """Write uscities.csv and uszips.csv to `directory`, with `scale` times the real row counts."""
    for file_name, row_count, names_column in (
        ("uscities.csv", CITY_COUNT, "county_name_all"),
        ("uszips.csv", ZIP_COUNT, "county_names_all"),
    ):
        with (directory / file_name).open("wb") as output:
            for batch_index in range(scale):
                frame = _generate_rows(
                    np.arange(row_count) + batch_index * row_count, names_column, is_zip=file_name == "uszips.csv"
                )
                frame.write_csv(output, include_header=batch_index == 0, quote_style="always")


def _generate_rows(row_indexes: np.ndarray, names_column: str, is_zip: bool) -> pl.DataFrame:
    random = np.random.default_rng(row_indexes[0] + is_zip)
    prefixes = list(STATE_BY_FIPS_PREFIX)
    fips = [f"{prefixes[county % len(prefixes)]}{county // len(prefixes):03}" for county in range(COUNTY_COUNT)]
    # About as many rows lie in two counties as in the real files.
    county_counts = 1 + (random.random(len(row_indexes)) < (0.3 if is_zip else 0.05))
    counties = [
        [(first_county + offset) % COUNTY_COUNT for offset in range(county_count)]
        for first_county, county_count in zip(
            random.integers(0, COUNTY_COUNT, len(row_indexes)), county_counts, strict=True
        )
    ]
    city_names = [generate_name(row_index * 7) for row_index in row_indexes]
    state_codes = [STATE_BY_FIPS_PREFIX[fips[row[0]][:2]] for row in counties]
    columns = {
        "city": city_names,
        "state_id": state_codes,
        "state_name": [f"State of {code}" for code in state_codes],
        "county_fips": [fips[row[0]] for row in counties],
        "county_name": [generate_name(row[0]) for row in counties],
        "county_fips_all": ["|".join(fips[county] for county in row) for row in counties],
        names_column: ["|".join(map(generate_name, row)) for row in counties],
        "lat": random.uniform(25, 49, len(row_indexes)).round(4),
        "lng": random.uniform(-124, -67, len(row_indexes)).round(4),
        "timezone": ["America/Chicago"] * len(row_indexes),
    }
    if is_zip:
        weights = ["{" + ", ".join(f'"{fips[county]}": {100 // len(row)}' for county in row) + "}" for row in counties]
        columns |= {"zip": [f"{row_index:05}" for row_index in row_indexes], "county_weights": weights}
    else:
        columns |= {"id": row_indexes + 1_840_000_000, "city_ascii": city_names, "city_alt": [""] * len(row_indexes)}
    # The real names of these columns average 17 characters.
    for index in range(COLUMN_COUNT - len(columns)):
        columns[f"census_measure_{index:02}"] = random.uniform(0, 100, len(row_indexes)).round(1)
    return pl.DataFrame(columns)
