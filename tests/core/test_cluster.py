"""The same work on a Ray cluster. The tests share it, and the last one kills a node."""

import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from projects import ENVIRONMENT, copy_of, run, stages_run
from ray_cluster import two_nodes

import callbox
from callbox.core.cluster import ADDRESS
from callbox.core.device import DEVICE


@pytest.fixture(scope="module")
def cluster():
    with two_nodes(gpu=True) as started:
        started.environment[DEVICE] = "cpu"  # since its GPU is not real
        yield started
        assert started.outside.read_text() == ""


def test_stages_give_the_same_files_and_none_is_invalidated(project, cluster, tmp_path):
    copy = copy_of(project, tmp_path)
    assert stages_run(run("dvc", "repro", cwd=copy, env=cluster.environment)) == []
    stages = ["spectrograms@marsh", "propose_from_teacher@round1"]
    output = run("dvc", "repro", "--force", "--single-item", *stages, cwd=copy, env=cluster.environment)
    assert stages_run(output) == stages
    assert (copy / "dvc.lock").read_text() == (project / "dvc.lock").read_text()


@pytest.mark.parametrize("method", ["guided", "consensus"])
def test_refine_gives_the_same_table(sites, model, cluster, tmp_path, method):
    command = ["callbox", "refine", "annotations", "--audio", "audio"]
    command += ["--model", model] if method == "consensus" else []
    run(*command, "-o", tmp_path / "here.txt", cwd=sites / "marsh")
    run(*command, "-o", tmp_path / "there.txt", cwd=sites / "marsh", env=cluster.environment)
    assert (tmp_path / "there.txt").read_text() == (tmp_path / "here.txt").read_text()


def test_another_callbox_on_the_cluster_is_refused(project, sites, model, cluster, tmp_path):
    source = shutil.copytree(project / "src", tmp_path / "src")
    (source / "callbox/more.py").write_text("# another version\n")
    other = cluster.environment | {"PYTHONPATH": f"{source}:{cluster.environment['PYTHONPATH']}"}
    command = ["callbox", "detect", sites / "summit/audio", "--model", model, "-o", tmp_path / "out"]
    assert "has another callbox" in run(*command, env=other, ok=False)


def test_without_the_extra_the_setting_is_explained(sites, model, monkeypatch):
    monkeypatch.setenv(ADDRESS, "127.0.0.1:1")
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(callbox.CallboxError, match="extra `ray`"):
        callbox.detect(sites / "summit/audio", model)


PROBE = """
import json, os, threading, time
from callbox.core.cluster import spread

def where(job, worker):
    device = os.environ["CALLBOX_DEVICE"]
    if job == "fatal" and device == "cuda":
        os._exit(1)
    time.sleep(0.1)
    return device, os.getpid(), threading.get_ident()

def main():
    runs = range(16), ["fatal", *range(15)]
    print(json.dumps([dict(spread(where, jobs, [1] * 16, "probe", gpu=True)) for jobs in runs]))
"""


def test_a_gpu_has_one_process_while_other_machines_help_and_take_over(cluster):
    Path(cluster.environment["PYTHONPATH"], "probe.py").write_text(PROBE)
    said = run(sys.executable, "-c", "import probe; probe.main()", env=cluster.environment | {DEVICE: "auto"})
    calm, crashed = json.loads(re.search(r"^\[\{.*", said, re.MULTILINE)[0])  # Ray may print too
    on_gpu = [(process, thread) for device, process, thread in calm.values() if device == "cuda"]
    assert len(calm) == 16 and 8 <= len(on_gpu) < 16
    assert len({process for process, _ in on_gpu}) == 1 and len(set(on_gpu)) == 2
    assert len(crashed) == 16 and crashed["0"][0] == "cpu"
    assert "3 cores, and 1 GPUs in use" in said and "A GPU's worker has died" in said


def test_a_gpu_of_the_cluster_that_torch_cannot_use_is_no_silent_cpu(sites, model, cluster, tmp_path):
    command = [
        "callbox",
        "detect",
        sites / "summit/audio",
        "--model",
        model.with_suffix(".pt"),
        "-o",
        tmp_path,
    ]
    assert "torch finds no CUDA card" in run(*command, env=cluster.environment | {DEVICE: "auto"}, ok=False)


def test_detect_loses_no_recording_when_a_node_is_killed(sites, model, cluster, tmp_path):
    part, rate = soundfile.read(min((sites / "summit/audio").iterdir()))
    (audio := tmp_path / "audio").mkdir()
    for number in range(24):
        soundfile.write(audio / f"{number}.wav", np.roll(np.tile(part, 20), number * rate), rate)
    (audio / "broken.wav").write_bytes(b"RIFF")
    callbox.detect(audio, model, tmp_path / "here")

    command = ["callbox", "detect", "audio", "--model", model, "-o", "there"]
    log = tmp_path / "there/.callbox-journal-wal"
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT | cluster.environment) as detect:
        while detect.poll() is None and not (log.exists() and log.read_bytes().count(b".wav") > 8):
            time.sleep(0.02)
        cluster.kill_node()
        assert detect.poll() is None, "the node was killed too late to matter"
    for name in ("detections.csv", "recordings.csv"):
        assert (tmp_path / "there" / name).read_text() == (tmp_path / "here" / name).read_text()
    assert (pd.read_csv(tmp_path / "there/recordings.csv")["status"] == "done").sum() == 24
