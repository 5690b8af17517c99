"""From a shop's two exports to an explanation, on the command line."""

import json

from core.cli import main
from tests.shop import FILM_WORDS, write_exports


def test_import_train_explain(tmp_path, monkeypatch, capsys):
    write_exports(tmp_path)
    monkeypatch.chdir(tmp_path)
    for line in (
        "import --interactions orders.csv --items products.csv --out shop",
        "train shop --out shop-model",
        "explain shop-model --user C002 --item C-001 --output json",
    ):
        earlier = "".join(capsys.readouterr())
        assert not FILM_WORDS.search(earlier)
        assert main(line.split()) == 0
    printed = capsys.readouterr().out
    assert not FILM_WORDS.search(printed)
    paths = json.loads(printed)["paths"]
    assert any("brand Cinder & Co with Cinder & Co Grinder" in path["text"] for path in paths)
    assert sum(path["contribution"] for path in paths) > 0
