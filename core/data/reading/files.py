"""The bytes and the text of a file, which may be gzipped or lie in a zip archive."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
from bs4 import UnicodeDammit
from python_calamine import CalamineError

from core.data.reading.limits import check_limit
from core.data.report import listing
from core.errors import KparError

File = Path | zipfile.Path

_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile, csv.Error)

# What other code pages look like: three accented letters or signs in a row, a sign or capital inside a word, or UTF-8.
_NOT_WESTERN = re.compile("[¡¢¤-ª¬-º¼-ÿ]{3}|[a-z][¡-©¯-³¶¸¹¼-ÖØ-ÞŠŒŽŸ]+[a-z]|Ã[¡-¿]")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a library raises about a broken file into one line that names the file."""
    try:
        yield
    except KparError:
        raise
    except (*_DAMAGE, pa.ArrowException, CalamineError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())[:200]
        raise KparError(f"cannot read {name}: {cause}") from None


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    with reading(file.name), file.open("rb") as stream:
        packed = file.name.lower().endswith(".gz")
        yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if packed else stream


def suffix(file: File) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def unzipped(path: Path) -> list[File]:
    """The files in a zip archive, or else the file itself."""
    if path.suffix.lower() != ".zip":
        return [path]
    with reading(path.name):
        archive = zipfile.ZipFile(path)
        members = (zipfile.Path(archive, name) for name in archive.namelist())
        return [member for member in members if member.is_file() and not member.name.startswith(".")]


def single_file(path: Path) -> File:
    if not path.is_file():
        raise KparError(f"{path} is a folder, not a table" if path.is_dir() else f"there is no file {path}")
    files = unzipped(path)
    if len(files) != 1:
        raise KparError(f"{path.name} should hold one table, not: {listing([file.name for file in files])}")
    return files[0]


def read_bytes(file: File, has_lines: bool = False) -> bytes:
    """Measures the file first, without holding it, so that an oversized one costs no memory."""
    if isinstance(file, Path):
        check_limit(file.name, "bytes unpacked", file.stat().st_size)
    size = lines = 0
    with opened(file) as stream:
        while block := stream.read(1 << 20):
            size += len(block)
            lines += block.count(b"\n") if has_lines else 0
            check_limit(file.name, "bytes unpacked", size)
            check_limit(file.name, "rows", lines - 1)
        stream.seek(0)
        return stream.read()


def read_text(file: File) -> str:
    if not (content := read_bytes(file, has_lines=True)):
        return ""
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text:
        raise KparError(f"{file.name} is not plain text, as it holds NUL bytes: save it as UTF-8 CSV")
    if not encoding.startswith("utf") and (encoding != "windows-1252" or _is_garbled(text)):
        raise KparError(f"{file.name} is neither UTF-8 nor Western European text: save it as UTF-8 CSV")
    return text


def _is_garbled(text: str) -> bool:
    """Nearly any bytes decode as Windows-1252. Only the cells that it affects are judged, not the ids around them."""
    lines = islice((line for line in lines_of(text) if not line.isascii()), 1_000)
    cells = [cell for line in lines for cell in re.split(r'[,;\t|"]', line) if not cell.isascii()]
    return 4 * sum(bool(_NOT_WESTERN.search(cell)) for cell in cells) > len(cells)


def lines_of(text: str) -> Iterator[str]:
    # StringIO would take four bytes a character.
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
