"""The lab offers only items that could exist."""

import pytest

pytestmark = pytest.mark.browser


def test_a_role_is_asked_for_after_the_pick_and_one_value_replaces_another(visitor, home, plus):
    (data := plus.data).save(home / "data" / "datasets" / "films")
    plus.save(home / "data" / "models" / data.digest[:24] / "kpar-plus")
    visitor.open("lab", data="added:films", start="known", base="i0", a='["director","G1"]')
    assert visitor.ids("facts-a") == [] and "which is not here" in visitor.text
    visitor.pick("add-a", "G1")
    visitor.pick("add-a", "G2")
    assert visitor.ids("facts-a") == ['["genre","G2"]'] and "In the role" not in visitor.text
    visitor.pick("add-a", "P0")
    visitor.select("as-a", "director")
    assert set(visitor.ids("facts-a")) == {'["genre","G2"]', '["director","P0"]'}
    assert "In the role" not in visitor.text
