"""The files of KGAT (Wang et al. 2019), such as Last-FM and Amazon-Book, with their own split."""

import pandas as pd

from core.data.formats.folder import Folder, read_bare
from core.data.reading.files import File, lines_of, read_text
from core.data.reading.limits import check_limit
from core.data.sheet import Sheet
from core.data.sources import Sources
from core.errors import KparError


def read_kgat(folder: Folder) -> Sources:
    splits = {
        "train": folder.need("train.txt"),
        "valid": folder.find("valid.txt"),
        "test": folder.need("test.txt"),
    }
    sources = Sources(Sheet.join([_read_pairs(file, split) for split, file in splits.items() if file]))
    if file := folder.find("item_list.txt"):
        sources.items = _read_list(file, "item")
    if file := folder.find("kg_final.txt"):
        sources.triples = triples = read_bare(file, ["head", "relation", "tail"], None)
        # Items take the lowest node numbers.
        ids = (sources.items or sources.interactions).rows["item"].drop_duplicates()
        count = max(map(int, ids), default=-1) + 1
        check_limit(file.name, "rows", count)
        items = pd.Series(range(count)).astype(str)
        sources.links = Sheet(f"the items of {file.name}", pd.DataFrame({"item": items, "entity": items}))
        if file := folder.find("relation_list.txt"):
            relations = _read_list(file, "number").rows.drop_duplicates("number").set_index("number")["name"]
            triples.rows["relation"] = triples.rows["relation"].map(relations).fillna(triples.rows["relation"])
        if file := folder.find("entity_list.txt"):
            sources.entities = _read_list(file, "entity")
            sources.entities.drop(sources.entities.rows["entity"].astype(float) < count, "that are items")
    return sources


def _read_pairs(file: File, split: str) -> Sheet:
    """A line holds a user and all of their items. The sheet has a row for each of those."""
    numbers, users, items = list[int](), list[str](), list[str]()
    for number, line in enumerate(lines_of(read_text(file)), 1):
        user, *chosen = line.split() or [""]
        if not all(cell.isdecimal() for cell in line.split()):
            raise KparError(f"{file.name}, row {number}: expected only numbers, a user's and then their items'")
        check_limit(file.name, "rows", len(items) + len(chosen))
        numbers += [number] * len(chosen)
        users += [user] * len(chosen)
        items += chosen
    return Sheet(file.name, pd.DataFrame({"user": users, "item": items, "split": split}, numbers, dtype=str))


def _read_list(file: File, role: str) -> Sheet:
    """`org_id remap_id [freebase_id]`, where an original id may hold spaces. It becomes the name."""
    header, *lines = lines_of(read_text(file).strip() + "\n")
    rows = {}
    for number, line in enumerate(lines, 2):
        cells = line.strip().rsplit(None, max(len(header.split()) - 1, 1))
        if len(cells) > 1 and cells[1].isdecimal():
            rows[number] = cells[1], cells[0]
        elif cells:
            raise KparError(f"{file.name}, row {number}: expected an original id and then a number")
    return Sheet(file.name, pd.DataFrame(list(rows.values()), list(rows), [role, "name"], dtype=str))
