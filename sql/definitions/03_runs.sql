CREATE OR REPLACE FUNCTION list_import_phases() RETURNS text[] LANGUAGE sql IMMUTABLE
RETURN ARRAY['pending', 'downloading', 'validating', 'staging', 'normalizing', 'relating', 'indexing',
             'verifying', 'publishing'];

-- The application_name of each connection of an executor.
CREATE OR REPLACE FUNCTION format_executor_name(_executor uuid) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'geogenius executor ' || _executor::text;

CREATE OR REPLACE FUNCTION get_latest_run(_collection text, _release text) RETURNS import_run LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT * FROM import_run WHERE collection_key = _collection AND release_key = _release
  ORDER BY attempt DESC LIMIT 1;
END;

-- Returns the run, or raises unless _executor has claimed it and it is in one of _phases. Every write of an executor
-- calls this first. A long statement passes _lock => false, so that it does not delay a cancellation.
CREATE OR REPLACE FUNCTION check_executor(_run uuid, _executor uuid, _phases text[], _lock boolean DEFAULT true)
RETURNS import_run LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  run import_run;
BEGIN
  IF _lock THEN
    PERFORM FROM import_run WHERE id = _run FOR NO KEY UPDATE;
  END IF;
  SELECT * INTO run FROM import_run WHERE id = _run;
  IF (run.executor = _executor) IS NOT TRUE THEN
    PERFORM raise_catalog_error('fenced', 'This process is not the executor of run %s.', _run::text);
  ELSIF run.status <> ALL (_phases) THEN
    PERFORM raise_catalog_error('fenced',
      'Run %s is %s, and this step belongs to: %s.', _run::text, run.status, array_to_string(_phases, ', '));
  END IF;
  RETURN run;
END $$;

-- Records the first caller as the run's only executor. Returns claimed, occupied, completed, failed, superseded or
-- missing.
CREATE OR REPLACE FUNCTION claim_import(_run uuid, _executor uuid) RETURNS text
LANGUAGE plpgsql STRICT SET search_path FROM CURRENT AS $$
DECLARE
  run import_run;
BEGIN
  SELECT * INTO run FROM import_run WHERE id = _run FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    RETURN 'missing';
  ELSIF (get_latest_run(run.collection_key, run.release_key)).id <> _run THEN
    RETURN 'superseded';
  ELSIF run.finished_at IS NOT NULL THEN
    RETURN run.status;
  ELSIF run.status <> 'pending' OR run.executor <> _executor THEN
    RETURN 'occupied';
  END IF;
  UPDATE import_run SET executor = _executor, started_at = coalesce(started_at, now()) WHERE id = _run;
  UPDATE import_run_lease SET heartbeat_at = now() WHERE run_id = _run;
  RETURN 'claimed';
END $$;

CREATE OR REPLACE FUNCTION heartbeat_import(_run uuid, _executor uuid, _progress jsonb) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM check_executor(_run, _executor, list_import_phases(), _lock => false);
  UPDATE import_run_lease SET heartbeat_at = now(), progress = _progress WHERE run_id = _run;
END $$;

-- Moves the run to the next phase, and stores the metrics of the previous one.
CREATE OR REPLACE FUNCTION advance_import(_run uuid, _executor uuid, _phase text, _metrics jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  run import_run := check_executor(_run, _executor, list_import_phases());
BEGIN
  IF (_phase = (list_import_phases())[array_position(list_import_phases(), run.status) + 1]) IS NOT TRUE
     OR (_phase = 'publishing' AND NOT run.publish) THEN
    PERFORM raise_catalog_error('wrong_phase', 'Run %s cannot go from %s to %s.', _run::text, run.status, _phase);
  END IF;
  UPDATE import_run SET status = _phase, metrics = metrics || _metrics WHERE id = _run;
  UPDATE import_run_lease SET heartbeat_at = now(), progress = '{}' WHERE run_id = _run;
END $$;

-- Fails a run, whichever process executes it. Returns false if it had already finished.
CREATE OR REPLACE FUNCTION cancel_import(_run uuid, _reason text, _error text, _metrics jsonb DEFAULT '{}')
RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  run import_run;
BEGIN
  UPDATE import_run
  SET status = 'failed', failed_phase = status, error_reason = _reason, error = _error,
      metrics = metrics || _metrics, finished_at = now()
  WHERE id = _run AND finished_at IS NULL
  RETURNING * INTO run;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  DELETE FROM import_run_lease WHERE run_id = _run;
  BEGIN
    -- This aborts a COPY in progress, whose open transaction would prevent vacuuming.
    PERFORM pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = format_executor_name(run.executor) AND pid <> pg_backend_pid();
  EXCEPTION WHEN insufficient_privilege THEN
    RAISE WARNING 'The executor of run % is connected as another role, so its connections stay open.', _run;
  END;
  RETURN true;
END $$;

-- Fails a run whose executor has exited or must stop. If the executor has already failed it as Terminated, this
-- records the cause instead.
CREATE OR REPLACE FUNCTION record_termination_reason(_run uuid, _reason text, _error text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  IF NOT cancel_import(_run, _reason, _error) THEN
    INSERT INTO import_run_termination
    SELECT id, _reason, _error FROM import_run WHERE id = _run AND error_reason = 'Terminated'
    ON CONFLICT DO NOTHING;
  END IF;
END $$;

-- Records a failure that the executor itself reports.
CREATE OR REPLACE FUNCTION fail_import(
  _run uuid, _executor uuid, _reason text, _error text, _metrics jsonb DEFAULT '{}'
) RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM check_executor(_run, _executor, list_import_phases() || '{completed,failed}');
  RETURN cancel_import(_run, _reason, _error, _metrics);
END $$;

CREATE OR REPLACE VIEW import_run_status AS
SELECT run.id AS run_id, run.collection_key, run.release_key, run.release_id, run.attempt, run.status,
       coalesce(lease.progress, '{}') AS progress, run.metrics, run.verification,
       run.failed_phase, coalesce(cause.error_reason, run.error_reason) AS error_reason,
       coalesce(cause.error, run.error) AS error,
       -- The run has finished, and the operator has no termination reason left to record.
       run.finished_at IS NOT NULL AND CASE
         WHEN run.runner = 'kubernetes' AND run.error_reason = 'Terminated' AND cause.run_id IS NULL
         THEN (get_latest_run(run.collection_key, run.release_key)).id <> run.id ELSE true END AS settled,
       run.publish, run.owner, run.runner, run.request, run.disruptions,
       run.created_at, run.started_at, run.finished_at,
       coalesce(lease.heartbeat_at, run.finished_at) AS heartbeat_at,
       -- This never lets another executor claim the run. A run whose executor has no connection is stale sooner.
       coalesce(now() - lease.heartbeat_at > CASE
         WHEN run.executor IS NOT NULL
              AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = format_executor_name(run.executor))
         THEN least(run.stale_after, '10 seconds') ELSE run.stale_after END, false) AS stale,
       run.manifest, run.inputs
FROM import_run run
LEFT JOIN import_run_lease lease ON lease.run_id = run.id
LEFT JOIN import_run_termination cause ON cause.run_id = run.id;
