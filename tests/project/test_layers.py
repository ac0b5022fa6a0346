"""Imports follow the order of layers that docs/architecture.md describes."""

import ast
from graphlib import TopologicalSorter

import pytest

from tests.support.docs import ROOT

# A layer may import only the layers after it. Manifest validation imports the providers, which import the models.
LAYERS = {
    "geogenius": "__main__ cli __init__ client review scaffold pipeline export reads catalog adapters artifacts "
    "manifest.loading manifest.json_schema manifest.validation providers formats geometry manifest "
    "plugins suggestions logs threads errors",
    "operator/geogenius_operator": "__main__ evaluation_secret controllers runtime settings api kube __init__",
}


def collect_imports(package_directory):
    """Return the dotted names that each module in `package_directory` imports, including inside functions."""
    root = ROOT / package_directory
    imports_by_module = {}
    for path in root.rglob("*.py"):
        imported_names = imports_by_module[".".join(path.relative_to(root.parent).with_suffix("").parts)] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported_names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported_names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return imports_by_module


def find_layer(dotted_name, layers):
    parts = dotted_name.split(".")[1:]
    return ".".join(parts[:2]) if ".".join(parts[:2]) in layers else parts[0]


@pytest.mark.parametrize("package_directory", LAYERS)
def test_layer_imports_only_lower_layers(package_directory):
    layers = LAYERS[package_directory].split()
    for module, imported_names in collect_imports(package_directory).items():
        package = module.split(".")[0]
        layer = find_layer(module, layers)
        imported_layers = {find_layer(name, layers) for name in imported_names if name.startswith(f"{package}.")}
        assert imported_layers <= set(layers[layers.index(layer) :]), module


@pytest.mark.parametrize("package_directory", LAYERS)
def test_modules_have_no_import_cycles(package_directory):
    modules = collect_imports(package_directory)
    graph = {
        module: {target for name in imported_names for target in (name, name.rpartition(".")[0]) if target in modules}
        for module, imported_names in modules.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(modules)


def test_library_does_not_import_kubernetes():
    packages = {
        name.split(".")[0] for imported_names in collect_imports("geogenius").values() for name in imported_names
    }
    assert "psycopg" in packages
    assert not packages & {"kopf", "kubernetes", "geogenius_operator"}
