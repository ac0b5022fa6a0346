-- Each validate_* function returns its argument, or raises if that is invalid.

-- Always raises. Its result has the type of _like, so that it can be a branch of a CASE expression.
CREATE OR REPLACE FUNCTION raise_invalid_argument(_like anyelement, _message text, VARIADIC _values text[] DEFAULT '{}')
RETURNS anyelement LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM raise_catalog_error('invalid', _message, VARIADIC _values);
END $$;

CREATE OR REPLACE FUNCTION validate_limit(_name text, _limit integer) RETURNS integer LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN _limit IS NULL OR _limit >= 1 THEN _limit
            ELSE raise_invalid_argument(0, '%s is %s. Give 1 or more, or null for no limit.', _name, _limit::text) END;

CREATE OR REPLACE FUNCTION validate_seeds(_seeds text[]) RETURNS text[] LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN num_nulls(VARIADIC _seeds) = 0 THEN _seeds
            ELSE raise_invalid_argument(_seeds, 'A key or code to look up is null. Remove the null elements.') END;

CREATE OR REPLACE FUNCTION validate_classifications(_classifications text[])
RETURNS text[] LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE
  WHEN _classifications IS NULL OR _classifications <@ '{contains,mostly_contains,overlaps}' THEN _classifications
  ELSE raise_invalid_argument(_classifications, '%s are not all relation types. Use contains, '
                              'mostly_contains or overlaps.', _classifications::text)
END;

CREATE OR REPLACE FUNCTION validate_point(_lon float8, _lat float8) RETURNS geometry LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE
  WHEN abs(_lon) <= 180 AND abs(_lat) <= 90 THEN ST_Point(_lon, _lat, 4326)
  ELSE raise_invalid_argument(NULL::geometry, '(%s, %s) is not a point. Give the longitude, from -180 to 180, and then '
                       'the latitude, from -90 to 90.', coalesce(_lon::text, 'null'), coalesce(_lat::text, 'null'))
END;
