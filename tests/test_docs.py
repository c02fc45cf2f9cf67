"""The docs' commands run, their links lead somewhere, and the reference is that of the code."""

import re
import runpy
import shlex
import signal
import subprocess
import urllib.request

import pytest
from projects import ENVIRONMENT, QUICK, ROOT, run, set_params, stages_run

import callbox

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


def open_review_page(command, folder):
    environment = ENVIRONMENT | {"BROWSER": "true"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            opener.add_handler(urllib.request.HTTPCookieProcessor())
            with opener.open(server.stdout.readline().strip()) as page:
                return page.read().decode()
        finally:
            server.send_signal(signal.SIGTERM)


@pytest.fixture(scope="module")
def tutorial_project(tmp_path_factory):
    """The folder that the tutorial ran in, and the last output of each kind of command."""
    start = folder = tmp_path_factory.mktemp("tutorial")
    outputs = {}
    for command in commands(ROOT / "docs/tutorial.md"):
        if command[0] == "cd":
            folder = (folder / command[1]).resolve()
        elif command[1] == "review":
            outputs["review"] = open_review_page(command, folder)
        else:
            outputs[command[1]] = run(*command, cwd=folder)
        if command[:2] == ["callbox", "init"]:
            set_params(folder / command[2], QUICK)
    return start, outputs


def test_the_tutorial_runs_word_for_word(tutorial_project):
    folder, outputs = tutorial_project
    assert callbox.score(folder / "marsh/calls.txt", folder / "marsh/truth.txt").f1_iou50 > 0.7
    assert "<canvas" in outputs["review"] or "<script" in outputs["review"]
    assert (folder / "detections/detections.csv").is_file()
    assert (folder / "colleague/models/release/model.onnx").is_file() and not stages_run(outputs["repro"])
    assert "not empty" in run("callbox", "sample", "marsh", cwd=folder, ok=False)


def test_the_readme_s_commands_are_the_tutorial_s():
    ours = [command for command in commands(ROOT / "README.md") if command[0] == "callbox"]
    assert ours and all(command in commands(ROOT / "docs/tutorial.md") for command in ours)


def test_the_reference_is_that_of_the_code():
    script = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run `make docs`"


def test_links_lead_to_a_file_and_a_heading():
    def headings(page):
        titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    links = [
        (page, page.parent / (file or page.name), heading)
        for page in PAGES
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    ]
    broken = [
        link for link in links if not link[1].exists() or (link[2] and link[2] not in headings(link[1]))
    ]
    assert links and not broken
