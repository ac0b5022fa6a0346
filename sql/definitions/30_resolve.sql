-- Tries each strategy whose keys are in input, and returns the matches of the first one that has any.
CREATE OR REPLACE FUNCTION resolve(
  input jsonb, collections text[] DEFAULT NULL, types text[] DEFAULT NULL, strategies text[] DEFAULT NULL,
  target_release_id integer DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 5 SET search_path FROM CURRENT AS $$
DECLARE
  known_keys CONSTANT text[] := '{lon,lat,radius_m,code_type,code_value,name,parent_area_key}';
  known_strategies CONSTANT text[] := '{containment,code,name,proximity}';
  criteria record;
  strategy text;
BEGIN
  IF jsonb_typeof(input) IS DISTINCT FROM 'object' OR input - known_keys <> '{}' THEN
    PERFORM raise_catalog_error('invalid',
      'The input must be an object with no keys but %s.', array_to_string(known_keys, ', '));
  ELSIF NOT strategies <@ known_strategies THEN
    PERFORM raise_catalog_error('invalid', 'The strategies are %s.', array_to_string(known_strategies, ', '));
  END IF;
  PERFORM raise_catalog_error('invalid',
    '%s must be a number, and is %s.', key, (input -> key)::text)
  FROM unnest('{lon,lat,radius_m}'::text[]) key WHERE input ->> key !~* '^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$';
  SELECT * INTO criteria FROM jsonb_to_record(input)
    AS (lon float8, lat float8, radius_m float8, code_type text, code_value text, name text, parent_area_key text);
  IF num_nulls(criteria.lon, criteria.lat) = 1 THEN
    PERFORM raise_catalog_error('invalid', 'Give both lon and lat, or neither.');
  END IF;
  -- Rejects invalid filters even if no strategy applies.
  PERFORM get_read_scope(collections, types, target_release_id);

  FOREACH strategy IN ARRAY coalesce(strategies, known_strategies) LOOP
    IF strategy = 'containment' AND criteria.lon IS NOT NULL THEN
      RETURN QUERY
      SELECT * FROM areas_for_point(criteria.lon, criteria.lat, collections, types, target_release_id)
      WHERE criteria.parent_area_key IS NULL OR is_descendant(release_id, area_key, criteria.parent_area_key, NULL);
    ELSIF strategy = 'code' AND criteria.code_value IS NOT NULL THEN
      RETURN QUERY
      SELECT * FROM areas_by_code(criteria.code_type, criteria.code_value, collections, types,
                                  criteria.parent_area_key, NULL, target_release_id);
    ELSIF strategy = 'name' AND criteria.name ~ '\S' THEN
      RETURN QUERY
      WITH strong_match AS (
        SELECT * FROM find_areas_by_name(criteria.name, collections, types, NULL, target_release_id,
                                         criteria.parent_area_key, true))
      SELECT * FROM strong_match WHERE score = 1 OR NOT EXISTS (SELECT FROM strong_match WHERE score = 1);
    ELSIF strategy = 'proximity' AND criteria.lon IS NOT NULL THEN
      RETURN QUERY
      SELECT * FROM find_nearest_areas(criteria.lon, criteria.lat, coalesce(criteria.radius_m, 25000), collections,
                                       types, 25, target_release_id, criteria.parent_area_key);
    ELSE
      CONTINUE;
    END IF;
    EXIT WHEN FOUND;
  END LOOP;
END $$;
