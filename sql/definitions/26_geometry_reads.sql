-- Edges are straight in longitude and latitude. Short segments keep them so on the ellipsoid, to within 0.5 m.
CREATE OR REPLACE FUNCTION densify_geometry(_geom geometry) RETURNS geometry LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ST_Segmentize(_geom, 0.05);

-- EPSG:6933 is equal-area on WGS 84 and, unlike geography, supports polygons larger than a hemisphere.
CREATE OR REPLACE FUNCTION compute_ellipsoid_area(_geom geometry) RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ST_Area(ST_Transform(densify_geometry(_geom), 6933));

CREATE OR REPLACE FUNCTION compute_ellipsoid_length(_geom geometry) RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ST_Length(densify_geometry(_geom)::geography);

-- Returns a query's polygon or line in two dimensions, with longitudes beyond ±180 wrapped around.
CREATE OR REPLACE FUNCTION validate_geometry(_geom geometry) RETURNS geometry
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
  shape geometry := ST_Force2D(_geom);
BEGIN
  IF (GeometryType(shape) IN ('POLYGON', 'MULTIPOLYGON', 'LINESTRING', 'MULTILINESTRING')
      AND NOT ST_IsEmpty(shape)) IS NOT TRUE THEN
    PERFORM raise_catalog_error('invalid',
      'The geometry must be a polygon, a line, or several of either, and not empty. For a point, use areas_for_point.');
  ELSIF ST_SRID(shape) <> 4326 THEN
    PERFORM raise_catalog_error('invalid',
      'The geometry has SRID %s. Change it to 4326 with ST_Transform or ST_SetSRID.', ST_SRID(shape)::text);
  ELSIF NOT ST_IsValid(shape, 0) THEN
    PERFORM raise_catalog_error('invalid',
      'The geometry is invalid: %s. Repair it with ST_MakeValid.', ST_IsValidReason(shape));
  ELSIF greatest(-ST_XMin(shape), ST_XMax(shape)) > 360 OR greatest(-ST_YMin(shape), ST_YMax(shape)) > 90 THEN
    PERFORM raise_catalog_error('invalid',
      'The geometry is not in longitude and latitude: it spans %s.', Box2D(shape)::text);
  ELSIF ST_XMax(shape) - ST_XMin(shape) > 270 AND EXISTS (
    SELECT FROM ST_DumpSegments(shape) edge, abs(ST_XMax(edge.geom) - ST_XMin(edge.geom)) span
    WHERE span > 270 AND (span <> 360 OR ST_Dimension(shape) = 1)
  ) THEN
    PERFORM raise_catalog_error('invalid',
      'The geometry has an edge of over 270 degrees, whose direction is ambiguous. To cross the antimeridian, use '
      'longitudes beyond 180: write 181 for -179.');
  -- A line along the antimeridian borders the areas on both of its sides.
  ELSIF greatest(-ST_XMin(shape), ST_XMax(shape)) > 180
        OR ST_Dimension(shape) = 1 AND greatest(-ST_XMin(shape), ST_XMax(shape)) = 180 THEN
    SELECT ST_Union(ST_CollectionExtract(
             ST_Intersection(ST_Translate(shape, shift, 0), ST_MakeEnvelope(-180, -90, 180, 90, 4326)),
             ST_Dimension(shape) + 1))
    INTO shape FROM generate_series(-360, 360, 360) shift;
  END IF;
  RETURN shape;
END $$;

