-- The functions that columns and the search index use. To change one, a migration must recompute its stored results.

-- The release_id of the run that this session loads: see start_loading.
CREATE FUNCTION get_loading_release_id() RETURNS integer LANGUAGE sql STABLE
RETURN nullif(current_setting('geogenius.loading_release_id', true), '')::integer;

-- Removes case, compatibility forms and optional marks: the accents of Latin, Greek and Cyrillic, the points of Hebrew
-- and Arabic, the nukta, and invisible characters. Marks that are part of the spelling, such as Indic vowel signs,
-- stay. Punctuation, and the letters that transliterations use like apostrophes, become spaces.
-- ICU makes this independent of the database's locale, and uppercase merges ς with σ and ı with i.
CREATE FUNCTION normalize_unicode(_text text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN normalize(upper(regexp_replace(unaccent('unaccent'::regdictionary, regexp_replace(
  lower(normalize(_text, NFKD) COLLATE "und-x-icu"),
  '[\u00AD\u0300-\u036F\u0591-\u05BD\u05BF\u05C1\u05C2\u05C4\u05C5\u05C7\u0640\u064B-\u065F\u0670\u093C\u1AB0-\u1AFF'
  '\u1DC0-\u1DFF\u200B-\u200F\uFE00-\uFE0F\uFE20-\uFE2F\U000E0100-\U000E01EF]', '', 'g')),
  '[[:punct:][:space:]\u02BB-\u02BF]', ' ', 'g')), NFC);

-- A name as search compares it: in uppercase without accents, with one space for each run of punctuation and spaces.
CREATE FUNCTION normalize_name(_name text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN btrim(regexp_replace(
  upper(CASE WHEN octet_length(_name) = length(_name) THEN _name ELSE normalize_unicode(_name) END COLLATE "C"),
  '[^0-9A-Z\u0080-\U0010FFFF]+', ' ', 'g'));

-- Replaces each non-ASCII character with base-36 digits of a hash of its code point. A letter gets two digits. From
-- U+2E80, where the ideographs begin, a character gets three, so that even one of them has a trigram.
CREATE FUNCTION encode_non_ascii(_text text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (
  SELECT string_agg(CASE WHEN ascii(letter) < 128 THEN letter
                         ELSE substr(digits, hash % 36 + 1, 1) || substr(digits, hash / 36 % 36 + 1, 1)
                              || substr(digits, hash / 1296 % 36 + 1, (ascii(letter) >= 11904)::integer) END, '')
  FROM string_to_table(_text, NULL) letter,
       LATERAL (VALUES (ascii(letter) * 1669, '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ')) encoding (hash, digits));

-- A normalized name in lowercase ASCII, for which pg_trgm gives the same results under every locale.
CREATE FUNCTION encode_for_trigrams(_name text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN lower(CASE WHEN octet_length(_name) = length(_name) THEN _name ELSE encode_non_ascii(_name) END COLLATE "C");
