"""TopoJSON.

GDAL is not used here: it converts codes to dates, and drops nested collections, null geometries and missing arcs.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from geogenius.errors import DataError
from geogenius.formats.features import Feature, check_geometry_depth
from geogenius.formats.json_file import (
    Document,
    FeatureMembers,
    JsonFile,
    JsonLayer,
    PointPosition,
    Position,
    create_exact_decoder,
    pack_positions,
)
from geogenius.formats.layer import choose_layer
from geogenius.formats.wkb import (
    VERTEX_BYTES,
    WkbType,
    encode_collection,
    encode_line,
    encode_point,
    encode_polygon,
)

BARE_OBJECTS_LAYER = "TopoJSON"
"""The layer of all objects that are not geometry collections."""
_ARCS_PER_CHUNK = 2000
_MAX_ARC_GAP = 1e-6


class _Transform(msgspec.Struct):
    scale: Position
    translate: Position


class _Object(msgspec.Struct):
    type: str | None = None
    geometries: list[msgspec.Raw] | None = None


class _Geometry(FeatureMembers):
    """A geometry object. A tagged union cannot express a null `type`, so type-specific members are decoded later."""

    type: str | None = None
    arcs: msgspec.Raw = msgspec.Raw(b"null")
    coordinates: msgspec.Raw = msgspec.Raw(b"null")
    geometries: list["_Geometry"] | None = None


_decode_arc = msgspec.json.Decoder(list[Position]).decode
_decode_point = msgspec.json.Decoder(PointPosition).decode
_decode_points = msgspec.json.Decoder(list[PointPosition]).decode
_decode_line = msgspec.json.Decoder(list[int]).decode
_decode_lines = msgspec.json.Decoder(list[list[int]]).decode
_decode_polygons = msgspec.json.Decoder(list[list[list[int]]]).decode


class TopoJsonLayer(JsonLayer):
    format_name = "TopoJSON"

    def __init__(self, file: JsonFile, layer: str | None) -> None:
        layers: dict[str, list[msgspec.Raw]] = {}
        bare_objects: dict[str, msgspec.Raw] = {}
        for name, raw_object in _decode_member(file.document.objects, dict[str, msgspec.Raw], "objects member").items():
            decoded_object = _decode_member(raw_object, _Object, f"object {name!r}")
            if decoded_object.type == "GeometryCollection":
                layers[name] = decoded_object.geometries or []
            else:
                bare_objects[name] = raw_object
        bare_layer_name = f"{BARE_OBJECTS_LAYER} (#2)" if BARE_OBJECTS_LAYER in layers else BARE_OBJECTS_LAYER
        if bare_objects:
            layers[bare_layer_name] = list(bare_objects.values())
        layer = choose_layer(list(layers), layer)
        self._object_names = list(bare_objects) if layer == bare_layer_name else []
        super().__init__(file, layers[layer], FeatureMembers)

    def get_id(self, row_number: int, members: FeatureMembers) -> object:
        """Return the feature's id. For an object outside any collection, that is its key in `objects`."""
        return self._object_names[row_number - 1] if self._object_names else members.id

    def iter_features(self) -> Iterator[Feature]:
        topology = _Topology(self._file.document)
        for row_number, geometry in self.decode_features(create_exact_decoder(_Geometry)):
            try:
                wkb = topology.encode_geometry(geometry, row_number)
            except (msgspec.DecodeError, ValueError) as error:
                raise DataError(
                    f"feature {row_number} is not valid TopoJSON: {error}. Correct it, or obtain the file again."
                ) from None
            yield self.get_values(row_number, geometry), wkb


