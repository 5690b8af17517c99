"""Facts from every source as one table of triples, and the names of their entities."""

import numpy as np
import pandas as pd

from core.data.sheet import Sheet

TRIPLE_COLUMNS = ["head_is_item", "head", "relation", "tail_is_item", "tail"]
# Fewer than in an item table, since this column may hold ids, and `NA` and `null` are ids like any other.
_NO_VALUE = ("n/a", "#n/a", "\\n", "-", "--", "(no genres listed)")


def fact_triples(facts: pd.DataFrame) -> pd.DataFrame:
    """From `item`, `relation`, `entity`[, `entity_id`, `entity_name`] to triples with the tail's `name`."""
    relations = _usual_spelling(facts["relation"], pd.Series("", facts.index))
    if "entity_id" in facts or "entity_name" not in facts:
        ids = facts.get("entity_id", pd.Series("", facts.index, dtype=str))
        names = facts["entity"].mask(ids == "", _usual_spelling(facts["entity"], relations))
        ids = ids.mask(ids == "", names)
    else:
        ids, names = facts["entity"], facts["entity_name"]
    triples = {"head": facts["item"], "relation": relations, "tail": ids, "name": names}
    return pd.DataFrame({**triples, "head_is_item": True, "tail_is_item": False})


def sheet_triples(sheet: Sheet) -> pd.DataFrame:
    if "entity_id" in sheet.rows:
        sheet.rows = sheet.rows.assign(
            entity=sheet.rows["entity"].mask(sheet.rows["entity"] == "", sheet.rows["entity_id"])
        )
    sheet.drop_incomplete("relation", "entity")
    nameless = sheet.rows["entity"].str.lower().isin(_NO_VALUE)
    identified = "entity_id" in sheet.rows and ~sheet.rows["entity_id"].str.lower().isin(("", *_NO_VALUE))
    sheet.drop(nameless & np.logical_not(identified), "whose entity is a mark for no value")
    triples = fact_triples(sheet.rows)
    sheet.drop(triples.duplicated(TRIPLE_COLUMNS), "duplicates")
    return triples


def _usual_spelling(texts: pd.Series, groups: pd.Series) -> pd.Series:
    """Within a group, `Acme`, `ACME.` and an accent composed another way take the commonest spelling."""
    spellings = pd.DataFrame({"group": groups, "text": texts})
    counts = spellings.groupby(["group", "text"]).size().reset_index(name="count")
    plain = counts["text"].astype(str).str.normalize("NFKC").str.replace("’", "'")
    counts = counts.assign(key=plain.str.lower().str.rstrip("."), capitals=plain.str.isupper())
    counts = counts.sort_values(["count", "capitals", "text"], ascending=[False, True, True])
    counts["usual"] = counts.groupby(["group", "key"])["text"].transform("first")
    return spellings.merge(counts, how="left")["usual"].set_axis(texts.index).astype(str)
