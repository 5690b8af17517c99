"""From uploads to an explanation in the browser alone, and uploads that are awkward or wrong."""

import gzip
import io
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

import core
from explorer.services import datasets, uploads
from tests.explorer.bookshop import AWKWARD
from tests.explorer.harness import APP
from tests.explorer.wire import Caller
from tests.shop import FILM_WORDS, write_exports

DATA = Path(__file__).parents[1] / "data"


def upload(visitor, key, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    visitor.widget(f"upload-{key}").locator("input").set_input_files(file)
    expect(visitor.widget(f"plan-{key}").locator(".kpar-heading").first).to_contain_text(name)
    expect(visitor.page.locator(".stApp")).to_have_attribute("data-test-script-state", "notRunning")


def choose(visitor, key, option):
    visitor.widget(key).scroll_into_view_if_needed()
    visitor.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    visitor.choose(key, option)


def imported(visitor, home, name):
    visitor.click("Import")
    return core.Dataset.load(home / "data" / "datasets" / name)


def expect_text(visitor, *texts):
    for words in texts:
        expect(visitor.page.get_by_test_id("stMain")).to_contain_text(words)


def delete(visitor):
    visitor.page.get_by_text("Delete this dataset").click()
    visitor.click("Delete for good")


@pytest.mark.browser
def test_from_two_exports_to_an_explanation(visitor, home, tmp_path):
    orders, products = write_exports(tmp_path)
    page, seen = visitor.open("data").page, []
    upload(visitor, "interactions", orders.name, orders.read_bytes())
    upload(visitor, "items", products.name, products.read_bytes())
    seen.append(page.inner_text("body"))
    visitor.click("Import")
    saved = home / "data" / "datasets" / "orders"
    digest = core.Dataset.load(saved).digest
    assert digest == core.import_tables(orders, items=products)[0].digest
    assert visitor.column("import-files", "Dropped") == [1, 0]
    assert "dropped, with no user" in visitor.text and "not used: Order No" in visitor.text

    visitor.click("Train it")
    visitor.click("Cancel")
    expect(page.get_by_text("has not been trained")).to_be_visible()
    visitor.click(page.get_by_test_id("stBaseButton-primary"))
    page.reload()
    expect(page.get_by_role("progressbar")).to_be_visible()
    seen.append(page.inner_text("body"))
    with Caller(visitor.address) as other:
        assert "Top 10" in other.open(user="u14").text
        assert "being trained" in other.open("data", data="added:orders").text
    expect(page.get_by_text("Explore it")).to_be_visible(timeout=90_000)
    assert "orders.csv" in visitor.text, "the report outlives a reload too"

    visitor.click("Explore it")
    visitor.pick("user", "C002")
    assert "Cinder & Co Grinder" in visitor.finding and "Cinder & Co" in visitor.node_labels("graph")
    seen.append(page.inner_text("body"))
    with Caller(visitor.address) as other:
        seen += [other.open(path, data="added:orders").text for path in ("item", "attribution", "lab", "overview")]
    assert not FILM_WORDS.search(" ".join(seen))

    visitor.click("Data")
    delete(visitor)
    assert not list(saved.parent.iterdir()) and not (home / "data" / "models" / digest[:24]).exists()


@pytest.mark.browser
def test_unknown_columns_are_asked_for_and_text_stays_text(visitor):
    tag, image, stars = AWKWARD["b0"], AWKWARD["b1"], AWKWARD["b2"]
    name, page = "<img src=x onerror=alert(1)> *a*.csv", visitor.open("data").page
    rows = f"{image};item;date\n{tag};{stars};01/02/2024\n;{tag};02/03/2024\nann;b;03/04/2024\n"
    upload(visitor, "interactions", name, rows.encode())
    expect_text(visitor, name, tag, image, stars)
    expect(page.get_by_role("button", name="Import")).to_be_disabled()
    expect_text(visitor, f"Choose the user column of {name}")
    choose(visitor, "role-interactions-user", image)
    visitor.click("Import")
    error = page.locator(".kpar-notice").inner_text()
    assert name in error and "day or month first" in error and "--dates" not in error
    choose(visitor, "dates", "Day first")
    visitor.click("Import")
    expect_text(visitor, name, tag, image, stars)
    assert not page.get_by_test_id("stMain").locator("img, em, a[href*=invalid]").count()
    delete(visitor)


@pytest.mark.browser
def test_triples_are_linked_and_named_and_a_damaged_dataset_is_deleted(visitor, home):
    tables = {
        "interactions": "user,item\nann,1\nbob,2\n",
        "knowledge": "head,relation,tail\nm1,author,p1\nm2,author,p1\n",
        "links": "item_id,entity_id\n1,m1\n2,m2\n",
        "entities": "entity_id,name\np1,Ursula\n",
        "users": "id,region\nann,North\n",
    }
    visitor.open("data")
    for key, rows in tables.items():
        upload(visitor, key, f"{key}.csv", rows.encode())
    visitor.click("Import")
    data = core.Dataset.load(saved := home / "data" / "datasets" / "interactions")
    assert data.entities["name"].to_dict() == {"p1": "Ursula"} and data.facts["item"].tolist() == [0, 1]
    assert visitor.column("import-files", "Kept") == [2, 1, 2, 2, 1] and data.users["region"].tolist() == ["North", ""]

    (saved / "nodes.parquet").unlink()
    expect_text(visitor.open("data"), f"“interactions” cannot be opened: {saved} is damaged: nodes.parquet is missing")
    visitor.page.get_by_text("Delete it", exact=True).click()
    visitor.click("Delete for good")
    assert not saved.exists()


@pytest.mark.browser
def test_each_question_is_answered_beside_the_preview(visitor, home):
    def case(name):
        for table, file in {"interactions": "orders.csv", "items": "products.csv"}.items():
            if (path := DATA / "cases" / name / file).exists():
                upload(visitor, table, file, path.read_bytes())

    visitor.open("data")
    case("czech")
    expect_text(visitor, "row 2: not UTF-8", "“Encoding”", "1,Čaj černý", "1,Èaj èerný")
    choose(visitor, "encoding-items", "windows-1250")
    assert imported(visitor, home, "orders").items["name"]["1"] == "Čaj černý"

    visitor.click("Add another")
    case("same-titles")
    expect_text(visitor, "“Item” set to artist+track")
    choose(visitor, "role-interactions-item", "artist+track")
    assert len(imported(visitor, home, "orders 2").items) == 3

    visitor.click("Add another")
    case("events")
    choose(visitor, "meaning-6", "ignore")  # view
    assert len(imported(visitor, home, "orders 3").interactions) == 1

    visitor.click("Add another")
    case("co-authors")
    choose(visitor, "separator-items-1", "Not a list")
    assert len(imported(visitor, home, "orders 4").entities) == 3

    visitor.click("Add another")
    case("lost-zeros")
    visitor.click("Import")
    expect_text(visitor, "“Ids such as 7, 007 and 7.0” set to One number")
    choose(visitor, "ids", "One number")
    assert imported(visitor, home, "orders 5").items["name"].tolist() == ["Mug", "Cup", "Pot"]

    visitor.click("Add another")
    upload(visitor, "interactions", "u.data", (DATA / "cases" / "no-header" / "u.data").read_bytes())
    expect_text(visitor, "“Header row” set to 0")
    with visitor.redrawing():
        visitor.widget("header-interactions").locator("input").fill("0")
        visitor.page.keyboard.press("Enter")
    assert len(imported(visitor, home, "u").events) == 3

    visitor.click("Add another")
    for table in "interactions", "items":
        upload(visitor, table, "shop.xlsx", (DATA / "libreoffice" / "shop.xlsx").read_bytes())
    expect_text(visitor, "worksheet Orders", "worksheet Products")
    assert len(imported(visitor, home, "shop").interactions) == 5


@pytest.mark.browser
def test_files_add_up_and_outlive_another_tab_and_a_plan_is_followed(visitor, home):
    visitor.open("data")
    upload(visitor, "interactions", "may.csv", b"Kunde,item\nann,a\n")
    choose(visitor, "role-interactions-user", "Kunde")
    visitor.click("Import")
    visitor.click("Add another")
    upload(visitor, "interactions", "june.csv", b"Kunde,item\nbob,a\n")
    upload(visitor, "interactions", "july.csv", b"Kunde,item\ncy,a\n")
    choose(visitor, "plan", "may")
    for place in "This dataset", "Add another", "Overview", "Data":
        visitor.click(place)
    expect_text(visitor, "june.csv + july.csv · 2 rows")
    assert imported(visitor, home, "june").users.index.tolist() == ["bob", "cy"]


@pytest.fixture
def staging(tmp_path, monkeypatch):
    """The temporary folder of a server that trusts its caller."""
    monkeypatch.setenv("KPAR_PROXY_GUARDS", "true")
    monkeypatch.setenv("KPAR_DATA_DIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return tmp_path


def draft_of(name, content):
    file, draft = io.BytesIO(content), uploads.Draft()
    file.name = name
    draft.add("interactions", [file])
    return draft


@pytest.mark.parametrize("name", ["../up.csv", "a/b", "x" * 300 + ".CSV", "q1.2024.tsv.gz", "a.\0", ".."])
def test_an_upload_is_read_by_its_suffix_and_leaves_nothing_behind(staging, name):
    content = b"user,item\nann,a\n"
    data, report = draft_of(name, gzip.compress(content) if name.endswith(".gz") else content).imported()
    assert data.users.index.tolist() == ["ann"] and report["files"][0]["name"] == name
    assert not list(staging.iterdir())


@pytest.mark.parametrize(("name", "content"), [("a.xlsx", b"user,item\n"), ("b.csv", b""), ("c.csv.gz", b"no")])
def test_a_bad_upload_is_refused_under_its_own_name(staging, name, content):
    (draft := draft_of(name, content)).refresh_previews()
    assert name in draft.previews["interactions"].question


@pytest.mark.parametrize("name", ["", "..", "../x", "/x", ".hidden", "a\0", "x" * 51, "taken"])
def test_a_name_cannot_choose_a_path_or_replace_a_dataset(staging, name):
    (staging / "datasets" / "taken").mkdir(parents=True)
    with pytest.raises(core.KparError, match="name"):
        datasets.folder_for(name)
    assert datasets.free_name("taken.csv") == "taken 2"


def test_a_damaged_dataset_does_not_stop_the_deletion_of_another(staging):
    source = datasets.add("whole", *draft_of("a.csv", b"user,item\nann,a\n").imported())
    (staging / "datasets" / "damaged").mkdir()
    datasets.delete(source)
    assert [each.name for each in (staging / "datasets").iterdir()] == ["damaged"]


@pytest.mark.parametrize("spoiled", ["nodes.parquet", "manifest.json"])
def test_a_damaged_dataset_goes_with_its_models(staging, spoiled):
    source = datasets.add("a", *draft_of("a.csv", b"user,item\nann,a\n").imported())
    (model := source.model_folder("ease")).mkdir(parents=True)
    assert not datasets.damaged()
    Path(source.location, spoiled).write_text("x")
    (notes := Path(source.location, "notes.txt")).write_text("mine")
    assert spoiled in datasets.damaged()[source]
    with pytest.raises(core.KparError, match=r"holds notes\.txt"):
        datasets.delete(source)
    notes.unlink()
    datasets.delete(source)
    assert not list((staging / "datasets").iterdir()) and not model.parent.exists()


def test_the_server_takes_uploads_up_to_the_stated_limit():
    config = tomllib.loads(Path(APP.parent, ".streamlit", "config.toml").read_text())
    assert config["server"]["maxUploadSize"] * 10**6 == core.MAX_UPLOAD_BYTES


@pytest.mark.browser
def test_derived_facts_follow_their_controls_and_outlast_a_change_of_columns(visitor, home):
    products = "item,name,price,mass,brand,shelf\n" + "".join(
        f"i{n},Mug w{n // 4},{n},{n},B{n % 2},{n % 3}\n" for n in range(24)
    )
    upload(visitor.open("data"), "interactions", "mugs.csv", b"user,item\nann,i1\nbob,i2\n")
    upload(visitor, "items", "products.csv", products.encode())
    for key, heading in {"fact_columns": "shelf", "text": "name", "band": "mass"}.items():
        choose(visitor, key, heading)
        visitor.page.keyboard.press("Escape")
    assert list(imported(visitor, home, "mugs").relations) == ["brand", "mass range", "price range", "shelf", "word"]
