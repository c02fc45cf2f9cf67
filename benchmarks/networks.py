"""The compact network beside the published one, with the same pretraining and the same real call labels.

python benchmarks/networks.py DIR [--seeds N]
"""

import argparse
from pathlib import Path

import field
import pandas as pd
from ruamel.yaml import YAML

from callbox.project.presets import params_yaml


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    folder, yaml, rows = arguments.folder, YAML(), []
    field.build(folder, everything=False)
    for preset in ("empty", "published"):
        for seed in range(arguments.seeds):
            params, chosen = yaml.load(folder / "params.yaml"), yaml.load(params_yaml(preset))
            params["spectrogram"] = chosen["spectrogram"]
            params["train"] = {**chosen["train"], "init": "simulated", "seed": seed}
            yaml.dump(params, folder / "params.yaml")
            field.run("dvc", "repro", "evaluate_calls", cwd=folder)
            scores = folder / "data" / "scores" / "calls"
            unseen = pd.read_parquet(scores / "curves.parquet").query("curve == 'iou50'")["f1"].max()
            val = pd.read_parquet(scores / "validation.parquet")["val_f1_iou50"].item()
            rows.append({"network": params["train"]["network"], "seed": seed, "val": val, "unseen": unseen})
            print(pd.DataFrame(rows).round(3).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
