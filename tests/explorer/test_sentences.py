"""Findings say what the figures behind them say."""

from explorer.widgets.explanation import reason


def test_the_headline_names_the_strongest_group_and_says_that_it_is_one(model):
    sizes = set()
    for user in "single", "u3", "u14", "u50":
        for item in model.recommend(user, k=4)["item_id"]:
            why = model.explain(user, item)
            template, *values = reason(why)
            headline, paths = template.format(*values), why.paths[why.paths["group"] == 0]
            if why.groups["removal_effect"].max() > 0:
                sizes.add(len(paths) > 1)
                assert "taken together" in headline.lower() and paths["middle_name"].iloc[0] in headline
                assert (f"the {len(paths)} paths" if len(paths) > 1 else "a lone path") in headline
    assert sizes == {True, False}
