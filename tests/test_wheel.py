"""The built wheel, installed outside the checkout, runs the explorer and the service."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tests.explorer.harness import serving
from tests.explorer.wire import OWNERS, Caller, direct

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = "core", "explorer", "assets"
OUTSIDE = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "KPAR_TOKEN")}


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments, "--no-deps", "--no-index"], check=True)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The wheel, and the files that should be in it. It is built from a copy, which leaves the checkout clean."""
    source = tmp_path_factory.mktemp("source")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", ".DS_Store"))
    files = {file.relative_to(source).as_posix() for file in source.rglob("*") if file.is_file()}
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, source)
    wheels = tmp_path_factory.mktemp("wheels")
    pip("wheel", source, "--no-build-isolation", "--wheel-dir", wheels)
    shutil.rmtree(source)
    return next(wheels.glob("*.whl")), files


def test_the_wheel_holds_the_packages_whole_and_nothing_else(built):
    wheel, files = built
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == files


@pytest.fixture(scope="module")
def environment(built, tmp_path_factory):
    environment = tmp_path_factory.mktemp("environment")
    venv.create(environment, symlinks=True)
    pip("--python", environment / "bin" / "python", "install", "--no-compile", built[0])
    # Borrows the dependencies. A folder named in a .pth file has its own .pth files, and so the checkout, left out.
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = [environment / "bin" / "python", "-c", "import explorer; print(explorer.__file__)"]
    assert subprocess.check_output(where, cwd=environment, env=OUTSIDE, text=True).startswith(str(environment))
    return environment


def test_kpar_serve_answers_on_loopback_with_the_token_that_it_prints(environment, plus, tmp_path):
    plus.save(tmp_path / "model")
    command = [environment / "bin" / "kpar", "serve", "model", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, env=OUTSIDE, stderr=subprocess.PIPE, text=True) as server:
        try:
            printed = server.stderr.readline() + server.stderr.readline()
            address, token = re.search(r"at (http://127.0.0.1:\d+),.*\n.*Bearer (\S{40,})", printed).groups()
            signed, target = {"Authorization": f"Bearer {token}"}, f"{address}/recommend?user=u5&reasons=1"
            items = direct().get(target, headers=signed).json()["items"]
            pd.testing.assert_frame_equal(
                *(x.iloc[:, :6] for x in (pd.DataFrame(items), plus.recommend("u5", reasons=1)))
            )
            assert direct().get(target).status_code == 401
            assert direct().get(f"{address}/docs/files/swagger-ui-bundle.js").ok
        finally:
            server.send_signal(signal.SIGINT)
        assert not server.stderr.read().strip()


def test_kpar_explore_serves_the_sample_from_a_new_environment(environment, tmp_path):
    for opener in tmp_path / "xdg-open", tmp_path / "open":
        opener.write_text('#!/bin/sh\nprintf %s "$1" > opened')
        opener.chmod(0o700)
    settings = {"PYTHONPATH": str(ROOT / "tests" / "explorer" / "watch"), "STREAMLIT_SERVER_HEADLESS": "false"}
    explore = f"PATH='{tmp_path}':$PATH exec '{environment}/bin/kpar' explore --port $PORT"
    with serving(tmp_path, shell=explore, **settings) as address, Caller(address) as caller:
        page = caller.open()
        assert "Top 10" in page.text and not page.notices and not page.of("exception")
        assert {"kpar_graph", "kpar_picker", "kpar_table"} <= {
            part.component_name for part in page.of("bidi_component")
        }
        assert b".kpar-finding {" in caller.received
        assert caller.session.custom_theme.light.primary_color == "#3b55d4"
        assert not caller.session.config.gather_usage_stats
        assert not caller.session.initialize.recommend_skills_install
        opened = (tmp_path / "opened").read_text()
        assert opened.startswith(f"{address}/?token=") and (tmp_path / "cache" / "token").read_text() not in opened
        assert [dict(direct().get(opened, allow_redirects=False).cookies) for _ in range(2)] == [OWNERS[address], {}]
        assert caller.open("data").of("file_uploader"), "the printed token makes a visitor trusted"
    log = next(tmp_path.glob("*.log")).read_text()
    assert "OUTSIDE" not in log and "Traceback" not in log, log
