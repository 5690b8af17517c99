"""Finding a published dataset's files, whether or not they have been unpacked."""

from fnmatch import fnmatch
from pathlib import Path

import pandas as pd

from core.data.reading.files import File, lines_of, read_text, unzipped
from core.data.reading.grid import frame_of
from core.data.reading.tables import tidy_sheet
from core.data.report import listing
from core.data.sheet import Sheet
from core.errors import KparError


class Folder:
    """The files in a folder, in its subfolders one level down, and in the zip archives among them."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise KparError(f"there is no folder {path}")
        self.path = path
        self._levels = [[path]] if path.is_file() else [sorted(path.glob(depth)) for depth in ("*", "*/*")]

    def find_all(self, *patterns: str) -> list[File]:
        """Matches from the nearest place that has any: loose files come before archives. `.gz` is ignored."""
        for level in self._levels:
            files = [file for file in level if file.is_file() and not file.name.startswith(".")]
            for found in (files, (member for file in files for member in unzipped(file))):
                matches: dict[str, File] = {
                    str(file).removesuffix(".gz"): file
                    for file in found
                    if any(fnmatch(file.name.lower().removesuffix(".gz"), pattern) for pattern in patterns)
                }
                if matches:
                    return list(matches.values())
        return []

    def find(self, *patterns: str) -> File | None:
        files = self.find_all(*patterns)
        if len(files) > 1:
            names = listing([str(file).removeprefix(f"{self.path}/") for file in files])
            raise KparError(f"{self.path} holds several datasets' files ({names}): give a folder with one")
        return next(iter(files), None)

    def need(self, *patterns: str) -> File:
        if (file := self.find(*patterns)) is None:
            raise KparError(f"{self.path} has no {' or '.join(patterns)}")
        return file


def read_bare(file: File, headings: list[str], separator: str | None) -> Sheet:
    """A table with no header and no quoting. A `separator` of None is any run of spaces."""
    lines = lines_of(read_text(file))
    rows: pd.DataFrame = frame_of(file.name, (line.split(separator) for line in lines), headings)
    return tidy_sheet(file.name, rows)
