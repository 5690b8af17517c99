"""After `kpar update`, what was made from the earlier data is still shown, and says so."""

import pandas as pd

from core import Recommender, Upload, evaluate
from explorer.services import datasets, lists, reports, sources
from tests.explorer.test_without_browser import draw, text_of  # noqa: F401

EARLIER = "before an update"


def with_reader(model, user):
    return model.update(pd.DataFrame({"user_id": user, "item_id": ["b0", "b1"]}))


def test_reports_and_lists_outlive_updates_and_are_marked(draw, ledger, model, tmp_path, monkeypatch):  # noqa: F811
    upload = Upload("live.csv", model.recommend_all(10).to_csv(index=False).encode())
    lists.add(model.data, "live", upload)
    evaluate(model.data, "popularity").save(reports.reports_folder() / "old")
    assert EARLIER not in text_of(draw("evaluation")) + text_of(draw("compare"))

    once = with_reader(model, "monday")
    with_reader(with_reader(once, "monday"), "tuesday").save(tmp_path / "updated")
    data = Recommender.load(tmp_path / "updated").data
    assert data.earlier_digests == [once.data.digest, model.data.digest]
    monkeypatch.setenv("KPAR_MODEL", str(tmp_path / "updated"))
    for figure in "leaderboard", "segments", "exposure":
        app = draw("evaluation", figure=figure)
        assert EARLIER in text_of(app) and "kpar-finding" in text_of(app)
    assert "earlier data" in app.selectbox("control-report").options[0]
    assert f"The lists live were uploaded for the data as it was {EARLIER}" in text_of(draw("compare"))

    lists.add(data, "live", upload)
    evaluate(data, "popularity").save(reports.reports_folder() / "new")
    assert EARLIER not in text_of(draw("evaluation")) + text_of(draw("compare"))

    data.save(sources.datasets_folder() / "copy")
    monkeypatch.delenv("KPAR_MODEL")
    datasets.delete(sources.find("added:copy"))
    assert [each.name for each in reports.reports_folder().iterdir()] == ["old"] and lists.saved_for(ledger.data)
