"""Does the recipe pay on real calls? Each method's detector on the NIPS4B corpus, with the public commands.

python benchmarks/recipe.py DIR [--seed N] [--network yolo11s]

Run it with several seeds in one DIR: it reuses what does not depend on the seed, and reports on all so far.
Another network trains only on the call labels and on those of the default method.
"""

import argparse
import hashlib
import json
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from field import FIELD, run
from methods import interval
from ruamel.yaml import YAML

from callbox.project.presets import params_yaml

AUDIO, SITE = FIELD / "nips4bplus" / "audio", FIELD.parent / "sites" / "nips4b"
CALL_LABELLED_FILES = 50
METHODS = ["published", "consensus", "guided"]
PRESET_OF = {"compact": "empty", "yolo11s": "published"}  # with the image and learning rate that suit it
HEADLINE = "f1_at_val_threshold"


def roles() -> dict[str, list[str]]:
    """The files of each dataset."""
    names = sorted(path.name for path in AUDIO.iterdir())
    holdout = [name for name in names if int(re.findall(r"\d+", name)[-1]) % 4 == 1]
    others = sorted(set(names) - set(holdout), key=lambda name: hashlib.sha1(name.encode()).hexdigest())
    return {"calls": others[:CALL_LABELLED_FILES], "bouts": others[CALL_LABELLED_FILES:], "unseen": holdout}


def create(folder: Path) -> None:
    run("callbox", "init", folder, quiet=True)
    tables = {name: pd.read_csv(SITE / f"{name}.csv") for name in ("truth", "bouts")}
    options = {
        "calls": ["--annotations", "truth.csv", "--level", "call"],
        "bouts": ["--annotations", "bouts.csv", "--level", "bout", "--truth", "truth.csv"],
        "unseen": ["--annotations", "truth.csv", "--level", "call", "--holdout"],
    }
    for dataset, names in roles().items():
        with tempfile.TemporaryDirectory() as scratch:
            (audio := Path(scratch, "audio")).mkdir()
            for name in names:
                shutil.copy(AUDIO / name, audio)
            for name, table in tables.items():
                table[table["recording"].isin(names)].to_csv(Path(scratch, f"{name}.csv"), index=False)
            words = [Path(scratch, word) if word.endswith(".csv") else word for word in options[dataset]]
            # All files were listened to, so one without a row holds no bird.
            run(
                "callbox",
                "add",
                dataset,
                "--audio",
                audio,
                *words,
                "--unlisted-silent",
                cwd=folder,
                quiet=True,
            )


def configure(folder: Path, seed: int, network: str) -> None:
    yaml = YAML()
    params = yaml.load(folder / "params.yaml")
    preset = yaml.load(params_yaml(PRESET_OF[network]))
    params["spectrogram"] = preset["spectrogram"]
    params["train"].update(seed=seed, network=network, lr=preset["train"]["lr"])
    params["release"]["labels"] = params["rule"]["method"]
    rounds = {method: {"teacher": "calls", "rule": {"method": method}} for method in METHODS}
    rounds["second"] = {"teacher": "guided", "rule": {"method": "consensus"}}
    params["rounds"] = rounds if network == "compact" else {"guided": rounds["guided"]}
    params["baselines"] = ["ceiling"] if network == "compact" else []
    yaml.dump(params, folder / "params.yaml")


def report(summaries: list[dict]) -> None:
    def values(model: str, measure: str = HEADLINE) -> np.ndarray:
        return np.array([summary[model].get(measure, np.nan) for summary in summaries])

    print(f"\nMeans of {len(summaries)} seeds, with 95% intervals\n")
    print(
        "| Model | F1 | Over `calls`, paired | F1 at the best threshold | Label F1 |\n|---|---|---|---|---|"
    )
    for model in ["calls", *METHODS, "second", "ceiling"]:
        cells = [interval(values(model)), interval(values(model) - values("calls"))]
        cells += [f"{values(model, measure).mean():.3f}" for measure in ("f1_iou50", "label_f1")]
        print(f"| `{model}` | {' | '.join(cells)} |")
    gain, room = ((values(model) - values("calls")).mean() for model in ("guided", "ceiling"))
    print(f"\n`guided` goes {gain / room:.0%} of the way from `calls` to `ceiling`.")


def report_networks(seeds: Path) -> None:
    shared = [
        path.name for path in sorted(seeds.glob("yolo11s/*.json")) if (seeds / "compact" / path.name).exists()
    ]
    for model in ("calls", "guided") if shared else ():
        small, large = (
            np.array([json.loads((seeds / network / name).read_text())[model][HEADLINE] for name in shared])
            for network in PRESET_OF
        )
        print(f"`{model}` as YOLO11s: {interval(large)}, and over compact {interval(large - small)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="train.seed")
    parser.add_argument("--network", choices=PRESET_OF, default="compact", help="train.network")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if not (folder / "params.yaml").exists():
        create(folder)
    configure(folder, arguments.seed, arguments.network)
    run("dvc", "repro", "summary", cwd=folder)
    (seeds := folder / "seeds" / arguments.network).mkdir(parents=True, exist_ok=True)
    shutil.copy(folder / "metrics" / "summary.json", seeds / f"{arguments.seed}.json")
    if compact := sorted(seeds.parent.glob("compact/*.json")):
        report([json.loads(path.read_text()) for path in compact])
    report_networks(seeds.parent)


if __name__ == "__main__":
    main()
