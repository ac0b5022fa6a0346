-- Tells listeners on the channel "geogenius" which release or collection to read again.
-- The payload is {"schema", "collection", "release"}: keys only, with a null release for a collection.
CREATE OR REPLACE FUNCTION send_notification(_collection text, _release text) RETURNS void LANGUAGE sql
RETURN pg_notify('geogenius',
                 json_build_object('schema', current_schema(), 'collection', _collection, 'release', _release)::text);

-- The trigger's arguments name the columns that have the two keys.
CREATE OR REPLACE FUNCTION notify_change() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  changed_row jsonb := to_jsonb(CASE WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END);
BEGIN
  PERFORM send_notification(changed_row ->> TG_ARGV[0], changed_row ->> TG_ARGV[1]);
  RETURN NULL;
END $$;

-- A publication changes whether two releases are live, and the baseline of every candidate, but none of their rows.
CREATE OR REPLACE FUNCTION notify_publication() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM send_notification(collection_key, key) FROM release
  WHERE collection_key = NEW.collection_key AND id IS NOT NULL
    AND (key IN (NEW.release_key, NEW.previous_release_key) OR find_first_publication(collection_key, key) IS NULL);
  RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER notify_change AFTER UPDATE ON collection
FOR EACH ROW EXECUTE FUNCTION notify_change('key');

CREATE OR REPLACE TRIGGER notify_change AFTER UPDATE OR DELETE ON release
FOR EACH ROW EXECUTE FUNCTION notify_change('collection_key', 'key');

CREATE OR REPLACE TRIGGER notify_change AFTER INSERT ON publication_event
FOR EACH ROW EXECUTE FUNCTION notify_publication();

CREATE OR REPLACE TRIGGER notify_change AFTER INSERT OR UPDATE ON import_run
FOR EACH ROW EXECUTE FUNCTION notify_change('collection_key', 'release_key');

CREATE OR REPLACE TRIGGER notify_change AFTER UPDATE ON import_run_lease
FOR EACH ROW WHEN (OLD.progress <> NEW.progress) EXECUTE FUNCTION notify_change('collection_key', 'release_key');
