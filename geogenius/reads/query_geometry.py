"""Reading of a query's polygon or line from a GeoJSON file."""

import json
from pathlib import Path
from typing import Any

from geogenius.errors import DataError


def read_geometry(path: Path) -> dict[str, Any]:
    """Return the only geometry of a GeoJSON geometry, feature or collection. The SQL function validates it."""
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not GeoJSON: {error}.") from None
    match document:
        case (
            {"features": [{"geometry": dict(geometry)}]}
            | {"geometry": dict(geometry)}
            | ({"coordinates": _} as geometry)
        ):
            return geometry | ({"crs": document["crs"]} if document.get("crs") else {})
    raise DataError(f"{path} must contain exactly one geometry, by itself or in a Feature or FeatureCollection.")
