"""Finding the known shifts from a datum to WGS 84, and choosing one for each coordinate."""

import re
import threading
import warnings
from dataclasses import dataclass

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from pyproj.transformer import TransformerGroup

from geogenius.geometry import Floats, Indices

WGS84 = CRS("OGC:CRS84")
MARGIN_DEGREES = 1.0
"""How far outside its area of use a datum shift still applies."""

# EPSG's shift from NAD83 is zero on the continent, and elsewhere smaller than its own stated error.
_WGS84_EQUIVALENTS = (WGS84, CRS("EPSG:4269"))
_WORLD_BOUNDS = (-180.0, -90.0, 180.0, 90.0)
_UNNAMED_DATUM_REGEX = re.compile(r"unknown|not[ _]specified|unnamed|undefined|^(D_)?GRS.?(19)?80$", re.IGNORECASE)
_WARNINGS_LOCK = threading.Lock()


@dataclass(frozen=True)
class DatumShift:
    name: str
    accuracy_m: float | None
    """The accuracy that the registry states, or None if it is unknown."""
    bounds: tuple[float, float, float, float]
    """Its area of use: west, south, east and north. West is the greater where it crosses the antimeridian."""
    transformer: Transformer | None
    """None if it leaves coordinates unchanged."""

    def measure_distances(self, longitudes: Floats, latitudes: Floats) -> Floats:
        """Return how many degrees each position lies outside the area of use, or 0 for one inside."""
        west, south, east, north = self.bounds
        width = east - west + 360 * (east < west)
        offsets = np.abs((longitudes - west - width / 2 + 180) % 360 - 180) - width / 2
        distances: Floats = np.maximum(np.maximum(offsets, 0), np.maximum(south - latitudes, latitudes - north))
        return distances


def find_datum_shifts(crs: CRS, geodetic_crs: CRS) -> list[DatumShift] | None:
    """Return the shifts from the datum of `crs` that need no missing grid file, the preferred one first.

    The list is empty if the datum is WGS 84 or is treated as WGS 84. None means that no shift is known.
    """
    # PROJ considers a datum called "unknown" equal to every other on its ellipsoid.
    is_named = geodetic_crs.datum is not None and not _UNNAMED_DATUM_REGEX.search(geodetic_crs.datum.name)
    if is_named and any(geodetic_crs.equals(other, ignore_axis_order=True) for other in _WGS84_EQUIVALENTS):
        return []
    if (is_named or crs.is_bound) and _is_web_mercator_sphere(geodetic_crs):
        return []
    if crs.is_bound:
        return [_build_declared_shift(crs, geodetic_crs)]
    if not is_named:
        return None
    # pyproj warns whenever a grid file would give a more accurate shift.
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=UserWarning):
        candidates = TransformerGroup(geodetic_crs, WGS84, always_xy=True, allow_ballpark=False).transformers
    shifts = [_build_shift(candidate) for candidate in sorted(candidates, key=_build_sort_key)]
    if shifts:
        return shifts
    if _is_registered_geocentric(geodetic_crs):
        return [DatumShift(f"{geodetic_crs.name} taken as WGS 84", None, _get_bounds(geodetic_crs), None)]
    try:
        # If every direct shift needs a missing grid file, as for RD/83, only this call looks for an indirect one.
        transformer = Transformer.from_crs(geodetic_crs, WGS84, always_xy=True, allow_ballpark=False)
    except ProjError:
        return None
    accuracy_m = transformer.accuracy if transformer.accuracy >= 0 else None
    return [DatumShift(f"{geodetic_crs.name} to WGS 84", accuracy_m, _get_bounds(geodetic_crs), transformer)]


def _is_web_mercator_sphere(crs: CRS) -> bool:
    """Return whether the ellipsoid is the sphere on which old definitions of Web Mercator put WGS 84 coordinates."""
    return crs.ellipsoid is not None and crs.ellipsoid.semi_major_metre == crs.ellipsoid.semi_minor_metre == 6378137


def _build_declared_shift(bound_crs: CRS, geodetic_crs: CRS) -> DatumShift:
    """Return the shift that the CRS definition itself declares, for example with TOWGS84."""
    definition = bound_crs.to_json_dict() | {"source_crs": geodetic_crs.to_json_dict()}
    transformer = Transformer.from_crs(CRS.from_json_dict(definition), WGS84, always_xy=True, allow_ballpark=False)
    return DatumShift("the shift that the crs declares", None, _WORLD_BOUNDS, transformer)


def choose_shifts(shifts: list[DatumShift], longitudes: Floats, latitudes: Floats) -> tuple[Indices, Floats]:
    """Return the index of the first of the nearest shifts for each position, and its distance in degrees."""
    shift_indexes, distances = np.zeros(len(longitudes), np.intp), np.full(len(longitudes), np.inf)
    pending_indexes = np.arange(len(longitudes))
    for index, shift in enumerate(shifts):
        candidate_distances = shift.measure_distances(longitudes[pending_indexes], latitudes[pending_indexes])
        is_nearer = candidate_distances < distances[pending_indexes]
        shift_indexes[pending_indexes[is_nearer]], distances[pending_indexes[is_nearer]] = (
            index,
            candidate_distances[is_nearer],
        )
        pending_indexes = pending_indexes[candidate_distances > 0]
    return shift_indexes, distances


def _build_sort_key(transformer: Transformer) -> tuple[bool, float, float]:
    """Return a key that sorts as PROJ does: onshore shifts first, then by accuracy, then by area of use."""
    west, south, east, north = _get_bounds(transformer)
    is_offshore = transformer.area_of_use is not None and "- offshore" in str(transformer.area_of_use.name)
    accuracy = transformer.accuracy if transformer.accuracy >= 0 else np.inf
    return is_offshore, accuracy, (east - west + 360 * (east < west)) * (north - south)


def _get_bounds(crs_or_transformer: CRS | Transformer) -> tuple[float, float, float, float]:
    return crs_or_transformer.area_of_use.bounds if crs_or_transformer.area_of_use else _WORLD_BOUNDS


def _build_shift(candidate: Transformer) -> DatumShift:
    steps = [step for step in candidate.description.split(" + ") if not step.startswith("axis order change")]
    # A group's own transformers cannot be shared between threads.
    transformer = (
        None if candidate.definition.startswith("proj=noop") else Transformer.from_pipeline(candidate.to_proj4())
    )
    accuracy_m = candidate.accuracy if candidate.accuracy >= 0 else None
    return DatumShift(" + ".join(steps), accuracy_m, _get_bounds(candidate), transformer)


def _is_registered_geocentric(crs: CRS) -> bool:
    """Return whether EPSG registers the datum and its ellipsoid is GRS 80. CGCS2000 is one, and has no shift."""
    return (
        crs.ellipsoid is not None
        and crs.datum is not None
        and crs.ellipsoid.semi_major_metre == 6378137
        and abs(crs.ellipsoid.inverse_flattening - 298.2572) < 0.001
        and ("id" in crs.datum.to_json_dict() or crs.to_epsg() is not None)
    )
