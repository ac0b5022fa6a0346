"""The built package works outside the checkout."""

import os
import subprocess
import sys
import zipfile

from tests.support.docs import ROOT
from tests.support.processes import run_cli, run_uv


def test_wheel_built_from_sdist_migrates_imports_and_queries(create_database, tmp_path, monkeypatch):
    run_uv("build", "--out-dir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("GEOGENIUS_DATABASE_URL", create_database("template0"))
    print_paths_script = (
        "import geogenius, geogenius_operator; print(geogenius.__file__, geogenius_operator.__file__, sep='\\n')"
    )
    for module_path in subprocess.check_output([sys.executable, "-c", print_paths_script], text=True).splitlines():
        assert module_path.startswith(os.environ["PYTHONPATH"])

    run_cli("migrate")
    run_cli("import", ROOT / "manifests/release-demo-r1.yaml", "--publish")
    assert "Old Town" in run_cli("query", "point", -9.14, 38.72).stdout
    run_cli("report", "--collection", "demo")
    assert "Leaflet" in (tmp_path / "report.html").read_text()
    assert "is a placeholder" in run_cli("import", "-c", "us_simplemaps", "-r", "2026-01", expected_exit_code=1).stderr
