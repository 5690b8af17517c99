"""A team's own lists: are they better than our models, and what could not be scored?"""

import core
from explorer.pages.evaluation import findings, segments, tested
from explorer.widgets import text
from explorer.widgets.table import Column, table


def own_lists(report: core.Report) -> None:
    rows = report.lists
    name = tested.choose_model("Lists", report, report.about.lists) if len(rows) > 1 else report.about.lists[0]
    row = rows[rows["model"] == name].iloc[0]
    text.finding(*findings.against_ours(row))
    if row["missing_users"]:
        text.finding(*findings.with_lists(row))
    segments.lead(report, row["protocol"], name)
    counts = {
        "users": "Tested users",
        "missing_users": "Of them without a list",
        "length": "Usual length",
        "entries": "Their entries",
        "unknown_items": "Unknown items",
        "already_chosen": "Already chosen",
    }
    text.figures({title: f"{row[column]:,}" for column, title in counts.items()})
    k, board = row["metric"].partition("@")[2], report.leaderboard
    board = board[board["protocol"] == row["protocol"]].sort_values(row["metric"], ascending=False, kind="stable")
    columns = {"model": Column("Model"), row["metric"]: Column(core.metric_title(row["metric"]), ".3f", "bar")}
    columns |= {f"{each}@{k}": Column(core.metric_title(f"{each}@{k}")) for each in ("hit", "precision", "recall")}
    table(board, "beside", columns | {f"coverage@{k}": Column("Coverage", ".0%")}, title="On the same users")
    tested.link_to_compare("See how they differ from a model's", name, angle=None)
    text.note("{}: {}", row["protocol"], core.protocol_of(row["protocol"]).summary)
