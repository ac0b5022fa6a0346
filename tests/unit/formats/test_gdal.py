import logging
from concurrent.futures import ThreadPoolExecutor

from geogenius.formats.fields import FieldSelection
from tests.support.geopackage import build_geopackage
from tests.support.layers import open_content, read_content


def test_other_warnings_are_logged_once_for_each_reader_on_any_thread(tmp_path, caplog, capfd):
    # GDAL reports the first while it opens the file, and the second while it reads the layer.
    content = build_geopackage(tmp_path, "PRAGMA application_id = 5; ALTER TABLE a ADD extra UNUSUAL")

    def count_rows(_):
        return read_content(content, tmp_path, FieldSelection(["code"], attributes=[])).height

    with ThreadPoolExecutor(3) as executor:
        assert list(executor.map(count_rows, range(3))) == [5, 5, 5]
    for expected in "bad application_id", "Field format 'UNUSUAL' not supported":
        records = [record for record in caplog.records if expected in record.getMessage()]
        assert [record.levelno for record in records] == [logging.WARNING] * 3
    assert capfd.readouterr().err == ""


def test_malformed_geopackage_crs_is_reported_as_its_text(tmp_path):
    script = """
        INSERT INTO gpkg_spatial_ref_sys (srs_name, srs_id, organization, organization_coordsys_id, definition)
        VALUES ('custom', 9, 'NONE', 9, 'PROJCS[broken');
        UPDATE gpkg_geometry_columns SET srs_id = 9;
    """
    assert open_content(build_geopackage(tmp_path, script), tmp_path).crs == "PROJCS[broken"
