"""Extraction of the code blocks in the docs, for tests to run."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


class CodeBlock(NamedTuple):
    language: str
    text: str
    file: str | None
    """The file name that ends the preceding sentence, as in: This is `zones.csv`:"""


def read_page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def parse_code_blocks(text):
    matches = re.findall(r"(?:`([\w/.-]+\.\w+)`:\n\n)?^```(\w+)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return [CodeBlock(language, content, file or None) for file, language, content in matches]


def read_code_blocks(name, language):
    return [block.text for block in parse_code_blocks(read_page(name)) if block.language == language]
