"""Who gets private data from a real server, and that a guest gets the sample and nothing else."""

import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus

from core import Dataset
from explorer.server import access
from tests.explorer.harness import APP, WATCHED, Visitor, serving
from tests.explorer.provider import ENTRA, GOOGLE, OKTA, providing
from tests.explorer.wire import OWNERS, Caller, direct

ROOT = APP.parents[1]
PAGES = ["", *(file.parent.name for file in APP.with_name("pages").glob("*/page.py") if file.parent.name != "user")]
SAMPLES = ["Sample films", "Sample shop"]
EVERYTHING = ["bookshop", *SAMPLES, "ledger"]


@pytest.fixture(scope="module")
def servers(tmp_path_factory, home, model):
    """Four at once, with one empty cache and private data. Three run the Procfile; two of those have no model."""
    folder = tmp_path_factory.mktemp("deployed")
    model.data.save(folder / "data" / "datasets" / "ledger")
    procfile = f"cd '{ROOT}' && exec {(ROOT / 'Procfile').read_text().removeprefix('web:')}"
    common = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": WATCHED,
        "no_proxy": "*",
    }
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        provider = stack.enter_context(providing())
        login = {"KPAR_SECRETS": provider.secrets, "KPAR_ALLOWED_USERS": "bo@example.org, ann@example.org"}
        kinds = {
            "public": {"shell": procfile},
            "guarded": {"shell": procfile, "KPAR_PROXY_GUARDS": "true"},
            "login": {"shell": procfile, "model": home / "bookshop", **login},
            "local": {"model": home / "bookshop", "STREAMLIT_SERVER_ENABLE_AGENT_API": "true"},
        }
        addresses = pool.map(lambda kind: stack.enter_context(serving(folder, **kind, **common)), kinds.values())
        started = SimpleNamespace(**dict(zip(kinds, addresses, strict=True)), folder=folder, provider=provider)
        started.log = lambda: "".join(file.read_text() for file in folder.glob("*.log"))
        started.token = re.search(r"\?token=(\S+)", started.log())[1]
        yield started
    assert "OUTSIDE" not in started.log() and "Traceback" not in started.log(), started.log()


def assert_is_guest(caller, servers, pages=("data",)):
    for path, data in product(pages, ["opened", "sample"]):
        page = caller.open(path, data=data, user="u20")
        assert page.datasets == ["Choose one"] * (data == "opened") + SAMPLES
        assert not page.of("exception") and not page.of("file_uploader")
        assert not {"Train it", "Run evaluation", "Cancel", "Import", "Delete for good"} & set(page.buttons)
        for secret in "bookshop", "ledger", "Book 1", "Cleo", str(servers.folder.parent), str(ROOT):
            assert secret.encode() not in caller.received
    assert caller.upload() == 403


def test_a_first_launch_shows_the_sample_with_no_training(servers):
    with Caller(servers.public) as caller:
        assert "Top 10" in caller.open().text
    assert "TRAINING" not in servers.log()


def test_a_visitor_with_the_token_gets_everything(servers):
    with Caller(servers.local, headers={"Origin": servers.local}) as caller:
        assert caller.open("data").datasets == EVERYTHING
        assert caller.upload() == 204


def test_no_page_gives_a_guest_what_a_trusted_visitor_just_saw(servers):
    with Caller(servers.local) as owner, Caller(servers.local, guest=True) as guest:
        owner.open(data="opened", user="u20")
        assert b"Book 1" in owner.received
        assert_is_guest(guest, servers, PAGES)
        untrained = guest.open(model="ease")
        assert access.READ_ONLY in untrained.text and not untrained.buttons
        there, not_there = (guest.open(data=f"added:{name}").notices for name in ("ledger", "nobody"))
        assert [notice.replace("ledger", "nobody") for notice in there] == not_there
        assert "“ledger” is not open to guests" in there[0] and "added:" not in there[0]


