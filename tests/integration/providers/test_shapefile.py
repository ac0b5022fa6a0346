import struct

import pytest
from shapely import box

from tests.support.files import build_shapefile_parts, build_zip
from tests.support.layers import read_content

SQUARES = [box(0, 0, 1, 1), box(1, 0, 2, 1)]
EXPECTED_NAMES = {"01": "Área 1", "02": "Área 2"}


def build_encoded_shapefile(name, encoding, *, cpg=None, language_driver=0):
    parts = build_shapefile_parts(SQUARES[:1], {"code": ["01"], "name": ["#" * 40]})
    dbf = bytearray(parts["zones.dbf"].replace(b"#" * 40, name.encode(encoding).ljust(40)))
    dbf[29] = language_driver
    del parts["zones.cpg"]
    return build_zip(parts | {"zones.dbf": bytes(dbf)} | ({"zones.cpg": cpg} if cpg else {}))


def test_subdirectories_unrelated_entries_and_upper_case_names_are_accepted(builder):
    parts = {f"Export 1/data/{name.upper()}": content for name, content in build_shapefile_parts(SQUARES).items()}
    unrelated_entries = {
        "__MACOSX/Export 1/data/._ZONES.SHP": b"\0\5",
        "Export 1/data/ZONES.shp.xml": "<x/>",
        "Export 1/": "",
    }
    builder.import_release(builder.build_source(build_zip(unrelated_entries | parts), "shapefile"))
    assert builder.get_names() == EXPECTED_NAMES


def test_one_of_several_shapefiles_is_chosen_by_layer_or_members(builder):
    content = build_zip({**build_shapefile_parts(SQUARES), **build_shapefile_parts(SQUARES[:1], stem="Regions")})
    assert "Set the option layer to one of: Regions, zones" in builder.assert_import_fails(
        builder.build_source(content, "shapefile")
    )
    for options in (
        {"layer": "regions"},
        {"layer": "Regions.shp"},
        {"artifact": {"members": ["Regions.shp", "zones.dbf"]}},
    ):
        builder.import_release(builder.build_source(content, "shapefile", **options))
        assert list(builder.get_names()) == ["01"]
    assert "members lists missing.shp" in builder.assert_import_fails(
        builder.build_source(content, "shapefile", artifact={"members": ["missing.shp"]})
    )


@pytest.mark.parametrize(
    ("name", "encoding", "declaration", "options"),
    [
        ("Doña Ana", "utf-8", {}, {}),
        ("Doña Ana", "latin-1", {}, {"encoding": "latin-1"}),
        ("Doña Ana", "latin-1", {"cpg": "88591"}, {}),
        ("Doña Ana", "latin-1", {"cpg": "UTF-8"}, {"encoding": "latin_1"}),
        ("Œuilly", "cp1252", {"language_driver": 0x57}, {}),
        ("Москва", "cp1251", {"cpg": "ANSI 1251\r\n"}, {}),
        ("Москва", "cp866", {"language_driver": 0x65}, {}),
        ("東京都", "cp932", {"cpg": "SJIS"}, {}),
        ("髙森町", "cp932", {"cpg": "Shift_JIS"}, {}),
        ("髙森町", "cp932", {"cpg": "Windows-31J"}, {}),
        ("盩厔县", "gbk", {"cpg": "GB2312"}, {}),
        ("恒春鎮", "cp950", {"cpg": "Big5"}, {}),
        ("똠방동", "cp949", {"cpg": "EUC-KR"}, {}),
        ("Œuilly", "cp1252", {"cpg": "ISO-8859-1"}, {}),
        ("Œuilly", "iso8859-15", {"cpg": "885915"}, {}),
        ("Plzeň", "iso8859-2", {"cpg": "28592"}, {}),
        ("Łódź", "utf-8", {"cpg": "65001", "language_driver": 0x57}, {}),
    ],
)
def test_names_are_decoded_with_declared_encoding(builder, name, encoding, declaration, options):
    builder.import_release(
        builder.build_source(build_encoded_shapefile(name, encoding, **declaration), "shapefile", **options)
    )
    assert builder.get_names() == {"01": name}


