"""Does the recipe pay on real calls? Each method's detector on the NIPS4B corpus, with the public commands.

python benchmarks/recipe.py DIR [--seed N] [--network NAME ...] [--minutes M]

Run it with several seeds in one DIR: it reuses what does not depend on the seed, and reports on all so far.
With --network, each that is named trains only on the call labels and on those of the default method.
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

from callbox.models.schedule import Pretrain
from callbox.project.presets import params_yaml

AUDIO, SITE = FIELD / "nips4bplus" / "audio", FIELD.parent / "sites" / "nips4b"
CALL_LABELLED_FILES = 50
METHODS = ["published", "consensus", "guided"]
# Whose learning rate and window suit each network.
PRESET_OF = {"swift": "empty", "compact": "empty", "yolo11s": "published"}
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


def configure(folder: Path, seed: int, network: str | None, minutes: float) -> None:
    yaml = YAML()
    params = yaml.load(folder / "params.yaml")
    train = yaml.load(params_yaml(PRESET_OF.get(network, "empty")))["train"]
    params["train"].update(seed=seed, network=network or train["network"])
    params["train"].update(lr=train["lr"], window_s=train["window_s"])
    params["pretrain"]["minutes"] = minutes
    params["release"]["labels"] = params["rule"]["method"]
    rounds = {method: {"teacher": "calls", "rule": {"method": method}} for method in METHODS}
    params["rounds"] = {"guided": rounds["guided"]} if network else rounds
    params["baselines"] = [] if network else ["ceiling"]
    yaml.dump(params, folder / "params.yaml")


def report(summaries: list[dict]) -> None:
    def values(model: str, measure: str = HEADLINE) -> np.ndarray:
        return np.array([summary[model].get(measure, np.nan) for summary in summaries])

    print(f"\nMeans of {len(summaries)} seeds, with 95% intervals\n")
    print(
        "| Model | F1 | Over `calls`, paired | F1 at the best threshold | Label F1 |\n|---|---|---|---|---|"
    )
    for model in ["calls", *METHODS, "ceiling"]:
        cells = [interval(values(model)), interval(values(model) - values("calls"))]
        cells += [f"{values(model, measure).mean():.3f}" for measure in ("f1_iou50", "label_f1")]
        print(f"| `{model}` | {' | '.join(cells)} |")
    gain, room = ((values(model) - values("calls")).mean() for model in ("guided", "ceiling"))
    print(f"\n`guided` goes {gain / room:.0%} of the way from `calls` to `ceiling`.")


def report_networks(summaries: dict[str, list[dict]]) -> None:
    print(
        "\n| Network | Seeds | `calls` | `guided` | `guided` at the best threshold |\n|---|---|---|---|---|"
    )
    for network, own in summaries.items():
        columns = [("calls", HEADLINE), ("guided", HEADLINE), ("guided", "f1_iou50")]
        means = (np.mean([summary[model][measure] for summary in own]) for model, measure in columns)
        print(f"| `{network}` | {len(own)} | {' | '.join(f'{mean:.3f}' for mean in means)} |")


def summaries(folder: Path, seed: int, network: str | None, minutes: float) -> list[dict]:
    """Of this seed, and of the others that have run with the same settings."""
    configure(folder, seed, network, minutes)
    run("dvc", "repro", "summary", cwd=folder)
    (seeds := folder / "seeds" / f"{network or 'methods'}-{minutes:g}").mkdir(parents=True, exist_ok=True)
    shutil.copy(folder / "metrics" / "summary.json", seeds / f"{seed}.json")
    return [json.loads(path.read_text()) for path in sorted(seeds.glob("*.json"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="train.seed")
    parser.add_argument("--network", nargs="+", choices=PRESET_OF, help="compare these, and not the methods")
    parser.add_argument("--minutes", type=float, default=Pretrain().minutes, help="pretrain.minutes")
    arguments = parser.parse_args()
    folder, seed, minutes = arguments.folder.resolve(), arguments.seed, arguments.minutes
    if not (folder / "params.yaml").exists():
        create(folder)
    if arguments.network:
        report_networks({network: summaries(folder, seed, network, minutes) for network in arguments.network})
    else:
        report(summaries(folder, seed, None, minutes))


if __name__ == "__main__":
    main()
