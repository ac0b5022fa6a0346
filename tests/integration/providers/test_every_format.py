"""One random layer gives the same release in every format, regardless of ring order and direction."""

import csv
import io
import json
from xml.sax.saxutils import escape

import numpy as np
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.files import build_feature, build_geojson, build_shapefile_parts, build_zip, write_with_gdal
from tests.support.rings import generate_nested_rings, shuffle_rings

CODES = ["01", "2A004", "11-01-02", "12:30", "2026/01/15", "622236750694711297", "1e5", "true", "NA", "-7"]
TEXTS = st.sampled_from([*CODES, "Doña Ana", "東京", "<b>&amp;", 'a "b", c', "O'Neill"])
ROWS = st.lists(
    st.fixed_dictionaries({"code": st.sampled_from(CODES), "name": TEXTS, "note": st.none() | TEXTS}),
    min_size=2,
    max_size=5,
    unique_by=lambda row: row["code"],
)


def close_ring(ring):
    return [*ring.tolist(), ring[0].tolist()]


def encode_geojson(layer):
    geometries = ({"type": "Polygon", "coordinates": list(map(close_ring, rings))} for _, rings in layer)
    return build_geojson(
        *(build_feature(geometry=geometry, **row) for (row, _), geometry in zip(layer, geometries, strict=True))
    )


def encode_topojson(layer):
    arcs, geometries = [], []
    for row, rings in layer:
        geometries.append(
            {
                "type": "Polygon",
                "arcs": [[len(arcs) + ring_index] for ring_index in range(len(rings))],
                "properties": row,
            }
        )
        arcs += map(close_ring, rings)
    objects = {"zones": {"type": "GeometryCollection", "geometries": geometries}}
    return json.dumps({"type": "Topology", "arcs": arcs, "objects": objects})


def encode_kml(layer):
    placemarks = []
    for row, rings in layer:
        data = "".join(f'<Data name="{key}"><value>{escape(value or "")}</value></Data>' for key, value in row.items())
        shell, *holes = (
            f"<LinearRing><coordinates>{' '.join(f'{x},{y}' for x, y in close_ring(ring))}</coordinates></LinearRing>"
            for ring in rings
        )
        polygon = f"<outerBoundaryIs>{shell}</outerBoundaryIs><innerBoundaryIs>{''.join(holes)}</innerBoundaryIs>"
        placemarks.append(f"<Placemark><ExtendedData>{data}</ExtendedData><Polygon>{polygon}</Polygon></Placemark>")
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{"".join(placemarks)}</Document></kml>'


def split_layer(layer):
    """Return the geometries and the fields, as GDAL's writer takes them."""
    geometries = [shapely.Polygon(rings[0], rings[1:]) for _, rings in layer]
    return geometries, {key: [row[key] or "" for row, _ in layer] for key in layer[0][0]}


ENCODERS = {
    "GeoJSON": encode_geojson,
    "TopoJSON": encode_topojson,
    "KML": encode_kml,
    "shapefile": lambda layer: build_zip(build_shapefile_parts(*split_layer(layer))),
    "GeoPackage": lambda layer: write_with_gdal("a.gpkg", *split_layer(layer))["a.gpkg"],
    "FlatGeobuf": lambda layer: write_with_gdal("a.fgb", *split_layer(layer))["a.fgb"],
    "file geodatabase": lambda layer: build_zip(
        write_with_gdal("a.gdb", *split_layer(layer), driver="OpenFileGDB", geometry_type="MultiPolygon")
    ),
}


@settings(max_examples=4)
@example([{"code": code, "name": code, "note": code} for code in CODES[2:5]], 1)
@given(ROWS, st.integers(0, 2**32))
def test_layer_imports_identically_in_every_format(builder, rows, seed):
    rng = np.random.default_rng(seed)
    nested_rings = [
        [entry for y in (10, 30) for entry in generate_nested_rings(rng, 20 * index, y, 8, 0)]
        for index in range(len(rows))
    ]
    expected_boundaries = {
        row["code"]: shapely.build_area(shapely.MultiLineString([close_ring(ring) for ring, _ in feature_rings]))
        for row, feature_rings in zip(rows, nested_rings, strict=True)
    }
    expected_values = {row["code"]: row["name"] for row in rows}, {row["code"]: {"note": row["note"]} for row in rows}

    for format_name, encode_layer in ENCODERS.items():
        shuffled_rings = [shuffle_rings([ring for ring, _ in feature_rings], rng) for feature_rings in nested_rings]
        content = encode_layer(list(zip(rows, shuffled_rings, strict=True)))
        builder.import_release(builder.build_source(content, "gdal", attribute_properties=["note"]))
        assert (builder.get_names(), builder.get_attributes()) == expected_values, format_name
        differences = {
            code: boundary.symmetric_difference(expected_boundaries[code]).area
            for code, boundary in builder.get_boundaries().items()
        }
        # A file geodatabase rounds coordinates to a grid.
        tolerance = 1e-6 if format_name == "file geodatabase" else 0
        assert differences == pytest.approx(dict.fromkeys(expected_boundaries, 0), abs=tolerance), format_name

    writer = csv.DictWriter(table := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    builder.import_release(builder.build_source(table.getvalue(), "csv", attribute_columns=["note"]))
    assert (builder.get_names(), builder.get_attributes()) == expected_values
