"""Text decoding. The manifest's encoding takes precedence over the file's declaration. The default is strict UTF-8."""

import codecs
import re
from pathlib import Path

from geogenius.errors import DataError

_ENCODINGS_BY_BOM = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CHUNK_BYTES = 2**20
# Files that declare one of these encodings are written on Windows, whose code page has additional characters.
_WINDOWS_SUPERSETS = {
    "big5": "cp950",
    "euc_kr": "cp949",
    "gb2312": "gbk",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "shift_jis": "cp932",
    "tis-620": "cp874",
}
# Windows code pages that Python does not know by number.
_CODE_PAGE_NAMES = {"20936": "gb2312", "54936": "gb18030", "20866": "koi8-r", "51932": "euc_jp", "51949": "euc_kr"}


class EncodingError(DataError):
    """A decoding error that setting the option `encoding` resolves."""


def build_decode_error(location: str, encoding: str) -> EncodingError:
    return EncodingError(
        f"{location} is not {encoding.removesuffix('-sig')} text. Set the option encoding to the one that the file "
        "was saved in, such as cp1252 or latin-1, or save it as UTF-8."
    )


def build_encoding_mismatch_error(encoding: str) -> EncodingError:
    # Any bytes decode as Latin-1, so an outdated encoding option would corrupt names without an error.
    return EncodingError(
        f"the file's text is UTF-8, and reading it as {encoding} would corrupt it. Set the option encoding to utf-8."
    )


def resolve_declared_encoding(declared_encoding: str, location: str) -> str:
    """Return the Python codec for the encoding name that a file gives at `location`, such as "the .cpg file"."""
    name = re.sub(
        r"^(ansi|oem|cp|ms|(x-)?windows)[ _-]*(?=\d+$)", "", declared_encoding.lower().replace("windows-31j", "932")
    )
    name = re.sub(r"^(?:(?:iso ?)?8859[_-]?|2859)(\d+)$", r"iso8859-\1", name).replace("28605", "iso8859-15")
    name = _CODE_PAGE_NAMES.get(name, f"cp{name}" if name.isdigit() else name)
    try:
        codec = codecs.lookup(name).name
        "a".encode(codec)  # Raises LookupError for a codec that is not a text encoding, such as base64.
    except (LookupError, ValueError):
        raise EncodingError(
            f"{location} names the unknown encoding {declared_encoding!r}. Set the option encoding."
        ) from None
    return _WINDOWS_SUPERSETS.get(codec, codec)


def read_xml_encoding(path: Path) -> str | None:
    """Return the encoding in the XML declaration. A byte order mark takes precedence, and gives None."""
    with path.open("rb") as file:
        declaration = re.match(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""", file.read(200))
    encoding = declaration and resolve_declared_encoding(declaration[1].decode(), "the XML declaration")
    # A declaration that is readable as ASCII is not in UTF-16, even if it declares UTF-16.
    return None if not encoding or encoding.startswith("utf") else encoding


def convert_to_utf8(path: Path, encoding: str | None, work_dir: Path) -> Path:
    """Return a path to the content as valid UTF-8 without a byte order mark: `path`, or a copy in `work_dir`."""
    with path.open("rb") as file:
        head = file.read(4)
    bom_encoding = next((name for bom, name in _ENCODINGS_BY_BOM.items() if head.startswith(bom)), None)
    if bom_encoding and encoding and not encoding.startswith(bom_encoding.removesuffix("-sig")):
        raise DataError(
            f"the file begins with a {bom_encoding.removesuffix('-sig')} byte order mark. Remove the option encoding."
        )
    encoding = bom_encoding or encoding or "utf-8"
    if encoding == "utf-8":
        _transcode_file(path, encoding, None)
        return path
    if not encoding.startswith("utf") and _is_non_ascii_utf8(path):
        raise build_encoding_mismatch_error(encoding)
    _transcode_file(path, encoding, output_path := work_dir / "utf-8")
    return output_path


def _is_non_ascii_utf8(path: Path) -> bool:
    try:
        return not _transcode_file(path, "utf-8", None)
    except DataError:
        return False


def _transcode_file(path: Path, encoding: str, output_path: Path | None) -> bool:
    """Decode the file, write it as UTF-8 to `output_path` if that is set, and return whether it is all ASCII."""
    decoder = codecs.getincrementaldecoder(encoding)()
    is_ascii = True
    with path.open("rb") as source, open(output_path or "/dev/null", "wb") as output:  # noqa: PTH123
        try:
            while chunk := source.read(_CHUNK_BYTES):
                text = decoder.decode(chunk)
                is_ascii &= text.isascii()
                if output_path:
                    output.write(text.encode())
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            offset = source.tell() - len(error.object) + error.start
            raise build_decode_error(f"line {find_line_number(path, offset)}", encoding) from None
    return is_ascii


def find_line_number(path: Path, offset: int) -> int:
    """Return the 1-based number of the line that contains the byte at `offset`."""
    line_number = 1
    with path.open("rb") as file:
        while chunk := file.read(max(0, min(_CHUNK_BYTES, offset - file.tell()))):
            line_number += chunk.count(b"\n")
    return line_number
