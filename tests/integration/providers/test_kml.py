from tests.support.kml import build_container, build_kml, build_placemark


def build_schema(**types):
    fields = "".join(f'<SimpleField name="{name}" type="{field_type}"/>' for name, field_type in types.items())
    return f'<Schema name="zones" id="schema1">{fields}</Schema>'


def build_extended_data(**values):
    items = "".join(f'<SimpleData name="{name}">{value}</SimpleData>' for name, value in values.items())
    return f'<ExtendedData><SchemaData schemaUrl="#schema1">{items}</SchemaData></ExtendedData>'


def test_codes_keep_their_text_and_attributes_their_types(builder):
    schema = build_schema(code="int", size="int", share="double", open="bool", unused="string")
    content = build_kml(
        build_container(
            "f",
            build_placemark("a", build_extended_data(code="007", size=12, share="0.25", open=1)),
            build_placemark("b", build_extended_data(code="2A004", size="n/a", share="", open="false")),
            schema,
        )
    )
    builder.import_release(
        builder.build_source(content, "gdal", attribute_properties=["size", "share", "open", "unused"])
    )
    assert builder.get_attributes() == {
        "007": {"size": 12, "share": 0.25, "open": True, "unused": None},
        "2A004": {"size": "n/a", "share": None, "open": False, "unused": None},
    }


def test_data_field_takes_precedence_over_the_name_and_id(builder):
    untyped_data = '<ExtendedData><Data name="ID"><displayName>Key</displayName><value>84</value></Data></ExtendedData>'
    content = build_kml(
        build_placemark("a", build_extended_data(ID=71, NAME="Alder")), build_placemark("b", untyped_data)
    )
    builder.import_release(builder.build_source(content, "gdal", code_property="id", name_property="Name"))
    assert builder.get_names() == {"71": "Alder", "84": None}


def test_schema_field_without_values_does_not_shadow_name(builder):
    description = "<description><![CDATA[<b>x</b> & y]]></description>"
    content = build_kml(build_schema(Name="string"), build_placemark("a", description))
    builder.import_release(
        builder.build_source(content, "gdal", code_property="id", attribute_properties=["description"])
    )
    assert (builder.get_names(), builder.get_attributes()) == ({"id-a": "a"}, {"id-a": {"description": "<b>x</b> & y"}})
