"""What the command and the explorer both say of a report."""

import pandas as pd


def metric_title(metric: str) -> str:
    return metric.capitalize().replace("Ndcg", "nDCG")


def p_words(p_value: float) -> str:
    return "p<0.001" if p_value < 0.001 else f"p={p_value:.2g}"


def segment_verdict(rows: pd.DataFrame) -> tuple[str, *tuple[str, ...]]:
    """A template and the values for its braces, from one model's `user_segments` or `item_segments` in their order."""
    unit, tested = "user" if "users" in rows else "item", rows[rows["p_value"].notna()]
    by = " or ".join(columns := rows["by"].unique())
    if tested.empty:
        return f"Too few {unit}s were tested to tell one segment by {{}} from the others.", by
    worst, more = tested.iloc[0], int(tested["clear"].sum()) - 1
    name, values = f"{worst['by']}: {worst['segment']}", (f"{worst['value']:.3f}", f"{worst['others']:.3f}")
    figures = f"{metric_title(worst['metric'])} is {{}} for its {worst[unit + 's']:,} {unit}s, and {{}} for the others"
    if not worst["clear"]:
        lowest = "The lowest" + " that is large enough to test" * (len(tested) < len(rows))
        template = f"{{}} serves no segment by {{}} clearly worse than the others. {lowest} is {{}}: {figures}"
        name = name if len(columns) > 1 else worst["segment"]
        return f"{template}, which chance could explain.", worst["model"], by, name, *values
    how = "worst" if worst["value"] == tested["value"].min() else "clearly worse than the others"
    also = f" It also does clearly worse for {more:,} more segment{'s' * (more > 1)}." * bool(more)
    template = f"{{}} serves {{}} {how}: {figures}, a gap that chance would rarely make ({p_words(worst['p_value'])})."
    return template + also, worst["model"], name, *values
