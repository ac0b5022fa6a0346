-- Registration, completion, publication and retention call this first, which serializes them per collection.
CREATE OR REPLACE FUNCTION lock_collection(_collection text) RETURNS collection
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  locked collection;
BEGIN
  SELECT * INTO locked FROM collection WHERE key = _collection FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    PERFORM raise_catalog_error('not_found',
      'There is no collection %L. Check the key, or import a release of it first.', _collection);
  END IF;
  RETURN locked;
END $$;

CREATE OR REPLACE FUNCTION check_manager(_locked collection, _manager text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  IF _locked.manager IS NOT NULL AND _locked.manager IS DISTINCT FROM _manager THEN
    PERFORM raise_catalog_error('managed',
      'Collection %1$L is managed by the GeoPublication %2$s. Change that resource, or suspend or delete it. If its '
      'cluster is gone, run: geogenius disown --collection %1$s --yes', _locked.key, _locked.manager);
  END IF;
END $$;

-- Makes a GeoPublication the collection's manager, even before the collection's first import.
CREATE OR REPLACE FUNCTION manage_collection(_collection text, _manager text, _desired_release text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  INSERT INTO collection (key) VALUES (_collection) ON CONFLICT DO NOTHING;
  PERFORM check_manager(lock_collection(_collection), _manager);
  UPDATE collection SET manager = _manager, desired_release_key = _desired_release
  WHERE key = _collection AND (manager, desired_release_key) IS DISTINCT FROM (_manager, _desired_release);
END $$;

-- Removes _manager or, if that is null, any manager. Returns the removed manager.
CREATE OR REPLACE FUNCTION disown_collection(_collection text, _manager text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  locked collection := lock_collection(_collection);
BEGIN
  UPDATE collection SET manager = NULL, desired_release_key = NULL
  WHERE key = _collection AND manager = coalesce(_manager, manager);
  RETURN CASE WHEN FOUND THEN locked.manager END;
END $$;
