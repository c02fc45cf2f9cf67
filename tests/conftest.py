import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from projects import ENVIRONMENT, ROOT, TINY, commit, copy_of, copy_source, run, set_params
from windows import sitecustomize

from callbox.project.pipeline import COMMAND, dvc_yaml

WINDOWS_RULES = Path(sitecustomize.__file__)
ENVIRONMENT["PYTHONPATH"] = str(WINDOWS_RULES.parent)
# Tests run side by side, and torch's threads would spin on a core that another test needs.
os.environ["OMP_WAIT_POLICY"] = ENVIRONMENT["OMP_WAIT_POLICY"] = "passive"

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
    # One worker starts on the longest file, and so trains the project while the others run quick tests.
    items.sort(key=lambda item: item.path.name != "test_pipeline.py")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real recordings and tables in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def common(tmp_path_factory, worker_id):
    """The temporary folder that all workers share."""
    folder = tmp_path_factory.getbasetemp()
    return folder if worker_id == "master" else folder.parent


@pytest.fixture(scope="session")
def watch(common, tmp_path_factory):
    """An environment in which every Python process logs each host that it looks up or connects to."""
    code = tmp_path_factory.mktemp("watcher")
    (code / "sitecustomize.py").write_text(WINDOWS_RULES.read_text() + WATCHER)
    (folder := common / "watch").mkdir(exist_ok=True)
    (folder / "network.log").touch()
    return {
        "PYTHONPATH": str(code),
        "NETWORK_LOG": str(folder / "network.log"),
        "XDG_CONFIG_HOME": str(folder),
    }


@pytest.fixture(scope="session")
def project(common, tmp_path_factory, watch):
    """This repository with tiny params, run and committed. Tests that change it work on a copy."""
    with FileLock(common / "project.lock"):
        if not (folder := common / "project").exists():
            build_project(folder, watch)
    assert (folder / "report.html").exists(), "another worker failed to build the project"
    return copy_of(folder, tmp_path_factory.mktemp("project"))


def build_project(folder, watch):
    copy_source(folder / "src")
    run("git", "init", cwd=folder)
    run("dvc", "init", cwd=folder)
    for name in ("params.yaml", ".gitignore", ".dvcignore", ".dvc/config"):
        shutil.copy(ROOT / name, folder / name)
    # With digests, as in a user's project. DVC takes seconds a stage to rewrite a lock that lists each file.
    (folder / "dvc.yaml").write_text(dvc_yaml(from_source=False).replace(COMMAND, "python src/stage.py "))
    set_params(folder, TINY)
    run("dvc", "repro", cwd=folder, env=watch)
    commit(folder)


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