def test_a_guest_compares_the_samples_models_and_no_ones_lists(servers, model):
    for data in model.data, Dataset.load("sample"):
        (folder := servers.folder / "data" / "lists" / data.digest[:24]).mkdir(parents=True)
        model.recommend_all(k=3)[["user_id", "item_id", "rank"]].to_parquet(folder / "in production.parquet")
    secrets = b"in production", b"bookshop", b"Book ", b'"u7"'
    with Caller(servers.local) as owner, Caller(servers.local, guest=True) as guest:
        owner.open("compare", angle="users", user="u7")
        assert all(word in owner.received for word in secrets)
        shown = guest.open("compare").text
        assert "kpar and kpar-plus share" in shown and "sample of 100 users" in shown
        for view in {}, {"data": "opened"}, {"data-a": "opened", "side-a": "kpar"}:
            page = guest.open("compare", **view, angle="users")
            assert not any(word in guest.received for word in secrets)
        assert "not open to guests" in page.text
    shutil.rmtree(folder.parent)


def test_a_link_to_any_page_works_as_a_servers_first_request(servers):
    """Streamlit would take the folder pages/ for a list of its own, in which there is no such page."""
    with Caller(servers.guarded) as caller:
        assert "Is the model any good" in caller.open("evaluation").text


@pytest.mark.parametrize("token", [None, "", "guess"])
def test_without_the_token_a_caller_on_loopback_is_a_guest_and_is_told_the_way_in(servers, token):
    (cookie,) = OWNERS[servers.local]
    with Caller(servers.local, headers=token is not None and {"Cookie": f"{cookie}={token}"}, guest=True) as caller:
        assert_is_guest(caller, servers)
        assert "open the link with a token" in caller.open("data").text
        assert servers.token.encode() not in caller.received


@pytest.mark.browser
def test_the_token_moves_from_the_link_to_a_cookie(servers, own_cookies):
    visitor = Visitor(own_cookies, servers.local, guest=True)
    assert "Book 7" not in visitor.open("data", token="guess").text and not visitor.link
    assert "Book 9" in visitor.open("item", item="b9", token=servers.token).text
    assert visitor.link == {"item": ["b9"]} and servers.token not in visitor.page.evaluate("document.cookie")
    assert "Book 8" in visitor.open("item", item="b8").text


def test_only_the_server_on_loopback_has_a_token_and_no_one_else_can_read_it(servers):
    file = servers.folder / "cache" / "token"
    assert servers.log().count("token=") == 1
    assert file.read_text() == servers.token and file.stat().st_mode & 0o777 == 0o600
    cookie = f"kpar_token_{servers.public.rpartition(':')[2]}={servers.token}"
    with Caller(servers.public, headers={"Cookie": cookie}) as caller:
        assert_is_guest(caller, servers)


@pytest.mark.parametrize("path", ["_stcore/metrics", "_stcore/agent/openapi.json"])
def test_a_route_that_the_gate_does_not_know_is_refused(servers, path):
    assert direct().get(f"{servers.local}/{path}").status_code == 404


@pytest.mark.parametrize("origin", ["http://kpar.example", "http://localhost:1"])
def test_a_page_of_another_site_cannot_connect(servers, origin):
    with pytest.raises(InvalidStatus), Caller(servers.local, headers={"Origin": origin}):
        pass


def test_a_proxy_that_is_declared_a_guard_gets_everything(servers):
    with Caller(servers.guarded, "kpar.example", {"X-Forwarded-For": "192.0.2.1"}) as caller:
        assert caller.open("data").datasets == EVERYTHING[1:]
        assert caller.upload() == 204


def test_a_guest_reads_no_path_in_an_error(servers):
    damaged = servers.folder / "cache" / "models" / Dataset.load("sample").digest[:24] / "ease"
    damaged.mkdir(parents=True)
    with Caller(servers.local) as owner, Caller(servers.public) as guest:
        assert str(damaged) in owner.open(data="sample", model="ease").text
        assert guest.open(model="ease").notices and str(servers.folder).encode() not in guest.received
    shutil.rmtree(damaged)


@pytest.mark.parametrize(
    ("name", "count", "size", "is_told"),
    [("edit", 900, 1, True), ("user", 1, 10**4, True), ("edit", 5000, 1, False), ("user", 1, 10**6, False)],
)
def test_a_crafted_link_is_set_aside_before_any_work(servers, name, count, size, is_told):
    """The largest never reach the app: Streamlit drops them, without a word."""
    with Caller(servers.local) as caller:
        page = caller.open(**{name: [f"add:b{number}" * size for number in range(count)]})
        assert "Top 10" in page.text and b"add:b" not in caller.received
        assert ["set aside" in notice for notice in page.notices] == [True] * is_told


