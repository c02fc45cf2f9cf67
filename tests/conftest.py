import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from projects import ENVIRONMENT, ROOT, TINY, commit, copy_source, run, set_params
from windows import sitecustomize

WINDOWS_RULES = Path(sitecustomize.__file__)
ENVIRONMENT["PYTHONPATH"] = str(WINDOWS_RULES.parent)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

WATCHER = """
import os, sys

def refuse(event, arguments):
    if event in {"socket.getaddrinfo", "socket.gethostbyname", "socket.connect"}:
        with open(os.environ["NETWORK_LOG"], "a") as log:
            print(sys.argv, event, arguments, file=log)
        raise OSError("no network in this test")

sys.addaudithook(refuse)
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A fixture that trains a project has a name that ends in `project`. `make quick` skips its users."""
    for item in items:
        if any(name.endswith("project") for name in item.fixturenames):
            item.add_marker(pytest.mark.trained)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real recordings and tables in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def watch(tmp_path_factory):
    """An environment in which every Python process logs each host that it looks up or connects to."""
    folder = tmp_path_factory.mktemp("watch")
    (folder / "sitecustomize.py").write_text(WINDOWS_RULES.read_text() + WATCHER)
    (folder / "network.log").touch()
    return {
        "PYTHONPATH": str(folder),
        "NETWORK_LOG": str(folder / "network.log"),
        "XDG_CONFIG_HOME": str(folder),
    }


@pytest.fixture(scope="session")
def project(tmp_path_factory, watch):
    """This repository with tiny params, run and committed. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("project")
    copy_source(folder / "src")
    run("git", "init", cwd=folder)
    run("dvc", "init", cwd=folder)
    for name in ("dvc.yaml", "params.yaml", ".gitignore", ".dvcignore", ".dvc/config"):
        shutil.copy(ROOT / name, folder / name)
    set_params(folder, TINY)
    run("dvc", "repro", cwd=folder, env=watch)
    commit(folder)
    return folder


@pytest.fixture(scope="session")
def model(project):
    return project / "models" / "calls" / "model.onnx"


@pytest.fixture(scope="session")
def sites(project):
    return project / "data" / "recordings"


@pytest.fixture(scope="session")
def review_audio(tmp_path_factory):
    """A folder with one recording of `reviews.BOUTS`."""
    import pandas as pd
    import reviews
    import songs

    folder = tmp_path_factory.mktemp("review")
    songs.record(folder, pd.concat(reviews.BOUTS), 20)
    return folder / "audio"
