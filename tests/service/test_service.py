"""The service answers as Python does, refuses in a sentence, and follows its folder."""

import asyncio
import json
import os
import re
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from starlette.exceptions import HTTPException

from core import Recommender, read_templates
from core.cli import main
from core.service import schemas
from core.service.answers import Answers
from core.service.app import create_app
from core.service.lanes import LARGEST_GROUP, Lane
from core.service.watching import WatchedModel
from tests.synthetic import logged, tangled_log

SIGNED = {"Authorization": "Bearer secret"}
FACTS = [["actor", "P0"], ["genre", "Nobody's"]]


def client_of(watched):
    return TestClient(create_app(watched, "secret"), headers=SIGNED)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "model"
    Recommender.train(logged(tangled_log()), device="cpu", settings={"steps": 2, "question": "calendar"}).save(folder)
    with client_of(WatchedModel(folder, "cpu")) as client:
        yield client, Recommender.load(folder, "cpu")


def assert_rows(rows, table):
    assert len(rows) == len(table) > 0
    for row, (_, expected) in zip(rows, table.astype(object).iterrows(), strict=True):
        assert list(row) == list(table.columns)
        for name, value in expected.items():
            if isinstance(value, pd.Timestamp):
                assert pd.Timestamp(row[name]).tz_localize(None) == value
            elif isinstance(value, list | tuple):
                assert row[name] == json.loads(json.dumps(value))
            else:
                assert row[name] == (None if pd.isna(value) else value), name


@pytest.mark.parametrize(
    ("method", "verb", "asked", "shape"),
    [
        ("GET", "recommend", {"user": "u5"}, schemas.Recommendations),
        ("GET", "recommend", {"user": "u5", "k": 30, "reasons": 3, "repeats": True}, schemas.Recommendations),
        ("GET", "recommend", {"user": "u7", "entity": "P0", "relation": "actor"}, schemas.Recommendations),
        ("POST", "recommend", {"history": ["i1", "i4"], "reasons": 1}, schemas.Recommendations),
        ("POST", "recommend", {"history": []}, schemas.Recommendations),
        ("POST", "recommend", {"user": "u0", "only": ["i1", "i2", "i23"], "without": ["i2"]}, schemas.Recommendations),
        ("GET", "similar", {"item": "i1", "k": 4, "reasons": 2}, schemas.SimilarItems),
        ("GET", "audience", {"item": "i1", "k": 5, "reasons": 1, "by": "rank"}, schemas.Audience),
        ("POST", "audience", {"facts": FACTS}, schemas.Audience),
    ],
)
def test_a_list_equals_pythons_and_has_its_documented_shape(served, method, verb, asked, shape):
    client, model = served
    answer = client.request(method, f"/{verb}", **{"params" if method == "GET" else "json": asked}).json()
    assert_rows(answer["users" if verb == "audience" else "items"], getattr(model, verb)(**asked))
    assert shape.model_validate(answer).model_dump(mode="json", exclude_unset=True) == answer
    assert answer.get("unknown_facts", []) == FACTS[1:] * ("facts" in asked)


def test_candidates_limit_the_list(served):
    for candidates in ["i22", "i23"], []:
        items = served[0].post("/recommend", json={"user": "u0", "candidates": candidates}).json()["items"]
        assert sorted(row["item_id"] for row in items) == candidates


def test_an_explanation_equals_pythons(served):
    client, model = served
    item = model.history("u5").item_id[0]
    answer, why = client.get(f"/explain?user=u5&item={item}&paths=1000").json(), model.explain("u5", item)
    schemas.Explained.model_validate(answer)
    assert [answer[name] for name in ("score", "logit", "prior")] == [why.score, why.logit, why.prior]
    assert_rows(answer["paths"], why.paths)
    assert_rows(answer["prior_parts"], why.prior_parts)
    brief = client.get(f"/explain?user=u5&item={item}&paths=1").json()
    assert (brief["paths"], brief["path_count"]) == (answer["paths"][:1], len(why.paths))
    visitor = {"history": model.history("u5").item_id.tolist(), "item": "i22"}
    assert_rows(
        client.post("/explain", json=visitor | {"paths": 1000}).json()["paths"], model.explain(None, **visitor).paths
    )