@pytest.mark.browser
def test_a_download_goes_only_to_the_browser_that_asked_for_it(servers, own_cookies):
    owner = Visitor(own_cookies, servers.local).open(user="u20")
    with owner.page.expect_download() as download:
        owner.widget("recommendations-csv").get_by_role("button").click()
    assert b"u20" in download.value.path().read_bytes()
    with direct() as guest:
        assert guest.get(download.value.url).status_code == 404
        assert "kpar_browser" in guest.get(servers.local).cookies
        assert guest.get(download.value.url).status_code == 404
    assert owner.page.evaluate("async (url) => (await fetch(url)).status", download.value.url) == 200


def test_a_browser_that_kept_the_page_but_no_cookie_is_given_one(servers):
    kept = {"If-None-Match": direct().get(servers.local).headers["ETag"]}
    answer = direct().get(servers.local, headers=kept)
    assert answer.status_code == 304 and "kpar_browser" in answer.cookies


def test_a_guest_cannot_clear_the_caches(servers):
    """Clearing would also empty the caller's own session, and with it the view that a change of page keeps."""
    with Caller(servers.public) as caller:
        caller.open(model="ease")
        caller.send(clear_cache=True)
        assert "ease on Sample films" in caller.open("item").text


@pytest.fixture
def new_tab(servers, own_cookies):
    """Opens a tab on the server with a login. All of a test's tabs are in one browser."""
    servers.provider.user, servers.provider.user_info, servers.provider.error = GOOGLE, {}, None
    return lambda *path, **view: Visitor(own_cookies, servers.login).open(*path, **view)


def log_in(visitor, outcome="Logged in as Ann"):
    visitor.page.get_by_role("button", name="Log in").click()
    expect(visitor.page.locator("body")).to_contain_text(outcome)


def expect_dataset(visitor, title):
    expect(visitor.widget("control-data").get_by_role("combobox")).to_have_value(title)


@pytest.mark.browser
@pytest.mark.parametrize(
    ("user", "user_info", "outcome", "dataset"),
    [
        (OKTA, OKTA | {"email_verified": True}, "Logged in as Ann", "bookshop"),
        (OKTA, OKTA | {"email_verified": False}, "Ann@example.org is not verified", "Sample films"),
        (ENTRA | {"xms_edov": True}, {}, "Logged in as Ann", "bookshop"),
    ],
    ids=["okta", "okta-unverified", "entra"],
)
def test_each_providers_own_proof_lets_a_listed_user_in(servers, new_tab, user, user_info, outcome, dataset):
    servers.provider.user, servers.provider.user_info = user, user_info
    log_in(visitor := new_tab("data"), outcome)
    expect_dataset(visitor, dataset)
    assert visitor.page.url == f"{servers.login}/data"


@pytest.mark.browser
def test_a_login_that_the_provider_refuses_says_why(servers, new_tab):
    with Caller(servers.login) as caller:
        assert_is_guest(caller, servers)
    servers.provider.error = {"error": "access_denied", "error_description": "User is *not* assigned."}
    log_in(new_tab("data"), "Your provider refused the login: User is *not* assigned.")


@pytest.mark.browser
def test_a_login_keeps_the_shared_link_and_a_logout_reaches_every_tab(servers, new_tab):
    log_in(first := new_tab("item", item="b9", about="audience"))
    expect(first.page.get_by_test_id("stMain")).to_contain_text("Book 9")
    assert first.link == {"item": ["b9"], "about": ["audience"]}

    second, cookies = new_tab("data", data="added:ledger"), first.page.context.cookies()
    assert "Delete this dataset" in second.text
    first.page.get_by_role("button", name="Log out").click()
    for tab in first, second:
        expect(tab.page.get_by_role("button", name="Log in")).to_be_visible()
    assert "Delete this dataset" not in second.text

    first.page.context.add_cookies(cookies)  # as a tab would have them, had it connected just before the logout
    expect_dataset(new_tab("data"), "Sample films")
