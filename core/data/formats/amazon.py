"""Amazon Reviews (McAuley lab), 2014 to 2023. Files are streamed, since nearly all of them is review text."""

import ast
import html
import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from core.data.formats.folder import Folder
from core.data.reading.files import File, opened, reading
from core.data.reading.limits import LIMITS, check_limit
from core.data.reading.typed import frame_of_records, parse_json
from core.data.sheet import Sheet
from core.data.sources import Sources
from core.errors import KparError

# A role's fields, the newest release's first: there `asin` is one variant of the product `parent_asin`.
_ITEM = {"item": ("parent_asin", "asin")}
_REVIEW = {
    "user": ("user_id", "reviewerID"),
    **_ITEM,
    "rating": ("rating", "overall"),
    "timestamp": ("timestamp", "unixReviewTime"),
}
_FACTS = {
    "author": ("author",),
    "brand": ("brand",),
    "store": ("store",),
    "category": ("categories", "category"),
}


def read_amazon(folder: Folder) -> Sources:
    files = folder.find_all("*.json", "*.jsonl")
    reviews = [file for file in files if not file.name.lower().startswith("meta")]
    if not reviews:
        raise KparError(f"{folder.path} has no reviews in a .json or .jsonl file")
    sources = Sources(_read_fields(reviews, _REVIEW))
    if metadata := folder.find_all("meta*.json", "meta*.jsonl"):
        products = _read_fields(metadata, {**_ITEM, "name": ("title",), **_FACTS})
        for role in ("name", *_FACTS):
            products.rows[role] = products.rows[role].map(html.unescape).astype(str).str.strip()
        facts = [role for role in _FACTS if products.rows[role].ne("").any()]
        sources.add_items(products, {"item": "item", "name": "name"}, facts, separator="|")
    return sources


def _read_fields(files: list[File], fields: Mapping[str, tuple[str, ...]]) -> Sheet:
    def pick(record: dict[str, Any]) -> dict[str, Any]:
        if isinstance(record.get("author"), dict):
            record["author"] = record["author"].get("name")
        return {role: next((record[n] for n in names if n in record), None) for role, names in fields.items()}

    def sheet(file: File) -> Sheet:
        with reading(file.name):
            rows = frame_of_records(file.name, map(pick, _records(file)))
        return Sheet(file.name, rows.reindex(columns=list(fields), fill_value=""))

    return Sheet.join([sheet(file) for file in files])


def _records(file: File) -> Iterator[dict[str, Any]]:
    with opened(file) as stream:
        lines = iter(partial(stream.readline, LIMITS["characters in a row"] + 1), b"")
        for number, line in enumerate(lines, 1):
            check_limit(file.name, "characters in a row", len(line))
            try:
                record = _parse(line.decode("utf-8-sig").strip() or "{}")
            except (ValueError, SyntaxError, TypeError):
                record = None
            if not isinstance(record, dict):
                raise KparError(f"{file.name}, row {number}: not a JSON object in UTF-8")
            yield record


def _parse(line: str) -> Any:
    try:
        return parse_json(line)
    except json.JSONDecodeError:  # the 2014 metadata is written as Python literals
        return ast.literal_eval(line)
