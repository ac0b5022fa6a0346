"""The DBF table of a shapefile: header parsing, and lossless conversion of field values."""

import codecs
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from geogenius.errors import DataError
from geogenius.formats.fields import FieldSelection
from geogenius.formats.text import build_decode_error, build_encoding_mismatch_error
from geogenius.formats.values import NUMBER_PATTERN, parse_number

# The language driver byte of a DBF header. 0x57 means the system's Windows code page, and is read as cp1252.
_CODE_PAGES = {
    437: (0x01, 0x09, 0x0B, 0x0D, 0x0F, 0x11, 0x15, 0x18, 0x19, 0x1B),
    737: (0x6A, 0x86),
    850: (0x02, 0x0A, 0x0E, 0x10, 0x12, 0x14, 0x16, 0x1A, 0x1D, 0x25, 0x37),
    852: (0x1F, 0x22, 0x23, 0x40, 0x64, 0x87),
    857: (0x6B, 0x88),
    860: (0x24,),
    861: (0x67,),
    863: (0x1C, 0x6C),
    865: (0x08, 0x17, 0x66),
    866: (0x26, 0x65),
    874: (0x50, 0x7C),
    932: (0x13, 0x7B),
    936: (0x4D, 0x7A),
    949: (0x4E, 0x79),
    950: (0x4F, 0x78),
    1250: (0xC8,),
    1251: (0xC9,),
    1252: (0x03, 0x57, 0x58, 0x59),
    1253: (0xCB,),
    1254: (0xCA,),
    1257: (0xCC,),
}
_DESCRIPTOR_BYTES = 32
_TYPE_OFFSET, _WIDTH_OFFSET = 11, 16
_NUMBER_REGEX = re.compile(NUMBER_PATTERN)
_NON_FINITE_REGEX = re.compile(r"[-+]?(nan|inf|infinity|1\.#[a-z]+[0-9]*(e\+0+)?)|[-+.]", re.IGNORECASE)
# GDAL's default widths are 9 for 32-bit integers, and 18 or more for other numbers.
_DEFAULT_INTEGER_WIDTH, _DEFAULT_WIDE_WIDTH = 9, 18


@dataclass(frozen=True)
class DbfField:
    type_code: str
    width: int

    @property
    def is_numeric(self) -> bool:
        return self.type_code in "NF"

    @property
    def is_date(self) -> bool:
        return self.type_code == "D"


def get_driver_encoding(language_driver: int) -> str | None:
    return next((f"cp{page}" for page, drivers in _CODE_PAGES.items() if language_driver in drivers), None)


def retype_fields_as_text(path: Path) -> list[DbfField]:
    """Declare every numeric and date field as text in the file at `path`, and return the original declarations.

    GDAL then returns the stored characters. Otherwise it rounds wide numbers, reads an overflow as null, and
    replaces an invalid date with a valid one.
    """
    with path.open("r+b") as file:
        (header_size,) = struct.unpack("<8xH", file.read(10))
        file.seek(0)
        header = bytearray(file.read(header_size))
        fields = []
        for offset in range(_DESCRIPTOR_BYTES, header_size - _DESCRIPTOR_BYTES + 1, _DESCRIPTOR_BYTES):
            if header[offset] == ord("\r"):
                break
            fields.append(DbfField(chr(header[offset + _TYPE_OFFSET]), header[offset + _WIDTH_OFFSET]))
            if fields[-1].is_numeric or fields[-1].is_date:
                header[offset + _TYPE_OFFSET], header[offset + _WIDTH_OFFSET + 1] = ord("C"), 0
        file.seek(0)
        file.write(header)
    return fields


def format_dates(texts: pl.Series) -> pl.Series:
    """Convert YYYYMMDD to YYYY-MM-DD. Zeros are null, and any other text that is not a date stays as it is."""
    text = pl.col("text")
    date = pl.when(text.str.contains(r"^[0-9]{8}$")).then(text.str.to_date("%Y%m%d", strict=False).cast(pl.String))
    value = pl.when(text.str.strip_chars("0 ") != "").then(pl.coalesce(date, text))
    return texts.to_frame("text").select(value).to_series().alias(texts.name)