-- The areas whose interior intersects that of a polygon, with the size of the intersection and of the area.
CREATE OR REPLACE FUNCTION measure_polygon_overlaps(_scope kept_releases, _polygon geometry, _types text[])
RETURNS TABLE (area_id bigint, intersection_m2 float8, area_m2 float8) LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT area_id, intersection_m2, area_m2 FROM (
    SELECT area_id, sum(compute_ellipsoid_area(
             CASE WHEN ST_Covers(polygon, part.geom) THEN part.geom ELSE ST_Intersection(polygon, part.geom) END
           )) AS intersection_m2
    FROM (SELECT geom AS polygon FROM ST_Dump(_polygon)) polygons, LATERAL (
      SELECT area_id, geom FROM boundary_part
      WHERE release_id = _scope.release_id AND ST_Intersects(polygon, geom)
        AND (_types IS NULL OR EXISTS (SELECT FROM build_match(_scope, area_id, _types, NULL)))
      OFFSET 0) part
    GROUP BY area_id
  ) overlap, LATERAL (
    SELECT area_m2 FROM boundary
    -- Under 1 m² may be a rounding error of the subdivision, along a border that the polygon only touches.
    WHERE area_id = overlap.area_id
      AND CASE WHEN intersection_m2 > 1 THEN true ELSE ST_Relate(geom, _polygon, 'T********') END
    OFFSET 0
  ) whole_boundary;
END;

-- The areas that a line passes through or runs along, with the length of the line in each. That is measured on the
-- undivided boundary, because two parts would both count a line along their common edge.
CREATE OR REPLACE FUNCTION measure_line_overlaps(_scope kept_releases, _line geometry, _types text[])
RETURNS TABLE (area_id bigint, length_m float8) LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT area_id, length_m FROM (
    SELECT area_id, compute_ellipsoid_length(ST_Intersection(_line, get_boundary(area_id))) AS length_m
    FROM (
      SELECT DISTINCT area_id FROM ST_Dump(_line) line, LATERAL (
        SELECT area_id FROM boundary_part
        WHERE release_id = _scope.release_id AND ST_DWithin(line.geom, geom, 1e-11) OFFSET 0) part
    ) candidate
    WHERE _types IS NULL OR EXISTS (SELECT FROM build_match(_scope, area_id, _types, NULL))
    OFFSET 0
  ) measured
  WHERE length_m > 0;
END;

-- The areas without a boundary whose point is within the box of _geom.
CREATE OR REPLACE FUNCTION list_point_areas(_release integer, _geom geometry, _types text[])
RETURNS TABLE (area_id bigint, centroid geometry) LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT area_id, centroid FROM area
  WHERE release_id = _release AND centroid && _geom AND (_types IS NULL OR area_type = ANY (_types))
    AND NOT EXISTS (SELECT FROM boundary WHERE area_id = area.area_id OFFSET 0)
  OFFSET 0;
END;

-- The areas that overlap a polygon or a line, and the areas that are a point in it or on its edge.
CREATE OR REPLACE FUNCTION areas_for_geometry(
  input_geom geometry, collections text[] DEFAULT NULL, types text[] DEFAULT NULL,
  target_release_id integer DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 50
SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
  shape geometry := validate_geometry(input_geom);
  is_polygon boolean := ST_Dimension(shape) = 2;
  -- The union counts a segment once even if the line passes over it twice, as an intersection does.
  shape_size float8 := nullif(CASE WHEN is_polygon THEN compute_ellipsoid_area(shape)
                                   ELSE compute_ellipsoid_length(ST_UnaryUnion(shape)) END, 0);
  scope kept_releases;
BEGIN
  FOREACH scope IN ARRAY get_read_scope(collections, types, target_release_id, shape) LOOP
    RETURN QUERY
    SELECT match.* FROM (
      SELECT area_id, intersection_m2, least(intersection_m2 / shape_size, 1),
             least(intersection_m2 / nullif(area_m2, 0), 1)
      FROM measure_polygon_overlaps(scope, shape, types) WHERE is_polygon
      UNION ALL
      SELECT area_id, NULL, least(length_m / shape_size, 1), NULL
      FROM measure_line_overlaps(scope, shape, types) WHERE NOT is_polygon
      UNION ALL
      SELECT DISTINCT area_id, CASE WHEN is_polygon THEN 0 END, 0, 1
      FROM ST_Dump(shape) component, list_point_areas(scope.release_id, component.geom, types)
      WHERE ST_Intersects(component.geom, centroid)
    ) overlap (area_id, intersection_m2, input_coverage, area_coverage),
    build_match(scope, overlap.area_id, types, 'overlap', NULL, intersection_m2, input_coverage, area_coverage) match
    ORDER BY match.area_key;
  END LOOP;
END $$;
