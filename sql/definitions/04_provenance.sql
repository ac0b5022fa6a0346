-- Stores the authorities, area types, sources and artifacts that _manifest declares.
CREATE OR REPLACE FUNCTION declare_manifest(_run uuid, _manifest jsonb) RETURNS void LANGUAGE sql
BEGIN ATOMIC
  INSERT INTO authority
  SELECT _run, key, name FROM jsonb_to_recordset(_manifest -> 'authorities') AS (key text, name text);

  INSERT INTO area_type
  SELECT _run, key, rank, requires_geometry IS TRUE OR (_manifest -> 'requires_geometry' = 'true') IS TRUE
  FROM jsonb_to_recordset(_manifest -> 'area_types') AS (key text, rank integer, requires_geometry boolean);

  INSERT INTO source
  SELECT _run, entry ->> 'source_key', ordinal, coalesce(entry ->> 'provider', _manifest ->> 'provider'),
         entry ->> 'license', entry ->> 'attribution', entry ->> 'release_key',
         coalesce(entry ->> 'source_date', _manifest ->> 'source_date')::date,
         ARRAY(SELECT jsonb_array_elements(entry -> 'artifacts') ->> 'logical_name')
  FROM jsonb_array_elements(_manifest -> 'sources') WITH ORDINALITY AS sources (entry, ordinal);

  -- Several sources may share one file.
  INSERT INTO artifact (run_id, logical_name, url, format, required, sha256, bytes)
  SELECT _run, logical_name, min(url), min(format), bool_or(required IS NOT FALSE), sha256, bytes
  FROM jsonb_to_recordset(jsonb_path_query_array(_manifest, '$.sources[*].artifacts[*]'))
       AS (logical_name text, url text, format text, required boolean, sha256 text, bytes bigint)
  GROUP BY logical_name, sha256, bytes;
END;

-- Records an artifact's actual digest and size, and returns whether they match the manifest.
CREATE OR REPLACE FUNCTION observe_artifact(_run uuid, _executor uuid, _logical_name text, _sha256 text, _bytes bigint)
RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  matches boolean;
BEGIN
  PERFORM check_executor(_run, _executor, '{downloading}');
  UPDATE artifact
  SET observed_sha256 = _sha256, observed_bytes = _bytes,
      validated_at = CASE WHEN sha256 = _sha256 AND bytes = _bytes THEN now() END
  WHERE run_id = _run AND logical_name = _logical_name
  RETURNING validated_at IS NOT NULL INTO STRICT matches;
  RETURN matches;
END $$;

CREATE OR REPLACE VIEW run_artifacts AS
SELECT run.collection_key, run.release_key, run.attempt, artifact.*
FROM artifact JOIN import_run run ON run.id = artifact.run_id;
