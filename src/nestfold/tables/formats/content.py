"""A file's bytes, unpacked if they are gzip and within the size limit, and their text."""

import gzip
import io
import re
import zlib
from pathlib import Path

import charset_normalizer

from nestfold.errors import NestfoldError, Option
from nestfold.tables.limits import check_limit
from nestfold.tables.options import Reading

_BEST_COMPRESSION = 1032
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_ENCODING_REMEDY = (
    "Save it as CSV UTF-8, or name its encoding, as in ",
    Option("encoding", "cp1250"),
    ".",
)


def read_bytes(path: Path) -> bytes:
    try:
        check_limit(path.name, path.stat().st_size, "bytes")
        with path.open("rb") as file:
            data = _read_within_limit(file, path.name)
    except OSError as error:
        raise NestfoldError(
            f"Cannot open {str(path)!r}: {error.strerror}.", "Check the file's name and folder."
        ) from error
    if not data.startswith(b"\x1f\x8b"):
        return data
    # gzip ends with its unpacked size, which saves unpacking. It may understate, so count too.
    subject, stated = f"{path.name}, once unpacked,", int.from_bytes(data[-4:], "little")
    if stated <= _BEST_COMPRESSION * len(data):
        remedy = "Save a smaller table. If it should not be that large, the file is cut short."
        check_limit(subject, stated, "bytes", remedy)
    try:
        return _read_within_limit(gzip.open(io.BytesIO(data)), subject)
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(path.name, error) from error


def damaged(name: str, sign: object) -> NestfoldError:
    return NestfoldError(f"{name} is damaged or cut short ({sign}).", "Copy or download it again.")


def _read_within_limit(file: io.BufferedIOBase, subject: str) -> bytes:
    data = io.BytesIO()
    while chunk := file.read(1 << 20):
        check_limit(subject, data.tell() + len(chunk), "bytes")
        data.write(chunk)
    return data.getvalue()


def decode(data: bytes, name: str, reading: Reading) -> str:
    """The text, with every line ending in a line feed."""
    text = _decoded(data, name, reading)
    if "\0" in text:
        raise NestfoldError(
            f"{name} has zero bytes. It is UTF-16 without a byte-order mark, or damaged, or in a "
            "binary format that nestfold does not read.",
            (
                "Save it as CSV UTF-8, or for UTF-16 give ",
                Option("encoding", "utf-16-le"),
                " (as Windows writes it) or ",
                Option("encoding", "utf-16-be"),
                ".",
            ),
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decoded(data: bytes, name: str, reading: Reading) -> str:
    if (encoding := reading.options.encoding) is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            cause = f"Cannot read {name} as {encoding}: {error}."
            raise NestfoldError(cause, _ENCODING_REMEDY) from error
    # Each further encoding is one more way to misread a file that has few accents.
    other = _older_encoding(reading.trained.encoding)
    # Tables are not prose: scoring how natural the text looks turns UTF-8 "€7" into
    # Windows-1252. With next to nothing to score, what decodes in full decides.
    match = charset_normalizer.from_bytes(
        data, cp_isolation=[*_UNICODE, other or "cp1252"], steps=1, chunk_size=1, threshold=10
    ).best()
    other = other or "Windows-1252"
    if match is None:
        raise NestfoldError(f"{name} is not text in UTF-8, UTF-16 or {other}.", _ENCODING_REMEDY)
    if match.encoding not in _UNICODE:
        reading.tell(f"Read {name} as {other}. If letters look wrong, give --encoding.")
    return str(match)


def _older_encoding(trained: str | None) -> str | None:
    """Training's encoding, unless it is one of Unicode's, which fit nearly any bytes."""
    return None if trained is None or re.match("(?i)utf|ucs", trained) else trained
