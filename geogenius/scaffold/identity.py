"""Choosing the fields that hold an area's code and name. Where the evidence is not conclusive, none is chosen."""

from dataclasses import dataclass

import polars as pl

from geogenius.scaffold.fields import Field

# With fewer rows, a parent's field can be unique by chance.
_MIN_CONCLUSIVE_ROW_COUNT = 20
# Some areas share a name: among US counties, 59% of the names are distinct.
_MIN_DISTINCT_RATIO = 0.5
_MIN_COMPLETE_RATIO = 0.9


@dataclass(frozen=True)
class Identity:
    code: Field | None
    name: Field | None
    has_ambiguous_duplicates: bool = False
    """Whether rows with the same code may be different areas."""


def choose_identity(fields: list[Field]) -> Identity:
    """Return the code and name fields among `fields`, each of which is None if the evidence is ambiguous."""
    row_count = len(fields[0].values)
    fields = [field for field in fields if field.distinct_count]
    own_fields = [field for field in fields if not field.describes_other_entity]
    own_fields = [field for field in own_fields if _count_inner_areas(field, own_fields) <= field.distinct_count]
    code = _choose_code(own_fields, row_count)
    name = _choose_name(own_fields, code, code.distinct_count if code else row_count)
    if code is None or code.is_unique:
        return Identity(code, name)
    # The parts of one area have a name, and differ only in their ids and sizes.
    descriptive_fields = [
        field for field in fields if not (field.is_generated or field.may_be_feature_id or field.is_measure)
    ]
    has_conflicts = _count_distinct_rows(descriptive_fields or [code]) > code.distinct_count
    return Identity(code, name, has_conflicts or name is None or not code.is_standard_code)


def _count_inner_areas(field: Field, fields: list[Field]) -> int:
    """Return the maximum distinct count of the codes and names below `field`, such as `district` below prov_code."""
    counts = (
        other_field.distinct_count
        for other_field in fields
        if field.level is not None and other_field.level is not None and other_field.level > field.level
        if other_field.code_rank is not None or other_field.is_name_candidate
    )
    return max(counts, default=0)


def _count_distinct_rows(fields: list[Field]) -> int:
    return pl.DataFrame([field.values for field in fields]).n_unique()


def _choose_code(fields: list[Field], row_count: int) -> Field | None:
    is_conclusive = row_count >= _MIN_CONCLUSIVE_ROW_COUNT
    candidates = [
        field
        for field in fields
        if field.code_rank is not None and not field.values.has_nulls()
        if is_conclusive or _count_inner_areas(field, fields) < field.distinct_count
    ]
    candidates.sort(key=lambda field: field.code_rank or 0)
    unique_codes = [field for field in candidates if field.is_unique and not field.may_be_row_number]
    if unique_codes and unique_codes[0].is_standard_code:
        return unique_codes[0]
    for field in candidates:
        if _MIN_DISTINCT_RATIO * row_count < field.distinct_count < row_count:
            name = _choose_name(fields, field, field.distinct_count)
            has_one_name = name is not None and _count_distinct_rows([field, name]) == field.distinct_count
            # A unique field may then only number the parts of each area.
            if field.code_rank == 0 and has_one_name:
                return field
            if not unique_codes and (field.code_rank == 0 or (name and has_one_name and _is_name_of_code(name, field))):
                return field
    return _choose_unique_code(unique_codes, fields, is_conclusive) if unique_codes else None


def _has_earlier_key(code: Field, fields: list[Field]) -> bool:
    """Return whether a unique field that is not a name precedes `code`, as `store` does in store, name, zip."""
    return any(
        field.is_unique and not (field.is_name_candidate or field.is_generated or field.has_pattern(r"\d\.\d"))
        for field in fields[: fields.index(code)]
    )


def _choose_unique_code(unique_codes: list[Field], fields: list[Field], is_conclusive: bool) -> Field | None:
    if all(field.is_postal_code for field in unique_codes) and _has_earlier_key(unique_codes[0], fields):
        return None
    name_fields = [field for field in fields if field.is_name_candidate]
    paired_codes = [field for field in unique_codes if any(_is_name_of_code(name, field) for name in name_fields)]
    # A `code` or `id` that may be a row number is still evidence that the rows have their own key.
    row_number_fields = [
        field
        for field in fields
        if field.code_rank is not None and field.may_be_row_number and not field.may_be_feature_id
    ]
    if is_conclusive:
        # A postal code is also unique in many tables of other entities, such as schools or municipalities.
        preferred_codes = [field for field in paired_codes + unique_codes if not field.is_postal_code]
        return next(iter(preferred_codes or ([] if row_number_fields else unique_codes)), None)
    if not paired_codes or any(name.is_generic_name for name in name_fields):
        may_be_parent = unique_codes[0].level is not None or unique_codes[0].is_postal_code
        paired_codes = unique_codes + (row_number_fields if may_be_parent else [])
    return paired_codes[0] if len({field.stem for field in paired_codes}) == 1 else None


def _choose_name(fields: list[Field], code: Field | None, area_count: int) -> Field | None:
    candidates = [
        field for field in fields if field.is_name_candidate and _is_own_name(field, code, fields, area_count)
    ]
    if generic_names := [field for field in candidates if field.is_generic_name]:
        # A KML placemark can have a label called Name and a data field called NAME.
        same_key_fields = [field for field in generic_names if field.key == generic_names[0].key]
        return (
            generic_names[0] if all(field.values.equals(generic_names[0].values) for field in same_key_fields) else None
        )
    candidates = [field for field in candidates if _is_name_of_code(field, code)] or candidates
    # Fields of one level, or with one prefix, are variants of one name, such as its translations.
    subjects = {field.stem.partition("_")[0] if field.level is None else field.level for field in candidates}
    return candidates[0] if len(subjects) == 1 else None


def _is_own_name(field: Field, code: Field | None, fields: list[Field], area_count: int) -> bool:
    """Return whether `field` names the area and not its parent.

    A parent's name has fewer distinct values than there are areas, or than another text field has.
    """
    if len(field.present_values) < _MIN_COMPLETE_RATIO * len(field.values):
        return False
    text_fields = [other_field for other_field in fields if other_field.has_words and other_field is not field]
    other_distinct_count = min(area_count, max((other_field.distinct_count for other_field in text_fields), default=0))
    if field.is_generic_name or _is_name_of_code(field, code):
        # Census tracts have numbers as names, which repeat in each county.
        is_varied = field.distinct_count > _MIN_DISTINCT_RATIO * area_count or field.has_pattern(r"^[0-9.]+$")
        return is_varied and field.distinct_count >= _MIN_COMPLETE_RATIO * other_distinct_count
    if area_count < _MIN_CONCLUSIVE_ROW_COUNT and other_distinct_count >= field.distinct_count:
        return False
    return field.distinct_count >= _MIN_COMPLETE_RATIO * area_count


def _is_name_of_code(name: Field, code: Field | None) -> bool:
    """Return whether `name` and `code` describe the same entity: COUNTY_NAME and COUNTY_FIPS, or NAME_2 and GID_2."""
    if code is None:
        return False
    return (bool(code.stem) and name.stem == code.stem) or (code.level is not None and name.level == code.level)
