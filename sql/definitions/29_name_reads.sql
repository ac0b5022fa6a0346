-- In this file, _query and _name are results of normalize_name.

-- Spaces matter only between digits: OBRIEN equals O BRIEN, but 101 does not equal 1 01.
CREATE OR REPLACE FUNCTION is_exact_match(_query text, _name text) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN replace(_name, ' ', '') = replace(_query, ' ', '')
  AND regexp_replace(_name, '[^0-9]+', ' ', 'g') = regexp_replace(_query, '[^0-9]+', ' ', 'g');

-- Only an exact match scores 1. Otherwise the score is the trigram similarity, with a minimum for a name that contains
-- the query, because a long name has a low similarity to any one of its words.
CREATE OR REPLACE FUNCTION compute_name_score(_query text, _name text, _similarity real) RETURNS real
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN is_exact_match(_query, _name) THEN 1 ELSE least(0.999, greatest(_similarity, 0.3::real * _similarity + CASE
  WHEN strpos(' ' || _name || ' ', ' ' || _query || ' ') > 0 THEN 0.6::real
  WHEN strpos(' ' || _name, ' ' || _query) > 0 THEN 0.45::real
  WHEN strpos(_name, _query) > 0 THEN 0.3::real END)) END;

-- Whether _name equals _query, contains it as whole words, or differs from it as by a typing error: they are similar
-- and of nearly equal length, and each word of _query is similar to one of _name, or equal to one if it has a digit.
CREATE OR REPLACE FUNCTION is_strong_match(_query text, _name text, _similarity real) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN is_exact_match(_query, _name) OR strpos(' ' || _name || ' ', ' ' || _query || ' ') > 0
  OR (_similarity >= 0.6 AND abs(length(_name) - length(_query)) <= 1 AND (
    SELECT bool_and(strict_word_similarity(encode_for_trigrams(word), encode_for_trigrams(_name))
                    > CASE WHEN word ~ '[0-9]' THEN 0.999 ELSE 0.5 END)
    FROM string_to_table(_query, ' ') word));

-- The areas whose names have enough of _trigrams for a similarity of 0.3, or have all of _required_trigrams.
CREATE OR REPLACE FUNCTION list_search_candidates(_release integer, _trigrams text[], _required_trigrams text[])
RETURNS TABLE (area_id bigint) LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT area_id FROM (
    SELECT trigram = ANY (_required_trigrams) AS is_required, unnest(area_ids) AS area_id FROM name_trigram
    WHERE release_id = _release AND trigram = ANY (_trigrams)
  ) occurrences
  GROUP BY area_id
  HAVING count(*) >= greatest(2, (3 * cardinality(_trigrams) + 9) / 10)
      OR count(*) FILTER (WHERE is_required) >= cardinality(_required_trigrams);
END;

-- The areas with a name that contains _text or is similar to it, best first.
CREATE OR REPLACE FUNCTION find_areas_by_name(
  _text text, _collections text[], _types text[], _limit integer, _pinned_id integer, _parent_key text,
  _strong_only boolean
) RETURNS SETOF area_match LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 50
SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
  _query text;
  encoded_query text;
  trigrams text[];
  required_trigrams text[];
  max_count integer := validate_limit('result_limit', _limit);
  matches area_match[];
  matched_names text[];
  scope kept_releases;
BEGIN
  IF (_text ~ '\S' AND length(_text) <= 1000) IS NOT TRUE THEN
    PERFORM raise_catalog_error('invalid',
      'The name to search for must have from 1 to 1,000 characters, and not be blank.');
  END IF;
  -- Null if _text has only punctuation, which matches nothing.
  _query := nullif(normalize_name(_text), '');
  encoded_query := encode_for_trigrams(_query);
  trigrams := show_trgm(encoded_query);
  -- The trigrams of any name that contains the query. If its words are too short to have any, it must start a word.
  SELECT coalesce(array_agg(trigram) FILTER (WHERE trigram NOT LIKE '% %'), array_agg(trigram)) INTO required_trigrams
  FROM unnest(trigrams) trigram WHERE trigram NOT LIKE '% ';
  FOREACH scope IN ARRAY get_read_scope(_collections, _types, _pinned_id) LOOP
    SELECT matches || array_agg(match), matched_names || array_agg(name) INTO matches, matched_names FROM (
      SELECT match, ranked.name FROM (
        SELECT * FROM (
          SELECT DISTINCT ON (area_id) area_id, area_key, name,
                 compute_name_score(_query, normalized_name, similarity) AS score
          FROM list_search_candidates(scope.release_id, trigrams, required_trigrams) candidate, LATERAL (
            SELECT area_key, name, normalized_name, similarity(encode_for_trigrams(normalized_name), encoded_query)
            FROM area_name WHERE area_id = candidate.area_id OFFSET 0
          ) candidate_name
          -- Encoded names can be similar by coincidence, so they must also have a character in common.
          WHERE (strpos(normalized_name, _query) > 0 OR is_exact_match(_query, normalized_name)
                 OR similarity >= 0.3 AND translate(normalized_name, replace(_query, ' ', ''), '') <> normalized_name)
            AND (NOT _strong_only OR is_strong_match(_query, normalized_name, similarity))
          ORDER BY area_id, score DESC, name COLLATE "C"
        ) best_name
        ORDER BY score DESC, name COLLATE "C", area_key OFFSET 0
      ) ranked, build_match(scope, ranked.area_id, _types, 'name', _score => ranked.score::numeric) match
      WHERE _parent_key IS NULL OR is_descendant(scope.release_id, match.area_key, _parent_key, NULL)
      ORDER BY ranked.score DESC, ranked.name COLLATE "C", ranked.area_key LIMIT max_count
    ) release_matches;
  END LOOP;
  RETURN QUERY
  SELECT (match).* FROM (SELECT unnest(matches) AS match, unnest(matched_names) AS matched_name) all_matches
  ORDER BY (match).score DESC, matched_name COLLATE "C", (match).area_key, (match).collection_key COLLATE "C"
  LIMIT max_count;
END $$;

CREATE OR REPLACE FUNCTION search_areas(
  query text, collections text[] DEFAULT NULL, types text[] DEFAULT NULL, result_limit integer DEFAULT 50,
  target_release_id integer DEFAULT NULL, parent_area_key text DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT * FROM find_areas_by_name(query, collections, types, result_limit, target_release_id, parent_area_key, false);
END;