def test_reasons_equal_pythons_and_follow_the_templates(plus, tmp_path):
    plus.save(tmp_path / "model")
    own = read_templates({"crowd": dict.fromkeys(read_templates()["crowd"], "Kunden")})
    client = TestClient(create_app(WatchedModel(tmp_path / "model", "cpu"), "secret", own), headers=SIGNED)
    answer = client.get("/recommend?user=u5&reasons=3")
    assert_rows(answer.json()["items"], plus.recommend("u5", reasons=3, templates=own))
    assert "Kunden" in answer.text
    item = answer.json()["items"][0]["item_id"]
    assert_rows(
        client.get(f"/explain?user=u5&item={item}&k=2").json()["reasons"], plus.reasons("u5", item, 2, templates=own)
    )


def test_only_health_and_the_docs_need_no_token(served):
    client = TestClient(served[0].app)
    document = client.get("/openapi.json").json()
    routes = [(method, path) for path, each in document["paths"].items() for method in each if path != "/health"]
    assert len(routes) == 7 and document["security"] == [{"token": []}]
    for method, path in [*routes, ("get", "/nowhere")]:
        for header in b"", b"Bearer", b"Bearer secre", b"Basic secret", "Bearer sécret".encode():
            answer = client.request(method, path, headers={"Authorization": header})
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert client.get("/health").json()["status"] == "ok"


def test_the_docs_load_nothing_from_elsewhere(served):
    client = TestClient(served[0].app)
    page = client.get("/").text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert "://" not in page and len(links) == 3
    assert [client.get(link).status_code for link in links] == [200] * 3


@pytest.mark.parametrize(
    ("target", "body", "status", "sentence"),
    [
        ("/recommend?user=nobody", None, 404, "Unknown user id 'nobody'."),
        ("/explain?user=u1&item=", None, 404, "Unknown item id ''."),
        ("/recommend", None, 422, "The query lacks 'user'."),
        ("/recommend?user=u1&k=1001", None, 422, "Input should be less than or equal to 1000, for 'k'."),
        ("/recommend?user=u1&reason=1", None, 422, "The query has no place for 'reason'."),
        ("/recommend?user=u1&relation=actor", None, 422, "A relation narrows"),
        ("/recommend", "{}", 422, "Give either a user or a history."),
        ("/recommend", '{"history": [7]}', 422, "Unknown item id '7'."),
        ("/recommend", '{"history": ["\\ud800"]}', 422, "Input should be a valid string"),
        ("/recommend", '{"\\ud800": 1}', 422, ""),
        ("/recommend", '{"user": ', 422, "The body must be a JSON object"),
        ("/recommend", "[]", 422, "The body must be a JSON object"),
        pytest.param("/recommend", '{"history": [' + '"i1",' * 2000 + '"i1"]}', 422, "List should have at", id="long"),
        pytest.param("/recommend", " " * 1_000_001, 413, "A request may hold 1,000,000 bytes", id="large"),
        ("/audience", '{"facts": [["colour", "red"]]}', 422, "Unknown relation 'colour'"),
    ],
)
def test_a_mistake_gets_one_sentence(served, target, body, status, sentence):
    headers = {"Content-Type": "application/json"}
    answer = served[0].request("POST" if body else "GET", target, content=body, headers=headers)
    assert answer.status_code == status and list(answer.json()) == ["detail"]
    assert answer.json()["detail"].startswith(sentence) and "\n" not in answer.json()["detail"]


def test_lists_that_are_worked_out_together_equal_those_asked_alone(served, monkeypatch):
    (client, model), groups, each = served, [], Answers.recommend_each

    def slowly(self, users, *options):
        groups.append(len(users))
        time.sleep(0.1)
        return each(self, users, *options)

    monkeypatch.setattr(Answers, "recommend_each", slowly)
    asked = [{"user": user, "k": k, "reasons": 2} for user in ("u9", "u3", "nobody", "u3", "grump") for k in (2, 5)]
    with ThreadPoolExecutor(len(asked)) as pool:
        answers = list(pool.map(lambda query: client.get("/recommend", params=query), asked))
    assert sum(groups) == len(asked) > len(groups)
    for query, answer in zip(asked, answers, strict=True):
        if query["user"] == "nobody":
            assert answer.status_code == 404
        else:
            found, expected = pd.DataFrame(answer.json()["items"]), model.recommend(**query)
            pd.testing.assert_frame_equal(found.iloc[:, :7], expected.iloc[:, :7], atol=1e-5)


