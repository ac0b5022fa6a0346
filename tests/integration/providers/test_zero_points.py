import pytest

from tests.support.files import build_feature, build_geojson
from tests.support.processes import invoke_cli

POINT_OPTIONS = {"lon_column": "lon", "lat_column": "lat"}


@pytest.mark.parametrize("options", [{}, {"crs": "EPSG:27700"}])
def test_csv_zero_zero_point_is_null_and_counted(builder, options):
    content = "code,lon,lat\na,0,0\nb,-0.0,0.000\nc,0,51.5\nd,9,0\ne,,\n"
    run = builder.import_release(builder.build_source(content, "csv", **POINT_OPTIONS, **options), batch_size=1)
    assert {code for code, point in builder.get_centroids().items() if point} == {"c", "d"}
    assert run.metrics["zero_points"] == 2


def test_query_points_treats_zero_zero_as_a_point(builder, tmp_path):
    builder.import_release(builder.build_source(build_geojson(build_feature("gulf", (-1, -1, 1, 1)))), collection="c")
    (path := tmp_path / "points.csv").write_text("lon,lat\n0,0\n")
    assert invoke_cli("query", "points", path, "-c", "c", "-t", "zone").splitlines()[1] == "0,0,gulf,Area gulf"
