"""The examples in the docs, run in page order. `...` in their expected output matches any text."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from geogenius.catalog.local_server import find_binaries
from tests.support.docs import ROOT, parse_code_blocks
from tests.support.processes import run_uv

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES_WITH_EXAMPLES = [path for path in PAGES if re.search("^```(console|pycon|sql)$", path.read_text(), re.MULTILINE)]
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture
def example_directory(catalog, server, server_directory, tmp_path, monkeypatch):
    """A directory with the example manifests, and a catalog with the demo's r1 published and its r2 imported."""
    shutil.copytree(ROOT / "manifests", tmp_path / "manifests")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(find_binaries()), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("GEOGENIUS_LOCAL_DIR", str(server_directory))
    monkeypatch.setenv("RESTORED_URL", server.get_url("restored"))
    catalog.import_release("manifests/release-demo-r1.yaml", publish=True)
    catalog.import_release("manifests/release-demo-r2.yaml")


def assert_command_output(command, expected):
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    assert doctest.OutputChecker().check_output(expected, process.stdout, DOCTEST_FLAGS), process.stdout


def install_package(package, monkeypatch):
    """Install `package` into a separate directory, which only this test's subprocesses import from."""
    run_uv("pip", "install", "--target", "site", package)
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))


@pytest.mark.parametrize("path", PAGES_WITH_EXAMPLES, ids=lambda path: path.stem)
def test_page_examples_produce_documented_output(path, example_directory, url, monkeypatch):
    blocks = parse_code_blocks(path.read_text())
    for index, (language, text, file_name) in enumerate(blocks):
        if file_name:
            (file := Path(file_name)).parent.mkdir(exist_ok=True)
            file.write_text(text)
            if file.name == "pyproject.toml":
                install_package(file.parent.absolute(), monkeypatch)
        elif language == "console":
            lines = text.splitlines(keepends=True)
            script = "".join(line[2:] for line in lines if line.startswith("$ "))
            assert_command_output(["bash", "-ec", script], "".join(line for line in lines if not line.startswith("$ ")))
        elif language == "sql":
            assert_command_output(["psql", "-X", "--pset=footer=off", url, "-c", text], blocks[index + 1].text)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(text, {}, path.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=DOCTEST_FLAGS).run(example).failed


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_relative_links_resolve(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked_path = path.parent / target if target else path
        assert linked_path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", linked_path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor


def test_readme_links_to_every_page():
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in PAGES[0].read_text()] == []