@pytest.mark.parametrize(
    ("encoding", "declaration", "options", "expected"),
    [
        ("latin-1", {}, {}, "name of feature 1"),
        ("latin-1", {"cpg": "UTF-8"}, {}, "is not utf-8 text"),
        ("utf-8", {"cpg": "UTF-8"}, {"encoding": "latin-1"}, "the file's text is UTF-8"),
        ("utf-8", {"language_driver": 0x57}, {}, "the file's text is UTF-8"),
        ("utf-8", {"cpg": "System"}, {}, "unknown encoding 'System'"),
    ],
)
def test_missing_or_incorrect_encoding_is_rejected(builder, encoding, declaration, options, expected):
    error = builder.assert_import_fails(
        builder.build_source(build_encoded_shapefile("Doña Ana", encoding, **declaration), "shapefile", **options)
    )
    assert expected in error
    assert "option encoding" in error


def test_unselected_field_is_not_decoded(builder):
    builder.import_release(
        builder.build_source(build_encoded_shapefile("Doña Ana", "latin-1"), "shapefile", name_property=None)
    )
    assert builder.get_names() == {"01": None}


def test_wide_field_keeps_excess_digits_and_reads_asterisks_as_null(builder):
    parts = build_shapefile_parts(SQUARES, {"code": [6.0, 7.0], "size": [1.5, 2.5]})
    # The field is declared as 24 digits with 15 decimals, which leaves 8 before the point.
    dbf = parts["zones.dbf"].replace(b"1.500000000000000".rjust(24), b"1478839695958.25".rjust(24))
    dbf = dbf.replace(b"2.500000000000000".rjust(24), b"*" * 24)
    builder.import_release(
        builder.build_source(build_zip(parts | {"zones.dbf": dbf}), "shapefile", attribute_properties=["size"])
    )
    assert builder.get_attributes() == {"6": {"size": 1478839695958.25}, "7": {"size": None}}


def test_deleted_records_are_skipped_and_null_shapes_have_no_boundary(builder):
    parts = build_shapefile_parts([*SQUARES, None])
    dbf = bytearray(parts["zones.dbf"])
    dbf[struct.unpack_from("<H", dbf, 8)[0]] = ord("*")
    builder.import_release(builder.build_source(build_zip(parts | {"zones.dbf": bytes(dbf)}), "shapefile"))
    assert (sorted(builder.get_names()), list(builder.get_boundaries())) == (["02", "03"], ["02"])


@pytest.mark.parametrize(
    ("file_name", "corrupt_content", "expected"),
    [
        ("zones.shp", lambda content: content[:-40], ".shp file is truncated"),
        ("zones.shx", lambda content: content[:-8], ".shx file is truncated"),
        ("zones.dbf", lambda content: content[:-40], ".dbf file is truncated"),
        ("zones.dbf", lambda content: content[:4] + b"\1" + content[5:], "2 shapes and 1 records"),
        ("zones.shp", lambda content: content[:148] + b"\xff\xff\xff\x00" + content[152:], "damaged"),
        ("zones.shx", None, "lacks its .shx"),
        ("zones.dbf", None, "lacks its .dbf"),
    ],
)
def test_damaged_shapefile_is_rejected(builder, file_name, corrupt_content, expected):
    parts = build_shapefile_parts(SQUARES)
    content = parts.pop(file_name)
    assert expected in builder.assert_import_fails(
        builder.build_source(
            build_zip(parts | ({file_name: corrupt_content(content)} if corrupt_content else {})), "shapefile"
        )
    )


def build_shapefile(fields, records, **sidecar_files):
    """`fields` has a name, type and width for each field, and `records` has the bytes of each cell."""
    parts = build_shapefile_parts([box(index, 0, index + 1, 1) for index in range(len(records))])
    widths = [width for _, _, width in fields]
    dbf = struct.pack("<B3xIHH20x", 3, len(records), 33 + 32 * len(fields), 1 + sum(widths))
    dbf += b"".join(
        struct.pack("<11sc4xB15x", name.encode(), field_type.encode(), width) for name, field_type, width in fields
    )
    dbf += b"\r" + b"".join(b" " + b"".join(map(bytes.ljust, record, widths)) for record in records)
    del parts["zones.cpg"]
    return build_zip(parts | {"zones.dbf": dbf} | {f"zones.{suffix}": text for suffix, text in sidecar_files.items()})


def test_cst_file_declares_the_encoding(builder):
    content = build_shapefile([("code", "C", 2), ("name", "C", 9)], [(b"01", b"Fr\xeane")], cst="ISO-8859-1")
    builder.import_release(builder.build_source(content, "shapefile"))
    assert builder.get_names() == {"01": "Frêne"}


