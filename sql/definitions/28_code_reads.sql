-- The type of an area's own code is its area type. A null code_type matches any type.
-- By default PostgreSQL would plan each call for its number of codes, which takes longer than running it.
CREATE OR REPLACE FUNCTION areas_by_code_many(
  code_type text, code_values text[], collections text[] DEFAULT NULL, types text[] DEFAULT NULL,
  parent_area_key text DEFAULT NULL, parent_max_depth integer DEFAULT 1, target_release_id integer DEFAULT NULL
) RETURNS SETOF seeded_match LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 50
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  _code_type ALIAS FOR code_type;
  code_types text[] := nullif(ARRAY[code_type], '{NULL}');
  seeds text[] := validate_seeds(code_values);
  max_depth integer := validate_limit('parent_max_depth', parent_max_depth);
  scope kept_releases;
BEGIN
  FOREACH scope IN ARRAY get_read_scope(collections, types, target_release_id, _code_types => code_types) LOOP
    RETURN QUERY
    SELECT DISTINCT ON (position, coded.area_key) seed.value, match.*
    FROM unnest(seeds) WITH ORDINALITY AS seed (value, position), LATERAL (
      SELECT area_id, area_key FROM area
      WHERE release_id = scope.release_id AND code = seed.value AND (_code_type IS NULL OR area_type = _code_type)
      UNION ALL
      SELECT area_id, area_key FROM area_code
      WHERE release_id = scope.release_id AND code_value = seed.value
        AND (_code_type IS NULL OR area_code.code_type = _code_type)
      OFFSET 0
    ) coded, build_match(scope, coded.area_id, types, 'code') match
    WHERE parent_area_key IS NULL OR is_descendant(scope.release_id, coded.area_key, parent_area_key, max_depth)
    ORDER BY position, coded.area_key;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION areas_by_code(
  code_type text, code_value text, collections text[] DEFAULT NULL, types text[] DEFAULT NULL,
  parent_area_key text DEFAULT NULL, parent_max_depth integer DEFAULT 1, target_release_id integer DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT collection_key, release_key, release_id, area_key, authority, area_type, type_rank, code, name, codes, centroid,
         attributes, match_method, distance_m, intersection_area_m2, coverage_of_input, coverage_of_area, score
  FROM areas_by_code_many(code_type, ARRAY[code_value], collections, types, parent_area_key, parent_max_depth,
                          target_release_id);
END;
