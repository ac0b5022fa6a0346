-- Boxes that contain every point within a distance. There are two if that range crosses the antimeridian.
CREATE OR REPLACE FUNCTION build_search_boxes(_lon float8, _lat float8, _distance_m float8) RETURNS geometry[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
  -- No arc of the ellipsoid has a smaller radius than the meridian has at the equator.
  lat_offset float8 := degrees((_distance_m + 1) / 6335439);
  lon_offset float8 := CASE WHEN abs(_lat) + lat_offset >= 90 THEN 360 ELSE asind(sind(lat_offset) / cosd(_lat)) END;
  box geometry := ST_MakeEnvelope(_lon - lon_offset, _lat - lat_offset, _lon + lon_offset, _lat + lat_offset, 4326);
BEGIN
  RETURN CASE WHEN lon_offset = 360 OR abs(_lon) + lon_offset < 180 THEN ARRAY[box]
              ELSE ARRAY[box, ST_Translate(box, -360 * sign(_lon), 0)] END;
END $$;

-- The nearest areas, by the distance to the boundary, which is 0 inside it, or else to the point.
CREATE OR REPLACE FUNCTION find_nearest_areas(
  _lon float8, _lat float8, _radius_m float8, _collections text[], _types text[], _limit integer, _pinned_id integer,
  _parent_key text
) RETURNS SETOF area_match LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 50
SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
  point geometry := validate_point(_lon, _lat);
  origin geography := point;
  max_count integer := validate_limit('result_limit', _limit);
  search_radius_m float8 := CASE WHEN max_count IS NULL THEN _radius_m ELSE least(_radius_m, 25000) END;
  boxes geometry[];
  matches area_match[];
  scope kept_releases;
BEGIN
  IF (_radius_m > 0 AND _radius_m < 'infinity') IS NOT TRUE THEN
    PERFORM raise_catalog_error('invalid',
      'radius_m is %s. Give a distance in meters, above 0.', coalesce(_radius_m::text, 'null'));
  END IF;
  -- The search radius grows only until there are enough matches, so a large _radius_m costs little.
  LOOP
    boxes := build_search_boxes(_lon, _lat, search_radius_m);
    matches := '{}';
    FOREACH scope IN ARRAY get_read_scope(_collections, _types, _pinned_id, ST_Collect(boxes)) LOOP
      matches := matches || ARRAY(
        SELECT match FROM (
          -- Rounded to the millimeter, so that areas that share the nearest border have equal distances.
          SELECT area_id, round(min(meters) * 1000) / 1000 AS meters
          FROM unnest(boxes) box, LATERAL (
            SELECT area_id, CASE WHEN ST_Intersects(geom, point) THEN 0
                                 ELSE ST_Distance(densify_geometry(ST_Boundary(geom))::geography, origin) END AS meters
            FROM boundary_part WHERE release_id = scope.release_id AND geom && box
            UNION ALL
            SELECT area_id, ST_Distance(centroid::geography, origin) FROM list_point_areas(scope.release_id, box, _types)
            OFFSET 0
          ) measured
          WHERE meters <= search_radius_m GROUP BY area_id
        ) nearby, build_match(scope, nearby.area_id, _types, 'proximity', meters) match
        WHERE _parent_key IS NULL OR is_descendant(scope.release_id, match.area_key, _parent_key, NULL)
        ORDER BY meters, match.area_key LIMIT max_count);
    END LOOP;
    EXIT WHEN search_radius_m >= least(_radius_m, 21e6) OR cardinality(matches) >= max_count;
    search_radius_m := least(search_radius_m * 3, _radius_m);
  END LOOP;
  RETURN QUERY SELECT * FROM unnest(matches) ORDER BY distance_m, area_key, collection_key COLLATE "C" LIMIT max_count;
END $$;

CREATE OR REPLACE FUNCTION areas_near(
  lon float8, lat float8, radius_m float8, collections text[] DEFAULT NULL, types text[] DEFAULT NULL,
  result_limit integer DEFAULT 50, target_release_id integer DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT * FROM find_nearest_areas(lon, lat, radius_m, collections, types, result_limit, target_release_id, NULL);
END;
