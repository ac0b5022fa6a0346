"""Converting a file's coordinates to longitude and latitude on WGS 84."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from geogenius.errors import DataError
from geogenius.geometry import Floats, Geometries, GeometryError
from geogenius.geometry.datums import MARGIN_DEGREES, DatumShift, choose_shifts, find_datum_shifts

_FILE_REFERENCE_REGEX = re.compile(r"(grids|file|init)\s*=\s*\S*[/\\]|PARAMETERFILE|PROJ4_GRIDS", re.IGNORECASE)
_REMEDY = "Set the option crs to the EPSG code of the coordinates"


@dataclass(frozen=True)
class Projection:
    """The two steps from a coordinate reference system to WGS 84."""

    geodetic_crs: CRS
    to_geodetic: Transformer | None
    """None if the coordinates are already longitudes and latitudes on the datum."""
    shifts: list[DatumShift]
    """Empty if the datum is WGS 84, or is treated as WGS 84."""

    @property
    def is_identity(self) -> bool:
        return self.to_geodetic is None and not self.shifts


@lru_cache(maxsize=32)
def load_projection(definition: str) -> Projection:
    """Parse any definition that PROJ reads. Raises `DataError` if it cannot be used to locate coordinates."""
    label = f"the crs {definition[:80]!r}"
    if _FILE_REFERENCE_REGEX.search(definition):
        raise DataError(f"{label} refers to another file. {_REMEDY}.")
    try:
        crs = CRS.from_user_input(definition).to_2d()
        unbound_crs = (crs.source_crs if crs.is_bound else None) or crs
        geodetic_crs = unbound_crs.geodetic_crs
        if geodetic_crs is None or not geodetic_crs.is_geographic:
            raise DataError(f"{label} is neither geographic nor projected. {_REMEDY}.")
        is_geodetic = unbound_crs.equals(geodetic_crs, ignore_axis_order=True)
        to_geodetic = None if is_geodetic else Transformer.from_crs(unbound_crs, geodetic_crs, always_xy=True)
        shifts = find_datum_shifts(crs, geodetic_crs)
    except (ProjError, UnicodeError):
        raise DataError(f"{label} is malformed, or is not one that PROJ knows. {_REMEDY}.") from None
    if shifts is None:
        datum_name = geodetic_crs.datum.name if geodetic_crs.datum else geodetic_crs.name
        raise DataError(
            f"{label} has the datum {datum_name[:80]!r}, from which no datum shift is known to WGS 84, so positions "
            f"could be wrong by hundreds of meters. {_REMEDY}."
        )
    return Projection(geodetic_crs, to_geodetic, shifts)


class Reprojector:
    """Reprojects the geometries of one file, and records the datum shifts that it applies."""

    def __init__(self, projection: Projection) -> None:
        self._projection = projection
        self.used_shifts: dict[str, float | None] = {}
        """The stated accuracy in meters of each shift, by name."""
        self._has_position_in_area = False
        self._first_out_of_area_error: str | None = None

    def reproject_geometries(self, geometries: Geometries) -> Geometries:
        """Return the geometries in WGS 84. A coordinate that cannot be projected becomes infinite.

        Raises `GeometryError` for a coordinate to which no datum shift applies.
        """
        xy, geometry_index = shapely.get_coordinates(geometries, return_index=True)
        xy = _transform_coordinates(self._projection.to_geodetic, xy)
        if (shifts := self._projection.shifts) and np.isfinite(xy).all():
            positions = self._convert_to_degrees(xy)
            shift_indexes, distances = choose_shifts(shifts, *positions.T)
            is_outside = distances > MARGIN_DEGREES
            self._has_position_in_area |= not is_outside.all()
            if is_outside.any():
                problem = self._format_out_of_area_error(positions[is_outside.argmax()])
                # Europe's files in ETRS89 include overseas regions, where its zero shift is equally accurate.
                zero_shift_index = next(
                    (index for index, shift in enumerate(shifts) if shift.transformer is None), None
                )
                if zero_shift_index is None:
                    raise GeometryError(geometry_index[is_outside.argmax()], problem)
                shift_indexes[is_outside] = zero_shift_index
                self._first_out_of_area_error = self._first_out_of_area_error or problem
            for index in np.flatnonzero(np.bincount(shift_indexes)):
                xy[shift_indexes == index] = _transform_coordinates(
                    shifts[index].transformer, xy[shift_indexes == index]
                )
                self.used_shifts[shifts[index].name] = shifts[index].accuracy_m
        reprojected_geometries: Geometries = shapely.set_coordinates(geometries.copy(), xy)
        return reprojected_geometries

    def check_area_of_use(self) -> None:
        """Raise `DataError` if no position was in the datum's area of use. Call this after the last geometry."""
        if self._first_out_of_area_error and not self._has_position_in_area:
            raise DataError(self._first_out_of_area_error)

    def _convert_to_degrees(self, xy: Floats) -> Floats:
        """Convert from the datum's own unit and prime meridian, such as grads from Paris."""
        crs = self._projection.geodetic_crs
        prime_meridian = crs.prime_meridian
        meridian_radians = (
            prime_meridian.longitude * float(prime_meridian.unit_conversion_factor) if prime_meridian else 0
        )
        degrees: Floats = np.degrees(xy * crs.axis_info[0].unit_conversion_factor + np.array([meridian_radians, 0]))
        return degrees

    def _format_out_of_area_error(self, position: Floats) -> str:
        return (
            f"the position at longitude {position[0]:.6g}, latitude {position[1]:.6g} is outside the area of use of "
            f"every known datum shift from {self._projection.geodetic_crs.name} to WGS 84. Check that x comes before "
            f"y. {_REMEDY} or, if that is already right, convert the file with ogr2ogr -t_srs EPSG:4326."
        )


def _transform_coordinates(transformer: Transformer | None, xy: Floats) -> Floats:
    return xy if transformer is None else np.column_stack(transformer.transform(xy[:, 0], xy[:, 1]))
