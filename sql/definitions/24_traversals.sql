-- The children or parents of an area, or both. With null _classifications it follows primary relations,
-- which omit the overlaps between an area and its neighbor's children.
CREATE OR REPLACE FUNCTION list_adjacent_areas(
  _release integer, _key text, _to_children boolean, _to_parents boolean, _classifications text[]
) RETURNS TABLE (area_id bigint, area_key text) LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT area_id, area_key FROM (
    SELECT child_area_id, child_area_key, relation_type, is_primary FROM relation
    WHERE _to_children AND release_id = _release AND parent_area_key = _key
    UNION ALL
    SELECT parent_area_id, parent_area_key, relation_type, is_primary FROM relation
    WHERE _to_parents AND release_id = _release AND child_area_key = _key
  ) edge (area_id, area_key, relation_type, is_primary)
  WHERE coalesce(relation_type = ANY (_classifications), is_primary)
  OFFSET 0;
END;

-- UNION visits an area once per depth, however many paths lead to it. Releases have no cycles.
CREATE OR REPLACE FUNCTION list_reachable_areas(
  _release integer, _key text, _to_children boolean, _to_parents boolean, _classifications text[], _depth integer
) RETURNS TABLE (area_id bigint, area_key text) LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  WITH RECURSIVE reached (area_id, area_key, depth) AS (
    SELECT NULL::bigint, _key COLLATE "C", 0
    UNION
    SELECT next.area_id, next.area_key COLLATE "C", depth + 1
    FROM reached, list_adjacent_areas(_release, reached.area_key, _to_children, _to_parents, _classifications) next
    WHERE _depth IS NULL OR depth < _depth
  )
  SELECT area_id, area_key FROM reached WHERE depth > 0 AND _depth IS DISTINCT FROM 1
  -- The default depth needs no recursion.
  UNION ALL SELECT * FROM list_adjacent_areas(_release, _key, _to_children, _to_parents, _classifications) WHERE _depth = 1;
END;

-- Traverses upward, because an area has few ancestors and a parent may have thousands of descendants.
CREATE OR REPLACE FUNCTION is_descendant(_release integer, _key text, _parent text, _depth integer) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN EXISTS (SELECT FROM list_reachable_areas(_release, _key, false, true, NULL, _depth) WHERE area_key = _parent);
END $$;

-- By default PostgreSQL would plan each call for its number of keys, which takes longer than running it.
CREATE OR REPLACE FUNCTION traverse_relations(
  _keys text[], _to_children boolean, _to_parents boolean, _types text[], _classifications text[], _depth integer,
  _pinned integer, _collections text[]
) RETURNS TABLE (seed_key text, match area_match) LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 50
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  keys text[] := validate_seeds(_keys);
  relation_types text[] := validate_classifications(_classifications);
  max_depth integer := validate_limit('max_depth', _depth);
  key_types text[] := ARRAY(SELECT DISTINCT split_part(key, ':', 2) FROM unnest(keys) key);
  scope kept_releases;
BEGIN
  FOREACH scope IN ARRAY get_read_scope(_collections, _types, _pinned, _code_types => key_types) LOOP
    RETURN QUERY
    SELECT reached.key, matched_area FROM (
      -- Ids follow the order of keys, and sort faster.
      SELECT DISTINCT ON (position, area_id) position, area_id, key
      FROM unnest(keys) WITH ORDINALITY AS seed (key, position),
           list_reachable_areas(scope.release_id, key, _to_children, _to_parents, relation_types, max_depth)
      ORDER BY position, area_id
    ) reached, build_match(scope, reached.area_id, _types, 'relation') matched_area
    ORDER BY position, reached.area_id;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION children_of(
  area_key text, types text[] DEFAULT NULL, classifications text[] DEFAULT NULL, max_depth integer DEFAULT 1,
  target_release_id integer DEFAULT NULL, collections text[] DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT (match).*
  FROM traverse_relations(ARRAY[area_key], true, false, types, classifications, max_depth, target_release_id, collections);
END;

CREATE OR REPLACE FUNCTION children_of_many(
  area_keys text[], types text[] DEFAULT NULL, classifications text[] DEFAULT NULL, max_depth integer DEFAULT 1,
  target_release_id integer DEFAULT NULL, collections text[] DEFAULT NULL
) RETURNS SETOF seeded_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT seed_key, (match).*
  FROM traverse_relations(area_keys, true, false, types, classifications, max_depth, target_release_id, collections);
END;

CREATE OR REPLACE FUNCTION ancestors_of(
  area_key text, types text[] DEFAULT NULL, classifications text[] DEFAULT NULL, max_depth integer DEFAULT 1,
  target_release_id integer DEFAULT NULL, collections text[] DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT (match).*
  FROM traverse_relations(ARRAY[area_key], false, true, types, classifications, max_depth, target_release_id, collections);
END;

CREATE OR REPLACE FUNCTION ancestors_of_many(
  area_keys text[], types text[] DEFAULT NULL, classifications text[] DEFAULT NULL, max_depth integer DEFAULT 1,
  target_release_id integer DEFAULT NULL, collections text[] DEFAULT NULL
) RETURNS SETOF seeded_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT seed_key, (match).*
  FROM traverse_relations(area_keys, false, true, types, classifications, max_depth, target_release_id, collections);
END;

CREATE OR REPLACE FUNCTION related_areas(
  area_key text, classifications text[] DEFAULT NULL, target_release_id integer DEFAULT NULL,
  collections text[] DEFAULT NULL, types text[] DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT (match).*
  FROM traverse_relations(ARRAY[area_key], true, true, types, classifications, 1, target_release_id, collections);
END;

CREATE OR REPLACE FUNCTION related_areas_many(
  area_keys text[], classifications text[] DEFAULT NULL, target_release_id integer DEFAULT NULL,
  collections text[] DEFAULT NULL, types text[] DEFAULT NULL
) RETURNS SETOF seeded_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT seed_key, (match).*
  FROM traverse_relations(area_keys, true, true, types, classifications, 1, target_release_id, collections);
END;
