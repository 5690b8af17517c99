"""Ids that are no ids, and ids that a spreadsheet has respelled."""

from collections.abc import Callable, Sequence

import pandas as pd

from core.data.importing.plan import Plan, Question
from core.data.importing.sheet import Sheet
from core.data.importing.values import CELL_ERRORS
from core.errors import option

# `NA` and `null` are not here: they are as likely to be somebody's id.
_PLACEHOLDERS = ("NULL", "\\N", "N/A", "(not set)", "(none)", "undefined", *CELL_ERRORS)
_GUESTS = ("guest", "Guest", "GUEST", "anonymous", "Anonymous", "ANONYMOUS")
_SCIENTIFIC = r"[0-9]([.,][0-9]+)?E\+[0-9]{2,3}"
_WHOLE_NUMBER = r"^0*([0-9]+)(\.0+)?$"


def is_placeholder(ids: pd.Series, role: str) -> pd.Series:
    return ids.isin(_PLACEHOLDERS + _GUESTS * (role == "user"))


def drop_idless(sheet: Sheet, plan: Plan, *roles: str) -> None:
    for role in roles:
        sheet.drop_incomplete(role)
        if not plan.keep_placeholders:
            sheet.drop(is_placeholder(sheet.rows[role], role), f"whose {role} is a placeholder")


def settle_spelling(
    role: str, sheets: Sequence[Sheet], catalogue: Sheet | None, plan: Plan, stored: pd.Index | None = None
) -> None:
    """Ids stay exact, unless the plan says that they are numbers. Where that matters and it does not say, ask.

    An id that is `stored` already keeps its spelling.
    """
    if plan.ids == "exact":
        return
    spelled = []
    for sheet in sheets:
        for number, (name, ids) in enumerate(sheet.by_file(role)):
            ids = ids.drop_duplicates()
            if len(rounded := ids[ids.str.fullmatch(_SCIENTIFIC)]):
                cause = "has lost its digits to a spreadsheet: export it again with the ids as text"
                sheet.refuse(role, rounded.iloc[0], f"{cause}, or keep it with {option('ids', 'exact')}")
            spelled.append(pd.DataFrame({"id": ids, "file": f"{id(sheet)} {number}", "name": name}))
            spelled[-1]["listed"] = sheet is catalogue
        if plan.ids == "numbers":
            sheet.rows[role] = as_numbers(sheet.rows[role])
    _join_accents(role, sheets, pd.concat(spelled, ignore_index=True)["id"])
    if stored is not None:
        spelled.append(pd.DataFrame({"id": stored, "file": "", "name": "the stored data", "listed": False}))
        for sheet in sheets:
            sheet.rows[role] = spelled_as(sheet.rows[role], stored, composed, *[as_numbers] * (plan.ids == "numbers"))
    if plan.ids is None:
        _check_spelling(role, pd.concat(spelled, ignore_index=True), stored)


def spelled_as(ids: pd.Series, known: pd.Index, *forms: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """An id that is not `known` takes the spelling of the only one that equals it in one of the `forms`."""
    codes, distinct = pd.factorize(ids)
    spelled, own = pd.Series(distinct), pd.Series(known)
    for form in forms:
        if (strange := known.get_indexer(pd.Index(spelled)) < 0).any():
            by_form = own.set_axis(pd.Index(form(own)))
            found = form(spelled[strange]).map(by_form[~by_form.index.duplicated(keep=False)]).dropna()
            spelled[found.index] = found.astype(str)
    return spelled.iloc[codes].set_axis(ids.index)


def composed(ids: pd.Series) -> pd.Series:
    """A Mac may write é as e and an accent."""
    return ids.mask(accented := ~ids.str.isascii(), ids[accented].str.normalize("NFC"))


def _join_accents(role: str, sheets: Sequence[Sheet], ids: pd.Series) -> None:
    """Where an id occurs both `composed` and not, the two are one."""
    accented = ids[~ids.str.isascii()]
    joined = composed(accented)
    if (twice := (joined != accented) & joined.isin(accented)).any():
        spellings = dict(zip(accented[twice], joined[twice], strict=True))
        for sheet in sheets:
            sheet.rows[role] = sheet.rows[role].map(spellings).fillna(sheet.rows[role]).astype(str)


def _check_spelling(role: str, ids: pd.DataFrame, stored: pd.Index | None) -> None:
    """Two spellings of a number are in doubt if no file has both, or if a file has both for most of its ids."""
    ids["number"] = as_numbers(ids["id"])
    if (ids["number"] == ids["id"]).all():
        return
    sizes = ids.groupby("file")["number"].nunique()
    if stored is not None:  # those that it has were settled then
        ids = ids[ids["number"].isin(ids.loc[stored.get_indexer(pd.Index(ids["id"])) < 0, "number"])].copy()
    spellings = ids.groupby("number")["id"].transform("nunique")
    ids["has_all"] = ids.groupby(["file", "number"])["id"].transform("size") == spellings
    ids = ids[(spellings > 1) & ~ids["number"].isin(ids.loc[ids["has_all"] & ids["listed"], "number"])]
    twice = ids[ids["has_all"]].groupby("file")["number"].nunique()
    shares = twice[twice > 1] / sizes
    doubtful = ids[~ids["number"].isin(ids.loc[ids["has_all"], "number"]) | (ids["file"].map(shares) > 0.5)]
    if len(doubtful):
        one, other, *_ = ids[ids["number"] == doubtful["number"].iloc[0]].drop_duplicates("id").to_dict("records")
        raise Question(
            f"the {role} {one['id']!r} in {one['name']} may or may not be {other['id']!r} in {other['name']}:"
            f" join such ids with {option('ids', 'numbers')}, or keep them apart with {option('ids', 'exact')}"
        )


def as_numbers(ids: pd.Series) -> pd.Series:
    return ids.str.replace(_WHOLE_NUMBER, r"\1", regex=True)
