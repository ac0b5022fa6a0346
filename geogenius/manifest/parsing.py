"""Parsing of JSON and YAML files, with size limits and detection of duplicate keys."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from geogenius.errors import ManifestError

MAX_FILE_BYTES = 8 * 2**20
MAX_DEPTH = 32
MAX_VALUE_COUNT = 100_000
MAX_DEPTH_MESSAGE = f"the document nests more than {MAX_DEPTH} levels deep; check that it is a manifest"
MAX_VALUES_MESSAGE = f"the document contains more than {MAX_VALUE_COUNT:,} values; move long lists into a source file"


class ParsedMapping(dict[Any, Any]):
    """A parsed object. Both parsers silently keep the last of two equal keys, so `duplicate_keys` records them."""

    def __init__(self, pairs: Iterable[tuple[Any, Any]] = ()) -> None:
        pairs = list(pairs)
        super().__init__(pairs)
        self.duplicate_keys = _find_duplicate_keys(key for key, _ in pairs) if len(self) < len(pairs) else []


def _find_duplicate_keys(keys: Iterable[Any]) -> list[Any]:
    return [key for key, count in Counter(keys).items() if count > 1]


class _Loader(yaml.CSafeLoader):
    def construct_parsed_mapping(self, node: yaml.MappingNode) -> Iterator[ParsedMapping]:
        mapping = ParsedMapping()
        # Duplicates are found before `<<` is expanded, because overriding a merged key is valid.
        mapping.duplicate_keys = _find_duplicate_keys(
            key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)
        )
        yield mapping
        mapping.update(self.construct_mapping(node))

    def construct_text(self, node: yaml.ScalarNode) -> str:
        return str(node.value)

    def construct_decimal_integer(self, node: yaml.ScalarNode) -> int | float:
        # YAML parses 010 as octal. Return NaN for anything but a plain decimal integer, so that validation rejects it.
        is_decimal = re.fullmatch(r"0|-?[1-9][0-9]{0,17}", node.value)
        return int(node.value) if is_decimal else float("nan")


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_parsed_mapping)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal_integer)
# Kubernetes parses dates as strings, and a file must have the same meaning outside a cluster.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_text)


def parse_file(path: Path) -> list[Any]:
    """Return the documents at `path`: one JSON document if its suffix is .json, and otherwise its YAML documents."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"the file is over {MAX_FILE_BYTES // 2**20} MiB; check that it is a manifest, not data")
        if path.suffix.lower() == ".json":
            return [json.loads(content, object_pairs_hook=ParsedMapping)]
        _check_yaml_size(content)
        return [document for document in yaml.load_all(content, _Loader) if document is not None]
    except OSError as error:
        problem = f"cannot read the file: {error.strerror}"
    except RecursionError:
        problem = MAX_DEPTH_MESSAGE
    except (UnicodeDecodeError, yaml.reader.ReaderError):
        problem = "the file is not UTF-8 text; save it as UTF-8"
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: invalid JSON: {error.msg}"
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        location = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        hint = " (indent with spaces, not tabs, and quote text that starts with a symbol)"
        problem = f"{location}invalid YAML: {error.problem}{hint if 'start any token' in str(error.problem) else ''}"
    except ValueError as error:
        problem = str(error)
    raise ManifestError(str(path), problem)


def _check_yaml_size(content: bytes) -> None:
    """Enforce MAX_DEPTH and MAX_VALUE_COUNT on parser events, before the loader recurses or expands an alias."""
    value_count = 0
    anchor_sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, value_count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start_count = open_collections.pop()
            anchor_sizes[anchor] = value_count - start_count + 1
        value_count += anchor_sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_collections) > MAX_DEPTH:
            raise ValueError(MAX_DEPTH_MESSAGE)
        if value_count > MAX_VALUE_COUNT:
            raise ValueError(MAX_VALUES_MESSAGE)
