"""Control characters from files, manifests and the catalog are printed as visible escapes."""

import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from tests.support.control_characters import CONTROL_CHARACTERS, ESCAPED_TEXT, UNESCAPED_TEXT, invoke_and_assert_escaped
from tests.support.files import build_feature, build_geojson, build_zip
from tests.support.processes import COMMAND, invoke_cli


def run_on_terminal(*arguments):
    controller, terminal = pty.openpty()
    output = b""
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        # Linux reports the end of a terminal's output as EIO.
        with suppress(OSError):
            while chunk := os.read(controller, 4096):
                output += chunk
    os.close(controller)
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    ("content", "provider"),
    [
        (build_geojson(build_feature("a", **{UNESCAPED_TEXT: 1})), "geojson"),
        (build_zip({f"{UNESCAPED_TEXT}.doc": ""}), "shapefile"),
    ],
    ids=["field name", "archive member"],
)
def test_import_error_is_escaped_when_raised_and_when_stored(builder, content, provider):
    path = builder.write_manifest(
        builder.build_manifest(builder.build_source(content, provider, code_property="absent"), collection="demo")
    )
    assert r"A\u001b[2J" in invoke_and_assert_escaped(
        "import", path, "--artifacts", builder.directory, expected_exit_code=1
    )
    assert r"A\u001b[2J" in invoke_and_assert_escaped("status", "-c", "demo", "-r", "r1")
    stored_error = builder.catalog.latest_run("demo", "r1").error
    assert json.loads(invoke_and_assert_escaped("status", "-c", "demo", "-r", "r1", "--json"))["error"] == stored_error


def test_names_are_escaped_in_tables_and_unchanged_in_json(builder):
    builder.import_release(
        builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1), UNESCAPED_TEXT))), collection="demo"
    )
    assert ESCAPED_TEXT in invoke_and_assert_escaped("query", "point", 0.5, 0.5)
    assert json.loads(invoke_and_assert_escaped("query", "point", 0.5, 0.5, "--json"))[0]["name"] == UNESCAPED_TEXT
    renamed_source = builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1), "two\nlines")))
    builder.import_release(renamed_source, collection="demo", release="r2", publish=False)
    assert r"two\nlines" in invoke_and_assert_escaped("diff", "-c", "demo")
    assert r"\u202e" in invoke_and_assert_escaped("diff", "-c", "demo", "--markdown")


def test_csv_output_is_escaped_only_on_a_terminal(builder, tmp_path):
    name = "A\x1b[2J\u202eZ"
    builder.import_release(
        builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1), name))), collection="demo"
    )
    (path := tmp_path / "points.csv").write_text("lon,lat\n0.5,0.5\n")
    assert name in invoke_cli("query", "points", path, "-c", "demo")
    output = run_on_terminal("query", "points", path, "-c", "demo")
    assert r"A\u001b[2J\u202eZ" in output
    assert not set(output) & set(CONTROL_CHARACTERS)


def test_progress_bars_keep_their_control_sequences(builder):
    path = builder.write_manifest(
        builder.build_manifest(builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1)))))
    )
    output = run_on_terminal("import", path, "--artifacts", builder.directory)
    assert "is complete" in output and "\x1b[" in output
    assert r"\u001b" not in output
