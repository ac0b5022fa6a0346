-- A point on the antimeridian is tested at both longitudes, 180 and -180.
CREATE OR REPLACE FUNCTION build_point_probe(_lon float8, _lat float8)
RETURNS geometry LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN abs(_lon) = 180 THEN ST_Collect(validate_point(_lon, _lat), validate_point(-_lon, _lat))
            ELSE validate_point(_lon, _lat) END;

CREATE OR REPLACE FUNCTION get_boundary(_area_id bigint) RETURNS geometry
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (SELECT geom FROM boundary WHERE area_id = _area_id);
END $$;

-- Returns an area once for each of its parts that contains _probe. Subdivision rounds the vertices that it adds, so
-- within 1e-11 degrees of a part's edge this tests the undivided boundary. ST_Disjoint is exact there, whereas
-- ST_Intersects uses a faster test that rounds.
CREATE OR REPLACE FUNCTION list_covering_areas(_release integer, _probe geometry) RETURNS TABLE (area_id bigint)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT area_id FROM boundary_part
  WHERE release_id = _release AND geom && ST_Expand(_probe, 1e-11)
    AND CASE WHEN ST_Distance(ST_Boundary(geom), _probe) > 1e-11 THEN ST_Intersects(geom, _probe)
             ELSE NOT ST_Disjoint(get_boundary(area_id), _probe) END
  OFFSET 0;
END;

-- The areas that contain a point. A point on a shared border matches both areas.
CREATE OR REPLACE FUNCTION areas_for_point(
  lon float8, lat float8, collections text[] DEFAULT NULL, types text[] DEFAULT NULL,
  target_release_id integer DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 5
SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
  probe geometry := build_point_probe(lon, lat);
  scope kept_releases;
BEGIN
  FOREACH scope IN ARRAY get_read_scope(collections, types, target_release_id, probe) LOOP
    RETURN QUERY
    SELECT DISTINCT ON (match.area_key) match.*
    FROM list_covering_areas(scope.release_id, probe) hit, build_match(scope, hit.area_id, types, 'containment') match
    ORDER BY match.area_key;
  END LOOP;
END $$;

-- The same for many points, numbered from 1, with fewer columns.
CREATE OR REPLACE FUNCTION areas_for_points(
  lons float8[], lats float8[], collections text[] DEFAULT NULL, types text[] DEFAULT NULL,
  target_release_id integer DEFAULT NULL
) RETURNS TABLE (
  point_index integer, collection_key text, release_key text, release_id integer, area_key text, area_type text,
  code text, name text
) LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
  scope kept_releases;
BEGIN
  IF (cardinality(lons) = cardinality(lats)) IS NOT TRUE THEN
    PERFORM raise_catalog_error('invalid', 'lons and lats must be arrays of the same length.');
  END IF;
  FOREACH scope IN ARRAY get_read_scope(collections, types, target_release_id) LOOP
    RETURN QUERY
    SELECT DISTINCT ON (position, match.area_key) position::integer, match.collection_key, match.release_key,
           match.release_id, match.area_key, match.area_type, match.code, match.name
    FROM (SELECT position, build_point_probe(lon, lat) AS probe
          FROM unnest(lons, lats) WITH ORDINALITY AS coordinates (lon, lat, position) OFFSET 0) point,
         list_covering_areas(scope.release_id, probe) hit, build_match(scope, hit.area_id, types, 'containment') match
    ORDER BY position, match.area_key;
  END LOOP;
END $$;