class NumberParser:
    """Parses one numeric field, in batches."""

    def __init__(self, name: str, field: DbfField, selection: FieldSelection) -> None:
        self._name = name
        self._field = field
        self._selection = selection
        self._max_length = 0
        self._first_asterisks: tuple[int, str] | None = None

    def parse_values(self, texts: pl.Series, row_numbers: pl.Series) -> Sequence[object]:
        return [self._parse_value(*cell) for cell in zip(texts.to_list(), row_numbers.to_list(), strict=True)]

    def check_overflow(self) -> None:
        """Raise `DataError` if asterisks may mark an overflow, as in dBASE. GDAL and QGIS write them for null."""
        width = self._field.width
        has_full_width_value = self._max_length == width < _DEFAULT_WIDE_WIDTH
        # An overflowed code would make its row be skipped, so a code is rejected on weaker evidence.
        is_nearly_full = width < _DEFAULT_INTEGER_WIDTH or width - 1 <= self._max_length < _DEFAULT_WIDE_WIDTH
        is_doubtful_code = is_nearly_full and self._max_length > 0 and self._selection.requires_text(self._name)
        if self._first_asterisks and self._selection.is_strict and (has_full_width_value or is_doubtful_code):
            row_number, text = self._first_asterisks
            raise DataError(
                f"feature {row_number}: the numeric field {self._name!r} holds {text!r}, which marks a value that "
                f"overflowed its width of {width}. Export the file again with a wider field. If the asterisks mean "
                f"null, add {text!r} to the option null_values."
            )

    def _parse_value(self, text: str | None, row_number: int) -> object:
        if not text:
            return None
        # Some writers use the locale's decimal comma.
        if _NUMBER_REGEX.fullmatch(number_text := text.replace(",", ".")):
            self._max_length = max(self._max_length, len(text))
            return parse_number(number_text)
        if text in self._selection.null_values or _NON_FINITE_REGEX.fullmatch(text):
            return None
        if not text.strip("*"):
            self._first_asterisks = self._first_asterisks or (row_number, text)
        elif self._selection.is_strict:
            raise DataError(
                f"feature {row_number}: the numeric field {self._name!r} holds {text!r}, which is not a number. "
                "Correct it, or add it to the option null_values."
            )
        return None


class TextDecoder:
    """Decodes text fields that were read as Latin-1, and detects an incorrect encoding."""

    def __init__(self, encoding: str | None) -> None:
        self.encoding = encoding or "utf-8"
        self._is_declared = encoding is not None
        self._has_multibyte_utf8 = self._has_invalid_utf8 = False
        self._truncation_error: DataError | None = None

    def decode_column(self, column: pl.Series, field: DbfField, row_numbers: pl.Series) -> pl.Series:
        # Series methods would read a name such as * as a pattern.
        texts = column.alias("text")
        decoded_by_text = {}
        for text in texts.filter(texts.str.contains(r"[^\x00-\x7f]")).unique(maintain_order=True):
            raw_bytes = text.encode("latin-1")
            # Writers truncate a value at the field's width in bytes, which can split its last character.
            may_be_truncated = len(raw_bytes) >= field.width
            utf8_text = _decode_text(raw_bytes, "utf-8", may_be_truncated)
            self._has_invalid_utf8 |= utf8_text is None
            self._has_multibyte_utf8 |= utf8_text is not None and not utf8_text.isascii()
            decoded_by_text[text] = value = _decode_text(raw_bytes, self.encoding, may_be_truncated)
            if value is None:
                self._check_not_utf8()
            is_unconfirmed = not self._is_declared and not self._has_multibyte_utf8 and not self._truncation_error
            if value is None or is_unconfirmed:
                row_number = row_numbers.filter(texts == text)[0]
                error = build_decode_error(f"{column.name} of feature {row_number}, {raw_bytes[:60]!r},", self.encoding)
                if value is None:
                    raise error
                self._truncation_error = error
        return (texts.replace(decoded_by_text) if decoded_by_text else texts).alias(column.name)

    def check_encoding(self) -> None:
        """Raise `EncodingError` if the decoded text contradicts the encoding. Call this after the last batch."""
        self._check_not_utf8()
        # A final accented letter in Latin-1 looks like truncated UTF-8, so other text must confirm an assumed UTF-8.
        if self._truncation_error and not self._has_multibyte_utf8:
            raise self._truncation_error

    def _check_not_utf8(self) -> None:
        if self._has_multibyte_utf8 and not self._has_invalid_utf8 and not self.encoding.startswith("utf-8"):
            raise build_encoding_mismatch_error(self.encoding)


def _decode_text(raw_bytes: bytes, encoding: str, may_be_truncated: bool) -> str | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(raw_bytes, final=not may_be_truncated)
    except UnicodeDecodeError:
        return None
