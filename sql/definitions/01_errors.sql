-- Every violated rule raises SQLSTATE GG001. DETAIL is a stable reason code for programs.
CREATE OR REPLACE FUNCTION raise_catalog_error(_reason text, _message text, VARIADIC _values text[] DEFAULT '{}')
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  RAISE EXCEPTION USING ERRCODE = 'GG001', DETAIL = _reason, MESSAGE = format(_message, VARIADIC _values);
END $$;

CREATE OR REPLACE FUNCTION reject_change() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM raise_catalog_error('immutable',
    '%s on %s is refused: a release and its record never change. Import a new release.', TG_OP, TG_TABLE_NAME);
  RETURN NULL;
END $$;
