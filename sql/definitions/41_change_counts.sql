-- The measurements that the change limits apply to. Each count_* function returns a JSON array with one object per
-- area type and kind of change: check_name, change, area_type, area_count and sample_keys.

-- Stored boundaries are split at the antimeridian. Their box is the narrower of two: with the polygons as stored,
-- and with those of the western hemisphere shifted by 360°.
CREATE OR REPLACE FUNCTION compute_arc_box(_geom geometry) RETURNS arc_box
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
  box box3d := _geom::box3d;
  west float8 := ST_XMin(box);
  east float8 := ST_XMax(box);
BEGIN
  IF east - west > 180 THEN
    SELECT min(ST_XMin(geom) + shift), max(ST_XMax(geom) + shift) INTO west, east
    FROM ST_Dump(_geom), (VALUES (0), (360)) offsets (western_shift),
         LATERAL (SELECT CASE WHEN ST_XMin(geom) < 0 THEN western_shift ELSE 0 END AS shift) shifted
    GROUP BY western_shift ORDER BY max(ST_XMax(geom) + shift) - min(ST_XMin(geom) + shift) LIMIT 1;
  END IF;
  RETURN ((west + east) / 2, east - west, ST_YMin(box), ST_YMax(box));
END $$;

-- The distance in metres between the bounding boxes of two geometries, or 0 if the boxes intersect.
CREATE OR REPLACE FUNCTION measure_box_distance(_old geometry, _new geometry) RETURNS float8
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 5000 SET search_path FROM CURRENT AS $$
DECLARE
  old_box arc_box := compute_arc_box(_old);
  new_box arc_box := compute_arc_box(_new);
  center_offset float8 := abs(old_box.center_lon - new_box.center_lon);
  lon_gap float8 := greatest(0, least(center_offset, abs(360 - center_offset)) - (old_box.width + new_box.width) / 2);
  south float8 := greatest(old_box.south, new_box.south);
  north float8 := least(old_box.north, new_box.north);
BEGIN
  -- Where the latitude ranges overlap, the boxes are closest at the shared latitude that is nearest to a pole.
  IF south <= north THEN
    south := greatest(abs(south), abs(north));
    north := south;
  END IF;
  RETURN ST_Distance(ST_Point(0, south, 4326)::geography, ST_Point(lon_gap, north, 4326)::geography, false);
END $$;