class _Topology:
    """The decoded arcs. A vertex is a complex number, x + yj, which has the memory layout of a WKB vertex."""

    def __init__(self, document: Document) -> None:
        self._transform: _Transform | None = _decode_member(document.transform, _Transform | None, "transform")
        self._arcs: list[NDArray[np.complex128]] = []
        raw_arcs = _decode_member(document.arcs, list[msgspec.Raw], "arcs member")
        for start in range(0, len(raw_arcs), _ARCS_PER_CHUNK):
            self._arcs += self._decode_arcs(raw_arcs[start : start + _ARCS_PER_CHUNK], start)

    def encode_geometry(self, geometry: _Geometry, row_number: int, depth: int = 0) -> bytes | None:
        """Return the WKB, or None for the null type. Raises ValueError for an invalid geometry."""
        match geometry.type:
            case "Polygon":
                return self._encode_polygon(_decode_lines(geometry.arcs))
            case "MultiPolygon":
                polygons = [self._encode_polygon(part) for part in _decode_polygons(geometry.arcs)]
                return encode_collection(WkbType.MULTI_POLYGON, polygons)
            case "Point":
                return self._encode_point(_decode_point(geometry.coordinates))
            case "MultiPoint":
                points = [self._encode_point(part) for part in _decode_points(geometry.coordinates)]
                return encode_collection(WkbType.MULTI_POINT, points)
            case "LineString":
                return encode_line(self._join_arcs(_decode_line(geometry.arcs)))
            case "MultiLineString":
                lines = [encode_line(self._join_arcs(part)) for part in _decode_lines(geometry.arcs)]
                return encode_collection(WkbType.MULTI_LINE_STRING, lines)
            case "GeometryCollection":
                check_geometry_depth(depth + 1, row_number)
                parts = [self.encode_geometry(part, row_number, depth + 1) for part in geometry.geometries or ()]
                return encode_collection(WkbType.GEOMETRY_COLLECTION, [part for part in parts if part])
            case None if not msgspec.json.decode(geometry.arcs) and not msgspec.json.decode(geometry.coordinates):
                return None
        raise ValueError(f"its geometry has the type {geometry.type!r}")

    def _decode_arcs(self, raw_arcs: Sequence[msgspec.Raw], first_index: int) -> list[NDArray[np.complex128]]:
        arcs: list[list[Position]] = []
        try:
            for raw_arc in raw_arcs:
                arcs.append(_decode_arc(raw_arc))
        except msgspec.DecodeError as error:
            raise _build_member_error(f"arc {first_index + len(arcs)}", error) from None
        vertices = np.frombuffer(pack_positions(list(chain.from_iterable(arcs))), "<c16")
        offsets = [0, *accumulate(map(len, arcs))]
        if self._transform:
            # Each position is a delta from the previous one in its arc.
            cumulative_sums = np.concatenate([[0], vertices]).cumsum()
            vertices = self._apply_transform(
                cumulative_sums[1:] - np.repeat(cumulative_sums[offsets[:-1]], np.diff(offsets))
            )
        return [vertices[start:end] for start, end in pairwise(offsets)]

    def _apply_transform(self, vertices: NDArray[np.complex128]) -> NDArray[np.complex128]:
        if not self._transform:
            return vertices
        scale, translate = self._transform.scale, self._transform.translate
        return np.asarray(vertices.real * scale.x + translate.x + 1j * (vertices.imag * scale.y + translate.y))

    def _encode_point(self, position: PointPosition) -> bytes:
        return encode_point(self._apply_transform(np.frombuffer(pack_positions(position.to_list()), "<c16")).tobytes())

    def _encode_polygon(self, rings: list[list[int]]) -> bytes:
        return encode_polygon([self._join_arcs(ring) for ring in rings])

    def _join_arcs(self, arc_indexes: list[int]) -> bytes:
        vertices = bytearray()
        for arc_index in arc_indexes:
            # A negative index is the one's complement of the index of an arc that is read in reverse.
            stored_index = max(arc_index, ~arc_index)
            if stored_index >= len(self._arcs):
                raise ValueError(f"it refers to arc {stored_index}, and the file has only {len(self._arcs)} arcs")
            arc = self._arcs[stored_index][:: -1 if arc_index < 0 else 1].tobytes()
            if vertices and arc:
                if not vertices.endswith(arc[:VERTEX_BYTES]):
                    self._check_gap(bytes(vertices[-VERTEX_BYTES:]) + arc[:VERTEX_BYTES], stored_index)
                arc = arc[VERTEX_BYTES:]
            vertices += arc
        return bytes(vertices)

    def _check_gap(self, packed_vertices: bytes, arc_index: int) -> None:
        """Allow a rounding error, which is one grid cell in a quantized topology."""
        end, start = np.frombuffer(packed_vertices, "<c16")
        cell_diagonal = math.hypot(self._transform.scale.x, self._transform.scale.y) if self._transform else 0
        if abs(end - start) > cell_diagonal + _MAX_ARC_GAP:
            raise ValueError(f"arc {arc_index} does not start where the previous arc ends")


def _decode_member(raw: msgspec.Raw, member_type: Any, description: str) -> Any:
    try:
        return msgspec.json.decode(raw, type=member_type)
    except msgspec.DecodeError as error:
        raise _build_member_error(description, error) from None


def _build_member_error(description: str, error: msgspec.DecodeError) -> DataError:
    return DataError(f"the {description} is not valid TopoJSON: {error}. Correct it, or obtain the file again.")
