"""Builders of TopoJSON text."""

import json

# Two unit squares that share arc 0.
ARCS = [[[1, 0], [1, 1]], [[1, 1], [0, 1], [0, 0], [1, 0]], [[1, 0], [2, 0], [2, 1], [1, 1]]]
WEST_RING, EAST_RING = [0, 1], [2, -1]


def build_polygon(ring, **properties):
    return {"type": "Polygon", "arcs": [ring], "properties": properties}


def build_topology(*geometries, **members):
    objects = {"zones": {"type": "GeometryCollection", "geometries": geometries}}
    return json.dumps({"type": "Topology", "arcs": ARCS, "objects": objects} | members)
