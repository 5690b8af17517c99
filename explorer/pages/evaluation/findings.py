"""What the Evaluation page says of a report's tables."""

import pandas as pd

from core import metric_title, p_words
from explorer.widgets import text
from explorer.widgets.findings import Finding, leaders, named

_FEWEST_USERS = 5
_VERDICTS = {"helps": "helps", "hurts": "hurts", "no clear effect": "makes no clear difference to"}


def best_model(board: pd.DataFrame, scope: str = "") -> Finding:
    """`board` is one protocol's leaderboard, where every model but the first is tested against the first."""
    if (board := board.dropna(subset="ndcg@10")).empty:
        return ("The lists are too short for nDCG@10. “Your lists” has the figures that they support.",)
    first, others = board.iloc[0], board.iloc[1:]
    users, value = text.count(first["users"], "user"), f"{first['ndcg@10']:.3f}"
    tied = leaders(board["model"], board["ndcg@10"])
    if pd.notna(first["chance"]) and not first["low"] > first["chance"]:
        template = f"{{}} stands out from chance{scope}: the highest nDCG@10 is {{}}, and a random order gets {{}}"
        return f"{template} ({users}).", "No model", value, f"{first['chance']:.3f}"
    if others.empty:
        return f"{{}} reaches an nDCG@10 of {{}}{scope}, over {users}.", first["model"], value
    if len(tied) > 1:
        return f"{{}} tie{scope}, with an nDCG@10 of {{}} over {users}.", named(tied), value
    if not others["clear"].all():
        close = others[~others["clear"]].iloc[0]
        figures = f"{{}} has an nDCG@10 of {{}} and {{}} has {{}}, a gap that chance could explain ({_test(close)})"
        values = first["model"], value, close["model"], f"{close['ndcg@10']:.3f}"
        return f"No model is clearly best{scope}: {figures}.", *values
    gap = format(first["difference"], ".3f" if round(first["difference"], 3) else ".1e")
    lead = f"{gap} ahead of {{}}, a clear lead ({_test(first)})"
    return f"{{}} ranks best{scope}, with an nDCG@10 of {{}}: {lead}.", first["model"], value, first["rival"]


def _test(row: pd.Series) -> str:
    return ("" if pd.isna(row["p_value"]) else f"{p_words(row['p_value'])}, ") + text.count(row["users"], "user")


def chance(board: pd.DataFrame) -> str:
    """The baseline under one protocol's figures."""
    expected = board["chance"].iloc[0]
    opening = "" if pd.isna(expected) else f"A random order would get an nDCG@10 of {expected:.3f}. "
    return f"{opening}A held-out item comes last among those it ties with, so equal scores do worse than chance."


def telling(bands: pd.DataFrame) -> pd.DataFrame:
    """Those with enough users to judge by, unless none has."""
    return bands[bands["users"] >= _FEWEST_USERS] if bands["users"].max() >= _FEWEST_USERS else bands


def by_history(bands: pd.DataFrame) -> Finding:
    """From one model's bands, the shortest histories and the longest."""
    ends = telling(bands).iloc[[0, -1]].drop_duplicates("least").to_dict("records")
    histories = [f"a history of {row['least']:,} to {row['most']:,}" if row["most"] else "no history" for row in ends]
    groups = (
        f"{{}} for {text.count(row['users'], 'user')} with {words}" for row, words in zip(ends, histories, strict=True)
    )
    values = (f"{row['ndcg@10']:.3f}" for row in ends)
    return f"The nDCG@10 of {{}} is {', and '.join(groups)}.", ends[0]["model"], *values


def visitors(rows: pd.DataFrame, whole: float) -> Finding:
    """From one model's `short_histories`, and its nDCG@10 with whole ones."""
    shortest, *longer = rows["history"]
    parts = [f"{{}} for a visitor who names {text.count(shortest, 'item')}", *(f"{{}} for {count}" for count in longer)]
    values = (f"{value:.3f}" for value in (*rows["ndcg@10"], whole))
    return f"{{}} has an nDCG@10 of {', '.join(parts)} and {{}} for them all.", rows["model"].iloc[0], *values


def shuffled_graph(row: pd.Series) -> Finding:
    template = f"The knowledge graph {_VERDICTS[row['verdict']]} {{}}: nDCG@10 is {{}} with it, and {{}} once shuffled."
    return template, row["model"], f"{row['real']:.3f}", f"{row['shuffled']:.3f}"


def faithfulness(rows: pd.DataFrame) -> Finding:
    """From one model's rows."""
    three = rows[rows["top"] == 3].set_index("method")
    attended, random = three.loc[["attention", "random"], "drops_out"]
    verdict = "better" if attended > random else "worse"
    template = (
        "Without the three history items that {} attends to most, {} of first recommendations leave the top 10; "
        "without three random ones, {}. So attention does {} chance."
    )
    comparison = f"{verdict} than" if three["clear"]["attention"] else "not clearly differ from"
    return template, rows["model"].iloc[0], text.percent(attended), text.percent(random), comparison


def against_ours(row: pd.Series) -> Finding:
    """From a row of `lists`."""
    metric, value = metric_title(row["metric"]), f"{row['value']:.3f}"
    if pd.isna(row["rival"]):
        return f"{{}} reaches an {metric} of {{}}, over {text.count(row['users'], 'user')}.", row["model"], value
    side = "ahead of" if row["difference"] > 0 else "behind"
    verdict = f"clearly {side}" if row["clear"] else "not clearly different from"
    template = f"{{}} is {verdict} {{}}, the best of the models: {metric} is {{}} against {{}} ({_test(row)})."
    return template, row["model"], row["rival"], value, f"{row['rival_value']:.3f}"


def with_lists(row: pd.Series) -> Finding:
    missing, others = row["missing_users"], row["users"] - row["missing_users"]
    opening = f"{{}} {text.agreeing(missing, 'has no list and scores', 'have no list and score')} 0."
    figures = [f"{row[name]:.3f}" for name in ("value_with_list", "rival_with_list") if pd.notna(row[name])]
    rest = f" For the other {others:,}, {metric_title(row['metric'])} is {' against '.join(['{}'] * len(figures))}."
    return opening + rest * bool(figures), text.count(missing, "user"), *figures


def exposure(rows: pd.DataFrame) -> Finding:
    """From one model's row of `exposure`."""
    row = rows.iloc[0]
    if pd.isna(row["popularity@10"]):
        return "{} listed nothing.", row["model"]
    template = "An item that {} lists had been chosen by {} users on average, and a held-out choice by {}. It shows {}"
    figures = f"{row['popularity@10']:,.0f}", f"{row['chosen_popularity']:,.0f}", text.percent(row["coverage@10"])
    return f"{template} of the items.", row["model"], *figures


def shares(rows: pd.DataFrame) -> Finding:
    """From one model's `item_segments`, the largest gap first."""
    row = rows.iloc[0]
    if pd.isna(row["list_share"]):
        return "{} listed nothing.", row["model"]
    template = "The largest gap is for {}. It makes up {} of what {} lists, and {} of the held-out choices."
    segment = f"{row['by']}: {row['segment']}"
    return template, segment, f"{row['list_share']:.1%}", row["model"], f"{row['choice_share']:.1%}"
