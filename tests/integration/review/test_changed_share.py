"""The changed share of a boundary is equal in Python and SQL, and matches the ellipsoidal reference value."""

import numpy as np
import pytest
import shapely

from geogenius.geometry.area import compute_ellipsoid_areas
from geogenius.reads.snapshot import open_snapshot
from geogenius.review.overlaps import compute_intersection_areas
from tests.support.files import build_feature, build_geojson


def generate_star_polygon(rng, size, vertex_count):
    angles = np.linspace(0, 2 * np.pi, vertex_count, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.3, 0.5, (vertex_count, 1)) * size
    return shapely.Polygon(ring + rng.uniform((-170, -75), (170, 75)))


def generate_boundary_pairs():
    """Return (old boundary, new boundary) by area code."""
    rng = np.random.default_rng(7)
    edits = {
        "rounded": lambda shape, size: shapely.transform(shape, lambda xy: np.round(xy / size, 4) * size),
        "simplified": lambda shape, size: shape.simplify(size / 20),
        "shifted": lambda shape, size: shapely.transform(shape, lambda xy: xy + np.array([size / 300, 0])),
        "holed": lambda shape, size: shape - shape.centroid.buffer(size / 9),
        "moved": lambda shape, size: shapely.transform(shape, lambda xy: xy + np.array([size, size])),
    }
    pairs = {
        f"{name}-{size}": (old_shape := generate_star_polygon(rng, size, 40), edit(old_shape, size))
        for name, edit in edits.items()
        for size in (0.001, 0.05, 0.9, 3)
    }
    # One meter wide and kilometers long, like a tract of coastal water, with a vertex added along one side.
    strip = [(-89, 47), (-88.96, 47.04), (-88.96, 47.04001), (-89, 47.00001)]
    pairs["thin"] = shapely.Polygon(strip), shapely.Polygon([strip[0], (-88.98, 47.0200001), *strip[1:]])
    pairs["long"] = (circle := shapely.Point(5, 5).buffer(0.1, quad_segs=600)), circle.simplify(0.001)
    return pairs


def test_changed_share_matches_reference_in_python_and_sql(builder, catalog):
    pairs = generate_boundary_pairs()
    release_ids = []
    for pair_index, release in enumerate(["r1", "r2"]):
        zones = build_geojson(*(build_feature(name, pair[pair_index]) for name, pair in pairs.items()))
        release_ids.append(
            builder.import_release(builder.build_source(zones), collection="c", release=release).release_id
        )
    old_shapes, new_shapes = np.array(list(pairs.values())).T
    shares = compute_ellipsoid_areas(shapely.symmetric_difference(old_shapes, new_shapes)) / compute_ellipsoid_areas(
        shapely.union(old_shapes, new_shapes)
    )
    expected_shares = dict(zip((f"test:zone:{name}" for name in pairs), shares, strict=True))

    python_shares = {change.area_key: change.share for change in catalog.compare("c").diff().changes}
    sql_shares = dict(catalog.db.execute("SELECT area_key, share FROM diff_releases(%s, %s)", release_ids).fetchall())
    assert python_shares == pytest.approx(expected_shares, rel=1e-4, abs=1e-7)
    assert python_shares == pytest.approx(sql_shares, abs=1e-9)
    with open_snapshot(catalog.db, *release_ids):
        assert set(compute_intersection_areas(catalog.db, *release_ids)) == {
            key for key in expected_shares if not key.endswith(("-3", "long"))
        }
