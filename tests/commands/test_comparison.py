import pandas as pd
from projects import commit, copy_of, run
from ruamel.yaml import YAML

import callbox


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
