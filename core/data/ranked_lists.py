"""Another recommender's lists, from a table of user, item and rank."""

import numpy as np
import pandas as pd

from core.data.dataset import Dataset
from core.data.importing.columns import candidates, find_headings, heading_key
from core.data.importing.ids import as_numbers, composed, drop_idless, spelled_as
from core.data.importing.plan import Plan, Question
from core.data.importing.reading.tables import Tables, read_sheets
from core.data.importing.report import listing
from core.data.importing.sheet import LISTED, Sheet
from core.data.importing.totals import drop_totals
from core.data.importing.values import parse_numbers
from core.errors import KparError, naming_options, option

_READ_AS = "interactions"  # the importer's table that has a user and an item a row
_HEADINGS = {
    "item": "recommendeditemid recommendeditem recommendation items itemids recommendations recommendeditems recs",
    "rank": "rank ranking itemrank position pos slot",
    "score": "score prediction predictedscore probability relevance predictedrating",
}
# Our own CSV puts an apostrophe before what looks like a formula, and tools write 7 as 7.0 or 007.
_FORMS = (lambda ids: ids.str.removeprefix("'")), composed, as_numbers
_SHAPE = "give one table with the headings user_id, item_id and rank"


def read_lists(lists: Tables, data: Dataset | None = None, encoding: str | None = None) -> pd.DataFrame:
    """`user_id`, `item_id` and `rank`, from 1 and without gaps, from a DataFrame or any file that an import reads.

    Without a rank, a higher score comes first; without either, an earlier row. With `data`, its own headings are
    understood and ids are spelled as it spells them. Ids that it lacks are kept.
    """
    headings = ((data.plan if data else None) or {}).get("roles", {}).get(_READ_AS, {})
    plan = Plan.of({"encoding": encoding, "columns": {role: headings.get(role) for role in ("user", "item")}})
    sheet = Sheet.join([_by_role(each, plan) for each in _sheets(lists, plan)])
    drop_idless(sheet, plan, "user", "item")
    if sheet.rows.empty:
        raise KparError(f"{sheet.name} has no rows with both a user and an item")
    if data:
        for role, known in ("user", data.users.index), ("item", data.items.index):
            sheet.rows[role] = spelled_as(sheet.rows[role], known, *_FORMS)
            sheet.check_ids_meet(role, known, "the dataset")
    rows = sheet.rows[["user", "item"]].assign(order=_order(sheet), first=pd.factorize(sheet.rows["user"])[0])
    rows = rows.sort_values(["first", "order"], kind="stable", ignore_index=True).drop_duplicates(["first", "item"])
    ranked = {"user_id": rows["user"], "item_id": rows["item"], "rank": rows.groupby("first").cumcount() + 1}
    return pd.DataFrame(ranked).reset_index(drop=True)


def _sheets(lists: Tables, plan: Plan) -> list[Sheet]:
    """The importer's questions are answered by options that lists do not have, so only their causes are kept."""
    try:
        with naming_options(lambda name, _: name):
            sheets = read_sheets(lists, _READ_AS, plan)
    except Question as question:
        fix = f"name its encoding, as with {option('encoding', 'windows-1252')}" if question.samples else _SHAPE
        raise KparError(f"{str(question).rpartition(': ')[0]}: {fix}".replace(_READ_AS, "lists")) from None
    for sheet in sheets if isinstance(lists, pd.DataFrame) else ():
        sheet.reports[0].name = "the table of lists"
    return sheets


def _by_role(sheet: Sheet, plan: Plan) -> Sheet:
    keys, roles = {heading_key(heading): heading for heading in reversed(sheet.headings)}, {}
    for role in "user", "item", "rank", "score":
        usual = [keys[key] for key in _HEADINGS.get(role, "").split() if key in keys]
        if role in plan.columns:
            own = "+".join(find_headings(plan.columns[role] or "", sheet.headings))
            usual = [*filter(None, [keys.get(f"{role}id"), own]), *usual, *candidates(_READ_AS, role, sheet.headings)]
            if not usual:
                raise KparError(f"{sheet.name} has no {role}_id column among {listing(sheet.headings, 12)}: {_SHAPE}")
        if usual and "rank" not in roles:
            roles[role] = usual[0]
    if len(roles) == 2 and (others := _columns_of_numbers(sheet, roles)):
        raise KparError(f"{sheet.name} has no rank or score column, unless it is {listing(others)}: {_SHAPE}")
    drop_totals(sheet, [heading for role in ("user", "item") for heading in sheet.find(roles[role])])
    if len(roles) == 2 and roles["item"] in sheet.rows:  # a row a user, with all their items in one cell
        cells = sheet.rows[roles["item"]].str.split(LISTED)
        sheet.rows = sheet.rows.assign(**{roles["item"]: cells}).explode(roles["item"]).astype(str)
    return sheet.select(roles)


def _columns_of_numbers(sheet: Sheet, roles: dict[str, str]) -> list[str]:
    """Any of them may be the order, under a heading that is not known."""
    spare = sheet.rows.drop(columns=[heading for wanted in roles.values() for heading in sheet.find(wanted)]).head(100)
    return [str(heading) for heading, cells in spare.items() if cells.str.fullmatch(r"[-+]?[0-9.,]+(e-?\d+)?").all()]


def _order(sheet: Sheet) -> np.ndarray:
    """Per row, a number that is lower for a better place."""
    role = next((role for role in ("rank", "score") if role in sheet.rows), None)
    if role is None:
        return np.arange(len(sheet.rows))
    try:
        numbers = parse_numbers(sheet, role)
    except KparError as error:  # less the importer's way out
        raise KparError(str(error).partition(", or leave the column out")[0]) from None
    if np.isnan(numbers).any():
        sheet.refuse(role, sheet.rows[role][np.isnan(numbers)].iloc[0], "is missing")
    if role == "score":
        return -numbers
    if (broken := (numbers < 0) | (numbers % 1 != 0)).any():
        sheet.refuse(role, sheet.rows[role][broken].iloc[0], "is not a whole number: head a column of scores `score`")
    places = sheet.rows[["user", "item"]].assign(rank=numbers).drop_duplicates()
    if len(twice := places[places.duplicated(["user", "rank"])]):
        user, _, rank = twice.iloc[0]
        raise KparError(f"{sheet.name}: the user {user[:60]!r} has two items at rank {rank:g}: give one list a user")
    return numbers
