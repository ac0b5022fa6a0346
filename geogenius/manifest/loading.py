"""Loading a release from a file: a bare manifest, or a GeoRelease with the ConfigMaps that contain its data."""

import base64
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from geogenius.errors import ManifestError
from geogenius.manifest import Manifest
from geogenius.manifest.fields import SafeName
from geogenius.manifest.parsing import parse_file
from geogenius.manifest.validation import validate_manifest

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class ReleaseFile:
    """A validated manifest, and the path of the file that it was loaded from."""

    manifest: Manifest
    path: Path
    inline: dict[str, bytes] = field(default_factory=dict)
    """Files from the ConfigMaps that the GeoRelease names, by logical name."""


def load_releases(path: str | Path) -> list[ReleaseFile]:
    """Return every release in the JSON or YAML file at `path`. Raise `ManifestError` if any is invalid."""
    path = Path(path)
    documents = list(_flatten_lists(parse_file(path)))
    releases = []
    for document in documents:
        if not isinstance(document, dict) or "apiVersion" not in document:
            releases.append(ReleaseFile(validate_manifest(document, str(path)), path))
        elif document.get("kind") == "GeoRelease":
            origin = f"{path}: GeoRelease {_get_nested_value(document, 'metadata', 'name')}: spec.manifest"
            manifest = validate_manifest(_get_nested_value(document, "spec", "manifest"), origin)
            releases.append(ReleaseFile(manifest, path, _read_inline_files(document, documents, path, manifest)))
    if not releases:
        raise ManifestError(str(path), "the file contains no manifest and no GeoRelease")
    return releases


def load_release(path: str | Path, collection: str | None = None, release: str | None = None) -> ReleaseFile:
    """Return the release at `path` that matches `collection` and `release`, each of which is optional.

    Raise `ManifestError` unless exactly one release matches.
    """
    releases = load_releases(path)
    matches = [
        entry
        for entry in releases
        if collection in (None, entry.manifest.collection) and release in (None, entry.manifest.release)
    ]
    if len(matches) != 1:
        available_keys = ", ".join(f"{entry.manifest.collection}/{entry.manifest.release}" for entry in releases)
        raise ManifestError(
            str(path), f"the file describes {available_keys}; choose exactly one, by collection and release"
        )
    return matches[0]


def find_release(collection: str, release: str, search_path: Sequence[str | Path] = ()) -> ReleaseFile:
    """Load COLLECTION/RELEASE.json, .yaml or .yml from the first directory that has one.

    The directories are `search_path`, then $GEOGENIUS_MANIFEST_PATH, then the templates that ship with GeoGenius.
    """
    origin = f"{collection}/{release}"
    try:
        TypeAdapter(list[SafeName]).validate_python([collection, release])
    except ValidationError:
        raise ManifestError(
            origin, "collection and release must consist of lower-case letters, digits, '_', '.' and '-'"
        ) from None
    configured_directories = filter(None, os.environ.get("GEOGENIUS_MANIFEST_PATH", "").split(os.pathsep))
    stems = [
        Path(directory, collection, release)
        for directory in (*search_path, *configured_directories, TEMPLATE_DIRECTORY)
    ]
    for stem in stems:
        for suffix in (".json", ".yaml", ".yml"):
            if (candidate := Path(f"{stem}{suffix}")).is_file():
                return load_release(candidate, collection, release)
    searched_paths = ", ".join(f"{stem}.json" for stem in stems)
    raise ManifestError(
        origin,
        f"no manifest at {searched_paths} (or .yaml or .yml). Add its directory to GEOGENIUS_MANIFEST_PATH.",
    )


def _flatten_lists(documents: list[Any]) -> Iterator[Any]:
    """Yield each document, replacing a List, as `kubectl get -o yaml` prints, with its items."""
    for document in documents:
        items = _get_nested_value(document, "items")
        yield from items if _get_nested_value(document, "kind") == "List" and isinstance(items, list) else [document]


def _get_nested_value(value: Any, *keys: str) -> Any:
    """Return the value at the path `keys`, or None if it does not exist."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _read_inline_files(
    resource: dict[str, Any], documents: list[Any], path: Path, manifest: Manifest
) -> dict[str, bytes]:
    """Return the files of the ConfigMaps in `documents` that `resource` names, by logical name."""
    pinned_digests = {
        (artifact.logical_name, artifact.sha256) for source in manifest.sources for artifact in source.artifacts
    }
    files: dict[str, bytes] = {}
    origins = _get_nested_value(resource, "spec", "artifactsFrom")
    names = (_get_nested_value(origin, "configMap") for origin in (origins if isinstance(origins, list) else ()))
    for name in filter(None, names):
        for document in documents:
            is_config_map = _get_nested_value(document, "kind") == "ConfigMap"
            if not is_config_map or _get_nested_value(document, "metadata", "name") != name:
                continue
            try:
                text_files = {key: value.encode() for key, value in (document.get("data") or {}).items()}
                binary_files = {
                    key: base64.b64decode(value) for key, value in (document.get("binaryData") or {}).items()
                }
            except (AttributeError, TypeError, ValueError):
                problem = f"ConfigMap {name}: data must map names to text, and binaryData to base64"
                raise ManifestError(str(path), problem) from None
            for logical_name, content in (text_files | binary_files).items():
                # As in an import Job, a file with the pinned digest takes precedence over others of the same name.
                if logical_name not in files or (logical_name, hashlib.sha256(content).hexdigest()) in pinned_digests:
                    files[logical_name] = content
    return files
