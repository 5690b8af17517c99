"""Saved models: every released format opens, and no mishap costs the earlier one."""

import errno
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from core import Dataset, KparError, Recommender, Report
from core.cli import main
from core.data.importers import update_tables
from tests.oracles import all_logits

FIXTURES = Path(__file__).with_name("fixtures")
RELEASED = {
    f"{file.parent.name}/{name}": expected
    for file in sorted(FIXTURES.glob("format-*/expected.json"))
    for name, expected in json.loads(file.read_text()).items()
}


@pytest.mark.parametrize("folder", RELEASED)
def test_a_released_model_opens_and_scores_as_it_did_and_so_does_its_copy(folder, tmp_path):
    expected, opened = RELEASED[folder], Recommender.load(FIXTURES / folder, "cpu")
    opened.save(tmp_path / "copy")
    for model in opened, Recommender.load(tmp_path / "copy", "cpu"):
        assert model.name == Path(folder).name and len(model.data.interactions) == expected["interactions"]
        np.testing.assert_allclose(model.recommend("u2", k=100).score, expected["scores"], atol=1e-5)
        if "with_repeats" in expected:
            again = model.recommend("u2", k=100, repeats=True)
            np.testing.assert_allclose(again.score, expected["with_repeats"], atol=1e-5)
        if model.abilities.new_items:
            audience = model.audience(facts=[("actor", "P0"), ("genre", "G1")])
            np.testing.assert_allclose(audience.score, expected["audience"], atol=1e-5)


def test_a_dataset_of_format_3_opens_whole_and_its_plan_still_reads_its_log():
    data = Dataset.load(FIXTURES / "format-3/dataset")
    assert data.digest == "f277fcdb2ce18aafc54f7c68a4dce123a8c7ab4f95c1ccace5c0f89fa12fcbff"
    assert (len(data.events), len(data.interactions), len(data.dislikes)) == (267, 156, 25)
    assert data.users.loc["u3", "region"] == "south" and len(data.earlier_digests) == 1
    row = {"user_id": "new", "item_id": "i1", "timestamp": 1_720_000_000, "rating": 2, "quantity": 1}
    assert len(update_tables(data, pd.DataFrame([row]))[0].dislikes) == 26


def test_a_report_of_format_3_keeps_its_figures_segments_and_lists():
    report = Report.load(FIXTURES / "reports/format-3")
    assert report.leaderboard["ndcg@10"][:2].tolist() == pytest.approx([0.35277296, 0.27316097])
    assert report.user_segments["value"][:2].tolist() == pytest.approx([0.171971, 0.533575], abs=1e-6)
    assert report.exposure["popularity@10"][0] == pytest.approx(6.275)


@pytest.fixture
def saved(plus, tmp_path):
    plus.save(tmp_path / "model")
    plus.data.save(tmp_path / "data")
    return tmp_path / "model"


def train_again(saved):
    return ["train", str(saved.with_name("data")), "--out", str(saved), "--force", "--set", "steps=10"]


@pytest.mark.parametrize("full_at", [".partial", "paths.safetensors"])
def test_a_full_disk_leaves_the_earlier_model(plus, saved, monkeypatch, capsys, full_at):
    write = Path.write_bytes

    def write_half(path, content):
        if not path.name.endswith(full_at):
            return write(path, content)
        write(path, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert main(train_again(saved)) == 1
    assert "No space left" in capsys.readouterr().err
    pd.testing.assert_frame_equal(all_logits(Recommender.load(saved, "cpu")), all_logits(plus), atol=1e-6)


def test_a_killed_training_leaves_the_earlier_model_and_resumes(plus, saved, monkeypatch):
    from core.models.kpar_plus.trainer import PlusTrainer

    killer = f"""
import os, signal
from core.cli import main
from core.models.kpar_plus.trainer import PlusTrainer
loss = PlusTrainer.loss
PlusTrainer.loss = lambda *given: os.kill(os.getpid(), signal.SIGKILL) if given[1] == 7 else loss(*given)
main({train_again(saved)!r})
"""
    assert subprocess.run([sys.executable, "-c", killer]).returncode == -signal.SIGKILL
    assert Recommender.load(saved).settings == plus.settings

    steps, loss = [], PlusTrainer.loss
    monkeypatch.setattr(PlusTrainer, "loss", lambda self, step, random: steps.append(step) or loss(self, step, random))
    assert main(train_again(saved)) == 0
    last = int(Recommender.load(saved).curve["step"].iloc[-1])  # so brief a training may stop early
    assert last > 6 and steps == list(range(6, last))
    assert Recommender.load(saved).settings["steps"] == 10


@pytest.mark.parametrize(("change", "message"), [(lambda x: x[:-1], "truncated"), (lambda x: x[:-1] + b"?", "altered")])
def test_damaged_weights_are_refused_by_name(saved, change, message):
    weights = saved / "weights.safetensors"
    weights.write_bytes(change(weights.read_bytes()))
    with pytest.raises(KparError, match=f"weights.safetensors .* {message}"):
        Recommender.load(saved)


def test_a_loaded_model_outlives_its_folder_and_a_what_if_is_not_saved(plus, saved):
    model = Recommender.load(saved, "cpu")
    shutil.rmtree(saved)
    pd.testing.assert_frame_equal(model.recommend("u5"), plus.recommend("u5"))
    with pytest.raises(KparError, match="what-if"):
        model.edit(add={"u5": ["i1"]}).save(saved)
