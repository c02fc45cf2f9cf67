import numpy as np
import pandas as pd
import pytest
from projects import commit, copy_of, run
from ruamel.yaml import YAML

import callbox
from callbox.results.analysis.intervals import difference


def simulated_sides(rng, recordings, gain, seed_sd, recording_sd):
    """Recordings differ in difficulty, each side suits some better than others, and seeds vary."""
    calls, ease = rng.poisson(rng.lognormal(2.5, 0.7, recordings)), rng.normal(0, 0.8, recordings)
    sides = []
    for shift in (0, gain):
        skill = ease + shift + rng.normal(0, recording_sd, recordings) + rng.normal(0, seed_sd, (3, 1))
        matches = rng.binomial(calls, 1 / (1 + np.exp(-skill)))
        sides.append(
            np.stack([matches, matches + rng.poisson(3, matches.shape), np.tile(calls, (3, 1))], axis=2)
        )
    return sides


@pytest.mark.parametrize(
    ("recordings", "seed_sd", "recording_sd"), [(12, 0, 0.8), (12, 0.2, 0.3), (60, 0.5, 0)]
)
def test_no_true_difference_is_seldom_called_one(recordings, seed_sd, recording_sd):
    rng = np.random.default_rng(1)
    verdicts = [
        difference(*simulated_sides(rng, recordings, 0, seed_sd, recording_sd)).verdict for _ in range(600)
    ]
    assert verdicts.count("no measurable difference") >= 0.935 * len(verdicts)


def test_a_true_difference_is_found():
    a, b = simulated_sides(np.random.default_rng(0), 40, 0.8, 0.1, 0.2)
    assert (difference(a, b).verdict, difference(b, a).verdict) == ("better", "worse")
    assert difference(a, a, paired_seeds=True).verdict == "no measurable difference"
    assert (
        "3 seeds" in difference(a[:2], b).verdict and "recordings" in difference(a[:, :2], b[:, :2]).verdict
    )


def test_commits_are_grouped_by_all_but_the_seed(project, tmp_path):
    copy, yaml = copy_of(project, tmp_path), YAML()
    counts = pd.read_csv(copy / "metrics/holdout.csv")

    def record(name, seed, epochs, table):
        lock = yaml.load(copy / "dvc.lock")
        for stage in lock["stages"].values():
            stage.get("params", {}).get("params.yaml", {}).get("train", {}).update(seed=seed, epochs=epochs)
        yaml.dump(lock, copy / "dvc.lock")
        table.to_csv(copy / "metrics/holdout.csv", index=False)
        commit(copy)
        run("git", "tag", name, cwd=copy)

    perfect = counts.assign(
        matches_f1_at_val_threshold=counts["annotations"],
        detections_f1_at_val_threshold=counts["annotations"],
    )
    for seed in range(3):
        record(f"short{seed}", seed, 6, counts)
        record(f"long{seed}", seed, 30, perfect)
    record("elsewhere", 0, 6, counts.assign(recording=counts["recording"] + "x"))

    (row,) = callbox.compare(
        [f"{kind}{seed}" for seed in range(3) for kind in ("short", "long")], project=copy
    )
    assert (row["b"]["changes"], row["b"]["f1"], row["verdict"]) == ({"train.epochs": 30}, 1, "better")
    assert row["a"]["revisions"] == ["short0", "short1", "short2"] and row["a"]["model"] == "round2"
    said = run(
        "callbox", "compare", "long0", "long1", "long2", "--model", "human", "--model", "round1", cwd=copy
    )
    assert said.startswith("round1: 1.000 (3 seeds") and "no measurable difference" in said
    assert "3 seeds a side" in run("callbox", "compare", "long0", "long0", "long0", cwd=copy)
    assert "different hold-outs" in run("callbox", "compare", "short0", "elsewhere", cwd=copy, ok=False)
    assert "nowhere" in run("callbox", "compare", "short0", "nowhere", cwd=copy, ok=False)
