-- Applies the change limits to the counts of 41_change_counts.sql.

-- The keys that a publication can override, with the same defaults as the manifest's model has.
CREATE OR REPLACE FUNCTION get_default_limits() RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN jsonb_build_object('max_removed', 0.5, 'max_lost', 0.5, 'max_moved', 0.5, 'max_reshaped', 1,
                          'tolerance', get_default_tolerance());

-- The defaults, overridden by a manifest's checks and then by those of a publication. Null overrides nothing.
CREATE OR REPLACE FUNCTION resolve_limits(_manifest_checks jsonb, _overrides jsonb DEFAULT NULL) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  _overrides := jsonb_strip_nulls(coalesce(nullif(_overrides, 'null'), '{}'));
  IF jsonb_typeof(_overrides) <> 'object' THEN
    PERFORM raise_catalog_error('invalid',
      'checks must be an object, such as {"max_removed": 0.6}, and is %s.', _overrides::text);
  END IF;
  PERFORM raise_catalog_error('invalid',
    'checks has %s: %s. Its keys are %s, and each value is a number from 0 to 1.', key, value::text,
    (SELECT string_agg(name, ', ' ORDER BY name) FROM jsonb_object_keys(get_default_limits()) name))
  FROM jsonb_each(_overrides)
  WHERE NOT (get_default_limits() ? key AND jsonb_typeof(value) = 'number' AND value BETWEEN '0' AND '1');
  RETURN get_default_limits() || coalesce(_manifest_checks, '{}') || _overrides;
END $$;

CREATE OR REPLACE FUNCTION apply_limits(_old_id integer, _new_id integer, _counts jsonb, _limits jsonb)
RETURNS SETOF limit_breach LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN QUERY
  SELECT check_name, area_type, area_count, trim_scale(ceil(100 * area_count / total) / 100),
         format('%s of the %s areas of type %L in release %s %s (%s%%), such as %s, and checks.%s allows %s.',
                area_count, total, area_type, old_run.release_key, change, round(100 * area_count / total, 1),
                array_to_string(sample_keys, ', '), check_name, trim_scale(max_share))
         || CASE WHEN EXISTS (SELECT FROM area WHERE release_id = _new_id AND area.area_type = counted.area_type) THEN ''
                 ELSE ' The new release has no such type: if it was renamed, restore its key.' END
  FROM jsonb_to_recordset(_counts)
         AS counted (check_name text, change text, area_type text, area_count bigint, sample_keys text[]),
       import_run old_run,
       LATERAL (SELECT (old_run.verification -> 'area_counts' ->> area_type)::numeric AS total,
                       (_limits ->> check_name)::numeric AS max_share) bounds
  WHERE old_run.release_id = _old_id AND area_count > max_share * total
  ORDER BY check_name COLLATE "C", area_type COLLATE "C", change COLLATE "C";
END $$;

-- The breaches between any two releases, for a diff. It stores nothing, so it runs in a read-only transaction.
CREATE OR REPLACE FUNCTION find_change_faults(_old integer, _new integer, _checks jsonb, _shared_m2 jsonb DEFAULT NULL)
RETURNS SETOF text LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
  limits jsonb := resolve_limits(_checks);
  counts jsonb := count_changes(_old, _new);
BEGIN
  IF (limits -> 'max_reshaped')::numeric < 1 THEN
    counts := counts || count_reshaped(_old, _new, (limits -> 'tolerance')::float8, _shared_m2);
  END IF;
  RETURN QUERY
  SELECT format('%s If that is intended, raise it to %s.', message, required_limit)
  FROM apply_limits(_old, _new, counts, limits);
END $$;

-- The breaches that would refuse the publication of a run's release now. A release that was live before has none.
-- It takes no lock on the collection, and a later call reuses the counts that it stores.
CREATE OR REPLACE FUNCTION find_limit_breaches(_run uuid, _overrides jsonb DEFAULT NULL) RETURNS SETOF limit_breach
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  run import_run;
  limits jsonb;
  live_id integer;
  counts jsonb;
BEGIN
  SELECT * INTO STRICT run FROM import_run WHERE id = _run;
  limits := resolve_limits(run.manifest -> 'checks', _overrides);
  SELECT published_release_id INTO live_id FROM collection WHERE key = run.collection_key;
  IF live_id IS NULL OR find_first_publication(run.collection_key, run.release_key) IS NOT NULL THEN
    RETURN;
  END IF;
  counts := load_change_counts(live_id, run.release_id, NULL);
  IF (limits -> 'max_reshaped')::numeric < 1 THEN
    counts := counts || load_change_counts(live_id, run.release_id, (limits -> 'tolerance')::float8);
  END IF;
  RETURN QUERY SELECT * FROM apply_limits(live_id, run.release_id, counts, limits);
END $$;

-- The message that lists those breaches, or null if there are none. Its command repeats the _overrides that suffice.
CREATE OR REPLACE FUNCTION describe_limit_breaches(_run uuid, _overrides jsonb DEFAULT NULL) RETURNS text
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  breaches limit_breach[] := ARRAY(SELECT find_limit_breaches(_run, _overrides));
  options text;
BEGIN
  SELECT string_agg(format('--%s %s', replace(key, '_', '-'), share), ' ' ORDER BY key) INTO options
  FROM (
    SELECT key, trim_scale(max(share)) AS share FROM (
      SELECT check_name, required_limit FROM unnest(breaches)
      UNION ALL SELECT key, value::numeric FROM jsonb_each_text(nullif(_overrides, 'null')) WHERE value IS NOT NULL
    ) shares (key, share) GROUP BY key
  ) highest;
  RETURN (
    SELECT format(E'Release %s/%s is complete, but exceeds its change limits and is not published.\n%s\n'
                  'If these changes are intended, run: geogenius publish --collection %1$s --release %2$s %4$s',
                  collection_key, release_key, (SELECT string_agg(message, E'\n') FROM unnest(breaches)), options)
    FROM import_run WHERE id = _run AND cardinality(breaches) > 0);
END $$;
