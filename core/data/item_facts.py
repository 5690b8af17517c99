"""Facts that stand in the columns of an item table, such as `brand`, or `genres` holding `Action|Comedy`."""

import json
import re
from collections.abc import Collection
from contextlib import suppress

import pandas as pd

from core.data.sheet import LISTED
from core.data.values import MISSING

_FACT_WORD = re.compile(
    "actor|album|artist|author|brand|cast|category|class|collection|colou?r|composer|country|creator"
    "|department|designer|developer|director|genre|keyword|language|manufacturer|material|publisher|series"
    "|studio|style|subcategory|subject|supplier|tag|theme|topic|type|vendor|writer|year"
)
_BOOKKEEPING_WORD = re.compile(
    "active|added|availability|available|barcode|body|cost|count|created|currency|date|description|ean"
    "|handle|height|id|image|img|inventory|isbn|length|link|modified|notes?|photo|policy|price|published|qty"
    "|quantity|rating|reviews|sales|sku|slug|status|stock|summary|tax|time|title|unit|upc|updated|url|variant"
    "|visibility|weight|width"
)
# Elsewhere a comma belongs to a name, as in "Acme, Inc." or "Le Guin, Ursula".
_COMMA_LISTS = frozenset({"actors", "cast", "categories", "directors", "genre", "genres", "keywords", "tags"})
_NUMERIC = r"[$€£]? ?[-+]?[0-9][-0-9.,:/ T]*[$€£%Z]?"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_WRITTEN_LIST = rf"\[(?:(?:{_QUOTED}),? *)*\]"
_NO_ENTITY = (*MISSING, "(no genres listed)", "unknown")


def suggest_fact_columns(rows: pd.DataFrame, taken: Collection[str]) -> list[str]:
    """Columns of short labels that several items share, or that bear a name such as `brand`."""
    return [heading for heading in rows.columns if heading not in taken and _holds_facts(rows[heading])]


def column_facts(items: pd.Series, column: pd.Series, separator: str | None = None) -> pd.DataFrame:
    """Rows of `item`, `relation`, `entity`, `entity_id`. By default the column shows its own separator."""
    relation = relation_name(str(column.name))
    entities = _entities(column.set_axis(pd.Index(items)), separator)
    entities = entities[entities.index != ""]
    # Size 10 and shelf 10 are not one thing, whereas a director and an actor of one name usually are.
    ids = (f"{relation}:" + entities).where(entities.str.fullmatch(_NUMERIC), "")
    facts = pd.DataFrame({"relation": relation, "entity": entities, "entity_id": ids})
    return facts.rename_axis("item").reset_index()


def relation_name(heading: str) -> str:
    """`Genres` gives "genre", and `brandName` "brand"."""
    words = _words(heading) or [heading]
    if len(words) > 1 and words[-1] in ("name", "names", "id", "ids"):
        words.pop()
    singular = re.sub("ies$", "y", words[-1]).removesuffix("s")
    return " ".join([*words[:-1], singular if _FACT_WORD.fullmatch(singular) else words[-1]])


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def _separator(column: pd.Series) -> str:
    if column.str.contains("|", regex=False).any():
        return "|"
    if column.str.replace(r"&#?\w+;", "", regex=True).str.contains(";", regex=False).any():
        return ";"
    return "," if _COMMA_LISTS.intersection(_words(str(column.name))) else "|"


def _unwritten(cell: str) -> str:
    """`['Action', 'Comedy']`, which is how pandas saves a list, as `Action|Comedy`."""
    if not re.fullmatch(_WRITTEN_LIST, cell):
        return cell
    with suppress(ValueError):
        return "|".join(json.loads(cell)).encode().decode()  # half an emoji is valid JSON, but no text
    return "|".join(re.sub(r"\\(['\"\\])", r"\1", quoted[1:-1]) for quoted in re.findall(_QUOTED, cell))


def _entities(column: pd.Series, separator: str | None = None) -> pd.Series:
    if not separator and (written := column.str.fullmatch(_WRITTEN_LIST)).any():
        column = column.where(written, column.str.replace(_separator(column[~written]), "|"))
        column, separator = column.map(_unwritten).astype(str), "|"
    column = column.str.replace(LISTED, "|")
    separator = separator or _separator(column)
    if column.str.contains(separator, regex=False).any():
        column = column.str.split(separator, regex=False).explode().astype(str)
    entities = column.str.strip()
    return entities[~entities.str.lower().isin(_NO_ENTITY)]


def _holds_facts(column: pd.Series) -> bool:
    heading = str(column.name)
    words = relation_name(heading).split() or [""]
    # `brand_id` says nothing that `brand` beside it does not; alone, it can be chosen by name.
    if _words(heading)[-1:] == ["id"] or re.fullmatch(r"column \d+", heading):
        return False
    named = _FACT_WORD.fullmatch(words[-1])
    if any(map(_BOOKKEEPING_WORD.fullmatch, words)) and not named:
        return False
    entities = _entities(column)
    if named or entities.empty:
        return not entities.empty
    is_label = ~entities.str.fullmatch(f"{_NUMERIC}|true|false|yes|no|y|n|https?:.*", case=False)
    is_shared = 1 < entities.nunique() <= 0.7 * len(entities)
    return bool(is_shared and is_label.mean() > 0.5 and entities.str.len().median() <= 50)
