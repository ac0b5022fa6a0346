import pytest

import geogenius
from tests.support.files import build_feature, build_geojson
from tests.support.release_builder import ReleaseBuilder


@pytest.fixture(scope="module")
def shared_builder(server, request, tmp_path_factory):
    """A builder with a module-scoped catalog, for tests that do not modify it."""
    schema = request.path.stem
    with (
        geogenius.connect(server.get_url(), migrate=True, schema=schema) as catalog,
        pytest.MonkeyPatch.context() as patch,
    ):
        directory = tmp_path_factory.mktemp(schema)
        patch.setenv("GEOGENIUS_CACHE_DIR", str(directory / "cache"))
        patch.setenv("GEOGENIUS_WORK_DIR", str(directory / "work"))
        yield ReleaseBuilder(catalog, directory / "files")


@pytest.fixture(scope="module")
def sample_catalog(shared_builder):
    """A catalog whose collection `land` has two regions, three districts and five towns without boundaries.

    District b is mostly in region w, and overlaps region e.
    """
    builder = shared_builder
    regions = build_geojson(
        build_feature("w", (0, 0, 4, 4), "Westland", iso="WL"), build_feature("e", (4, 0, 8, 4), "Éastland", iso="EL")
    )
    districts = build_geojson(
        build_feature("a", (0, 0, 2, 4), "São Paulo", people=5),
        build_feature("b", (2, 0, 4.5, 4), "100% Pure", people=None),
        build_feature("c", (4.5, 0, 8, 4), "=1+1", people=7),
    )
    towns = (
        "code,name,alias,post,district,lon,lat\n"
        "1,Springfield,,1000,a,1,1\n"
        "2,Springfield,,2000,c,6,1\n"
        "3,Springfield Heights,Upper_Town,1000,a,1,3\n"
        "4,Paulo Sao,Straße,,b,3,3\n"
        "5,Nowhere,,,,,\n"
    )
    builder.import_release(
        builder.build_source(regions, area_type="region", code_properties=[{"type": "iso", "property": "iso"}])
        | {"license": "CC-BY-4.0", "attribution": "© The Survey"},
        builder.build_source(districts, area_type="district", attribute_properties=["people"]),
        builder.build_source(
            towns,
            "csv",
            lon_column="lon",
            lat_column="lat",
            alias_columns=["alias"],
            code_columns=[{"type": "post", "column": "post"}],
            parents=[{"area_type": "district", "code_column": "district"}],
        ),
        collection="land",
    )
    return builder.catalog


@pytest.fixture
def sample_environment(sample_catalog, monkeypatch):
    """Set the environment variables that make commands use `sample_catalog`."""
    for name, value in sample_catalog.db.get_environment().items():
        monkeypatch.setenv(name, value)
