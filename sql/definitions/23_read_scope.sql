-- Which releases a read uses. The messages list the valid keys, because a read-only role cannot run geogenius status.

CREATE OR REPLACE FUNCTION check_collection_exists(_collection text) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM collection WHERE key = _collection) THEN
    PERFORM raise_catalog_error('not_found',
      'There is no collection %L. The most similar keys are: %s.', _collection,
      format_similar_keys(_collection, ARRAY(SELECT key FROM collection)));
  END IF;
END $$;

CREATE OR REPLACE FUNCTION check_area_type_exists(_area_type text) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM area_type WHERE key = _area_type) THEN
    PERFORM raise_catalog_error('not_found',
      'No release declares the area type %L. The most similar keys are: %s.', _area_type,
      format_similar_keys(_area_type, ARRAY(SELECT DISTINCT key FROM area_type)));
  END IF;
END $$;

CREATE OR REPLACE FUNCTION format_similar_keys(_key text, _known_keys text[]) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT coalesce(array_to_string((array_agg(key ORDER BY key <-> _key, key COLLATE "C"))[:10], ', '), 'none')
        FROM unnest(_known_keys) key);

-- Returns the release with this id, or raises if it cannot be read.
CREATE OR REPLACE FUNCTION get_pinned_release(_id integer) RETURNS kept_releases
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
  pinned release;
BEGIN
  SELECT * INTO pinned FROM release WHERE id = _id;
  IF NOT FOUND THEN
    PERFORM raise_catalog_error('not_found',
      'No completed release has the id %s. The view releases lists those that do.', _id::text);
  ELSIF pinned.retired_at IS NOT NULL THEN
    PERFORM raise_catalog_error('retired',
      'Release %s/%s is retired. Retry its import to rebuild it.', pinned.collection_key, pinned.key);
  END IF;
  RETURN (pinned.collection_key, pinned.key, pinned.id);
END $$;

-- The pinned release, or else the live release of each of _collections, in key order. It omits a live release that
-- cannot match because its collection has none of _types, none of _code_types, or nothing within the box of _geom.
CREATE OR REPLACE FUNCTION get_read_scope(
  _collections text[], _types text[], _pinned_id integer, _geom geometry DEFAULT NULL, _code_types text[] DEFAULT NULL
) RETURNS kept_releases[] LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
  filter_key text;
  pinned kept_releases;
BEGIN
  FOREACH filter_key IN ARRAY coalesce(_collections, '{}') LOOP
    PERFORM check_collection_exists(filter_key);
  END LOOP;
  FOREACH filter_key IN ARRAY coalesce(_types, '{}') LOOP
    PERFORM check_area_type_exists(filter_key);
  END LOOP;
  IF _pinned_id IS NULL THEN
    RETURN ARRAY(
      SELECT (key, published_release_key, published_release_id)::kept_releases FROM collection
      WHERE published_release_id IS NOT NULL AND (key = ANY (_collections)) IS NOT FALSE
        AND (code_types && _types AND code_types && _code_types AND extent && _geom) IS NOT FALSE
      ORDER BY key COLLATE "C");
  END IF;
  pinned := get_pinned_release(_pinned_id);
  IF pinned.collection_key <> ALL (_collections) THEN
    PERFORM raise_catalog_error('invalid',
      'target_release_id %s is release %s/%s, but collections is %s. Pin a release of one of those collections, or '
      'omit collections.', _pinned_id::text, pinned.collection_key, pinned.release_key, _collections::text);
  END IF;
  RETURN ARRAY[pinned];
END $$;

-- The id of a collection's live release, or null if it has none yet.
CREATE OR REPLACE FUNCTION published_release(collection_key text) RETURNS integer
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM check_collection_exists(collection_key);
  RETURN (SELECT published_release_id FROM collection WHERE key = collection_key);
END $$;

-- The id of a release, or of the live release if release_key is null. It is never null, which would pin nothing.
CREATE OR REPLACE FUNCTION release_id_of(collection_key text, release_key text DEFAULT NULL) RETURNS integer
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
  target release;
  choices text;
BEGIN
  PERFORM check_collection_exists(collection_key);
  IF release_key IS NULL THEN
    IF published_release(collection_key) IS NULL THEN
      SELECT string_agg(key, ', ' ORDER BY key) INTO choices
      FROM (SELECT key FROM collection WHERE published_release_id IS NOT NULL ORDER BY key LIMIT 20) listed;
      PERFORM raise_catalog_error('not_found',
        'Collection %L has no published release. Name a release, or one of the published collections: %s.',
        collection_key, coalesce(choices, 'there are none'));
    END IF;
    RETURN published_release(collection_key);
  END IF;
  SELECT * INTO target FROM release
  WHERE (release.collection_key, key) = (release_id_of.collection_key, release_key);
  IF NOT FOUND THEN
    SELECT string_agg(key, ', ' ORDER BY id DESC) INTO choices FROM (
      SELECT key, id FROM release
      WHERE release.collection_key = release_id_of.collection_key AND id IS NOT NULL AND retired_at IS NULL
      ORDER BY id DESC LIMIT 20) listed;
    PERFORM raise_catalog_error('not_found',
      'Collection %L has no release %L. Its newest readable releases are: %s.', collection_key, release_key,
      coalesce(choices, 'none'));
  ELSIF target.id IS NULL THEN
    PERFORM raise_catalog_error('not_completed',
      'Release %s/%s cannot be read: its import failed, or is still running. Read it once an import has completed.',
      collection_key, release_key);
  END IF;
  RETURN (get_pinned_release(target.id)).release_id;
END $$;

-- The id of the release that was live at as_of. A time before the first publication raises, because a null
-- target_release_id would read the current release.
CREATE OR REPLACE FUNCTION release_at(collection_key text, as_of timestamptz) RETURNS integer
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
  live_id integer;
BEGIN
  SELECT release.id INTO live_id FROM publication_event event
  JOIN release ON (release.collection_key, release.key) = (event.collection_key, event.release_key)
  WHERE event.collection_key = release_at.collection_key AND occurred_at <= as_of
  ORDER BY sequence DESC LIMIT 1;
  IF NOT FOUND AND published_release(collection_key) IS NOT NULL THEN
    PERFORM raise_catalog_error('not_found',
      'Collection %L had no published release at %L. See: geogenius history --collection %1$s', collection_key,
      as_of::text);
  END IF;
  RETURN live_id;
END $$;

-- An area as a result row, or no row if its type is not in _types. Here and in the other reads, OFFSET 0 makes a
-- subquery an index lookup in a nested loop, whatever the row estimates are.
CREATE OR REPLACE FUNCTION build_match(
  _scope kept_releases, _area_id bigint, _types text[], _method text, _distance_m float8 DEFAULT NULL,
  _intersection_m2 float8 DEFAULT NULL, _input_coverage float8 DEFAULT NULL, _area_coverage float8 DEFAULT NULL,
  _score float8 DEFAULT NULL
) RETURNS SETOF area_match LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
  SELECT _scope.collection_key, _scope.release_key, release_id, area_key, authority, area_type, type_rank, code, name,
         codes, centroid, attributes, _method, _distance_m, _intersection_m2, _input_coverage, _area_coverage, _score
  FROM area WHERE area_id = _area_id AND (_types IS NULL OR area_type = ANY (_types))
  OFFSET 0;
END;