@pytest.mark.parametrize(
    ("name", "encoding", "sidecar_files", "expected"),
    [
        ("Берёзово", "utf-8", {"cpg": "UTF-8"}, "Бер"),
        ("Берёзово", "utf-8", {}, "Бер"),
        ("Andrebé", "utf-8", {"cpg": "UTF-8"}, "Andreb"),
        ("青葉区役所", "cp932", {"cpg": "932"}, "青葉区"),
    ],
)
def test_character_split_by_the_field_width_is_dropped(builder, name, encoding, sidecar_files, expected):
    records = [(b"01", name.encode(encoding)[:7])]
    builder.import_release(
        builder.build_source(build_shapefile([("code", "C", 2), ("name", "C", 7)], records, **sidecar_files), "gdal")
    )
    assert builder.get_names() == {"01": expected}


@pytest.mark.parametrize(
    ("name_bytes", "options", "expected"),
    [
        ("Orléans".encode("latin-1")[:4], {}, "name of feature 1"),
        ("東京".encode()[:4], {"encoding": "cp1252"}, "the file's text is UTF-8"),
    ],
)
def test_incorrect_encoding_is_detected_in_full_width_value(builder, name_bytes, options, expected):
    content = build_shapefile([("code", "C", 2), ("name", "C", 4)], [(b"01", name_bytes)])
    assert expected in builder.assert_import_fails(builder.build_source(content, "shapefile", **options))


def test_wide_numeric_fields_keep_their_digits(builder):
    records = [(b"62223675069471129701", b"622236750694711297.000"), (b"62223675069471129702", b"1234567890123456.789")]
    content = build_shapefile([("code", "N", 20), ("size", "N", 24)], records)
    builder.import_release(builder.build_source(content, "shapefile", attribute_properties=["size"]))
    assert dict(builder.query_view("code, attributes ->> 'size'", "areas")) == {
        "62223675069471129701": "622236750694711297",
        "62223675069471129702": "1234567890123456.789",
    }


@pytest.mark.parametrize(
    ("options", "other_value"),
    [({"code_property": "size"}, b"12"), ({"attribute_properties": ["size"]}, b"9999")],
)
def test_overflowed_field_is_rejected_if_it_is_read(builder, tmp_path, options, other_value):
    content = build_shapefile([("code", "C", 2), ("size", "N", 4)], [(b"01", b"****"), (b"02", other_value)])
    error = builder.assert_import_fails(builder.build_source(content, "shapefile", **options), batch_size=1)
    assert "feature 1: the numeric field 'size' holds '****'" in error
    assert read_content(content, tmp_path)["size"].to_list() == [None, other_value.decode()]
    builder.import_release(builder.build_source(content, "shapefile"))
    assert sorted(builder.get_names()) == ["01", "02"]
    builder.import_release(
        builder.build_source(content, "shapefile", attribute_properties=["size"], null_values=["****"])
    )
    assert builder.get_attributes() == {"01": {"size": None}, "02": {"size": int(other_value)}}


def test_text_in_a_numeric_field_is_rejected(builder):
    content = build_shapefile([("code", "N", 5)], [(b"1001",), (b"2A004",)])
    assert "feature 2: the numeric field 'code' holds '2A004'" in builder.assert_import_fails(
        builder.build_source(content, "shapefile")
    )


def test_overflowed_code_is_rejected_if_other_codes_nearly_fill_the_field(builder):
    content = build_shapefile([("code", "N", 9)], [(b"12345678",), (b"*" * 9,)])
    assert "feature 2: the numeric field 'code'" in builder.assert_import_fails(
        builder.build_source(content, "shapefile")
    )


def test_invalid_date_is_not_replaced(builder):
    stored_values = [b"20200229", b"20200230", b"99999999", b"31122020", b"00000000", b""]
    records = [(b"%d" % index, value) for index, value in enumerate(stored_values)]
    content = build_shapefile([("code", "C", 1), ("since", "D", 8)], records)
    builder.import_release(builder.build_source(content, "shapefile", attribute_properties=["since"]))
    dates = [attributes["since"] for _, attributes in sorted(builder.get_attributes().items())]
    assert dates == ["2020-02-29", "20200230", "99999999", "31122020", None, None]