def test_a_lane_bounds_its_groups_and_its_queue_and_then_takes_more():
    lane, go = Lane(most_waiting=LARGEST_GROUP + 3), Event()

    async def ask():
        works = [lane.alone(lambda: go.wait(10)), *(lane.together(1, "a", len) for _ in range(LARGEST_GROUP + 2))]
        waiting = [*map(asyncio.create_task, works)]
        await asyncio.sleep(0)
        with pytest.raises(HTTPException, match="429"):
            await lane.alone(list)
        go.set()
        return [*await asyncio.gather(*waiting), await lane.together(1, "a", len)]

    assert asyncio.run(ask()) == [True, *[LARGEST_GROUP] * LARGEST_GROUP, 2, 2, 1]


@pytest.fixture
def newer(plus):
    return plus.update(pd.DataFrame({"user_id": ["a newcomer", "u5"], "item_id": ["i1", "i22"]}))


def test_a_replaced_folder_is_picked_up_without_a_failed_request(plus, newer, tmp_path):
    plus.save(folder := tmp_path / "model")
    before, after = (model.recommend("u5").score.tolist() for model in (plus, newer))
    with client_of(WatchedModel(folder, "cpu")) as client, ThreadPoolExecutor() as pool:
        version, seen, deadline = client.get("/health").json()["version"], [], time.monotonic() + 60
        while after not in seen and time.monotonic() < deadline:
            seen.append([row["score"] for row in client.get("/recommend?user=u5").json()["items"]])
            if len(seen) == 1:
                pool.submit(newer.save, folder, force=True)
        assert seen == [before] * (len(seen) - 1) + [after] and before != after
        assert client.get("/recommend?user=a newcomer").status_code == 200
        assert client.get("/health").json()["version"] != version


def test_a_folder_that_is_gone_or_half_copied_leaves_the_earlier_model_in_service(plus, newer, tmp_path, caplog):
    plus.save(folder := tmp_path / "model")
    newer.save(source := tmp_path / "newer")
    client = client_of(watched := WatchedModel(folder, "cpu"))

    def state():
        watched.refresh()
        return client.get("/health").json()["status"], client.get("/recommend?user=a newcomer").status_code

    shutil.rmtree(folder)
    assert state() == ("stale", 404) and client.get("/recommend?user=u5").status_code == 200
    shutil.copytree(source, folder)
    os.truncate(folder / "paths.safetensors", 10)
    assert state() == state() == ("stale", 404) and caplog.text.count("paths.safetensors is truncated") == 1
    shutil.copy(source / "paths.safetensors", folder)
    assert state() == ("ok", 200)


def test_a_model_whose_folder_was_replaced_while_it_opened_is_opened_again(plus, newer, tmp_path, monkeypatch):
    plus.save(folder := tmp_path / "model")
    load = Recommender.load

    def interrupted(*arguments):
        monkeypatch.undo()
        return load(*arguments), newer.save(folder, force=True)

    monkeypatch.setattr(Recommender, "load", lambda *arguments: interrupted(*arguments)[0])
    assert WatchedModel(folder, "cpu").current.model.data.digest == newer.data.digest


def test_a_baseline_gives_lists_and_says_what_it_cannot(plus, tmp_path):
    Recommender.train(plus.data, "popularity", device="cpu").save(tmp_path / "model")
    client = client_of(WatchedModel(tmp_path / "model", "cpu"))
    assert len(client.get("/recommend?user=u5").json()["items"]) == 10
    for target in "/recommend?user=u5&reasons=1", "/explain?user=u5&item=i1", "/similar?item=i1":
        assert (answer := client.get(target)).status_code == 422 and "popularity does not" in answer.text


def test_a_refusal_names_no_verb_that_has_no_route(plus, tmp_path):
    Recommender.train(plus.data, "item-knn", device="cpu").save(tmp_path / "model")
    answer = client_of(WatchedModel(tmp_path / "model", "cpu")).get("/explain?user=u5&item=i1")
    assert answer.json() == {"detail": "The model item-knn does not score along paths, so it has none to show."}


def test_a_port_in_use_is_refused_in_a_sentence(plus, tmp_path, capsys):
    plus.save(tmp_path / "model")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", str(tmp_path / "model"), "--port", str(taken.getsockname()[1])]) == 1
    assert re.fullmatch(r"kpar: Cannot listen on 127.0.0.1:\d+ \(.*\): change --port.*\n", capsys.readouterr().err)