-- Schema 1 stored blank attributes as text, so a blank string is as missing as null.
CREATE OR REPLACE FUNCTION is_missing_value(_value jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(btrim(_value #>> '{}', E' \t\r\n'), '') = '';

-- Whether a release is meant to have an attribute on a type: an area has the key, even with null as its value,
-- or the options of a source list it or keep a whole object of attributes. That source's file may be absent.
CREATE OR REPLACE FUNCTION is_attribute_kept(_release_id integer, _area_type text, _attribute text) RETURNS boolean
LANGUAGE plpgsql STABLE COST 100000 SET search_path FROM CURRENT AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM import_run, jsonb_array_elements(manifest -> 'sources') source,
         LATERAL (SELECT coalesce(manifest -> 'options', '{}') || coalesce(source -> 'options', '{}') AS options) merged
    WHERE release_id = _release_id AND options ->> 'area_type' = _area_type
      AND (options -> 'attribute_properties' ? _attribute OR options -> 'attribute_columns' ? _attribute
           OR options -> 'attribute_types' ? _attribute
           OR coalesce(options ->> 'attributes_property', options ->> 'attributes_column') IS NOT NULL)
  ) OR EXISTS (SELECT FROM area WHERE release_id = _release_id AND area_type = _area_type AND attributes ? _attribute);
END $$;

-- Counts the areas that are removed, lose something or move. It computes no overlay, so every import runs it.
CREATE OR REPLACE FUNCTION count_changes(_old_id integer, _new_id integer) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_nestloop = off SET jit = off SET work_mem = '64MB' AS $$
BEGIN
  RETURN (
    WITH kept AS NOT MATERIALIZED (
      SELECT area_key, old_area.area_type,
             old_area.name AS old_name, new_area.name AS new_name,
             old_area.centroid AS old_point, new_area.centroid AS new_point,
             old_area.attributes AS old_attributes, new_area.attributes AS new_attributes
      FROM area old_area JOIN area new_area USING (area_key)
      WHERE old_area.release_id = _old_id AND new_area.release_id = _new_id
    ), changed (check_name, change, attribute, area_type, area_key) AS (
      SELECT 'max_removed', 'are removed', NULL, area_type, area_key FROM area old_area
      WHERE release_id = _old_id
        AND NOT EXISTS (SELECT FROM area WHERE release_id = _new_id AND area_key = old_area.area_key)
      UNION ALL
      SELECT 'max_lost', 'lose their point', NULL, area_type, area_key FROM kept
      WHERE old_point IS NOT NULL AND new_point IS NULL
      UNION ALL
      SELECT 'max_lost', change, NULL, area_type, area_key FROM (
        -- An area without an official name displays an alias, so the displayed name alone would hide that loss.
        (SELECT 'lose their name', area_key FROM kept WHERE old_name IS NOT NULL AND new_name IS NULL
         UNION
         (SELECT 'lose their name', area_key FROM area_name WHERE release_id = _old_id AND kind = 'official'
          EXCEPT SELECT 'lose their name', area_key FROM area_name WHERE release_id = _new_id AND kind = 'official'))
        UNION ALL
        (SELECT 'lose their boundary', area_key FROM boundary WHERE release_id = _old_id
         EXCEPT SELECT 'lose their boundary', area_key FROM boundary WHERE release_id = _new_id)
        UNION ALL
        (SELECT 'lose all their parents', child_area_key FROM relation WHERE release_id = _old_id
         EXCEPT SELECT 'lose all their parents', child_area_key FROM relation WHERE release_id = _new_id)
      ) losses (change, area_key) JOIN area USING (area_key)
      WHERE release_id = _new_id
      UNION ALL
      SELECT 'max_lost', 'lose the value of the attribute ' || quote_literal(key), key, area_type, area_key
      FROM kept, jsonb_each(old_attributes)
      WHERE record_image_ne(ROW(old_attributes), ROW(new_attributes))
        AND is_missing_value(new_attributes -> key) AND NOT is_missing_value(value)
      UNION ALL
      -- An area's point lies inside its boundary, so the boxes are no further apart than the points.
      -- 0.008° is under 900 m in every direction.
      SELECT 'max_moved', 'move by more than 1 km', NULL, area_type, area_key FROM kept
      WHERE CASE WHEN ST_Distance(old_point, new_point) > 0.008 THEN 1000 < measure_box_distance(
        coalesce((SELECT geom FROM boundary WHERE release_id = _old_id AND area_key = kept.area_key), old_point),
        coalesce((SELECT geom FROM boundary WHERE release_id = _new_id AND area_key = kept.area_key), new_point)) END
    )
    SELECT coalesce(jsonb_agg(counted), '[]') FROM (
      SELECT check_name, change, area_type, count(*) AS area_count,
             (array_agg(area_key ORDER BY area_key))[:3] AS sample_keys
      FROM changed GROUP BY check_name, change, attribute, area_type
      -- The aggregate keeps the planner from evaluating this condition for each area.
      HAVING attribute IS NULL OR is_attribute_kept(_new_id, area_type, min(attribute))
    ) counted);
END $$;

-- Counts the reshaped areas, with one overlay for each changed boundary that _shared_m2 does not cover.
CREATE OR REPLACE FUNCTION count_reshaped(
  _old_id integer, _new_id integer, _tolerance float8, _shared_m2 jsonb DEFAULT NULL
) RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (
    SELECT coalesce(jsonb_agg(counted), '[]') FROM (
      SELECT 'max_reshaped' AS check_name, 'are reshaped' AS change, area_type, count(*) AS area_count,
             (array_agg(area_key ORDER BY area_key COLLATE "C"))[:3] AS sample_keys
      FROM list_changed_shapes(_old_id, _new_id, _tolerance, _shared_m2) WHERE reshaped GROUP BY area_type
    ) counted);
END $$;

-- Returns the stored counts, after measuring and storing them if there are none.
CREATE OR REPLACE FUNCTION load_change_counts(_old_id integer, _new_id integer, _tolerance float8) RETURNS jsonb
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  _counts jsonb;
BEGIN
  SELECT counts INTO _counts FROM change_measurement
  WHERE (new_release_id, old_release_id) = (_new_id, _old_id) AND tolerance IS NOT DISTINCT FROM _tolerance;
  IF NOT FOUND THEN
    _counts := CASE WHEN _tolerance IS NULL THEN count_changes(_old_id, _new_id)
                    ELSE count_reshaped(_old_id, _new_id, _tolerance) END;
    INSERT INTO change_measurement VALUES (_new_id, _old_id, _tolerance, _counts) ON CONFLICT DO NOTHING;
  END IF;
  RETURN _counts;
END $$;
