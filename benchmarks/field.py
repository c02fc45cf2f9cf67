"""Run the published recipe on the field corpus, with the public commands alone.

python benchmarks/field.py DIR [--seed N]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from ruamel.yaml import YAML

FIELD = Path(__file__).resolve().parents[2] / "shared" / "field"

# Each dataset's annotations, and its other options.
DATASETS = {
    "calls": ("annotations", ["--level", "call"]),
    "bouts": ("annotations.csv", ["--level", "bout", "--truth", FIELD / "bouts" / "truth"]),
    "noise": (None, ["--level", "background"]),
    "unseen": ("annotations", ["--level", "call", "--holdout"]),
}


def run(*command: object, cwd: Path | None = None, quiet: bool = False) -> None:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    words, environment = [str(word) for word in command], {**os.environ, "PATH": path}
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=quiet, text=True)
    if done.returncode:
        sys.exit(f"{done.stderr or ''}`{' '.join(words)}` failed")


def build(folder: Path, **train: object) -> None:
    """Make the project unless it is there, so that another seed reuses spectrograms and pretraining."""
    if not FIELD.is_dir():
        sys.exit(f"The field corpus is not in {FIELD}")
    if not (folder / "params.yaml").exists():
        run("callbox", "init", folder, quiet=True)
    yaml = YAML()
    added = set(yaml.load(folder / "params.yaml")["datasets"])
    if added - set(DATASETS):
        sys.exit(f"{folder} holds other datasets: {', '.join(sorted(added - set(DATASETS)))}")
    for name, (tables, options) in DATASETS.items():
        if name not in added:
            annotations = ["--annotations", FIELD / name / tables] if tables else []
            run(
                "callbox",
                "add",
                name,
                "--audio",
                FIELD / name / "audio",
                *annotations,
                *options,
                cwd=folder,
                quiet=True,
            )
    params = yaml.load(folder / "params.yaml")
    params["train"].update(train)
    params["rule"]["method"], params["release"]["labels"] = "published", "round2"
    params["rounds"]["round2"] = {"teacher": "round1"}
    yaml.dump(params, folder / "params.yaml")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="train.seed")
    arguments = parser.parse_args()
    started = time.perf_counter()
    build(arguments.folder, seed=arguments.seed)
    run("dvc", "repro", cwd=arguments.folder)
    print(json.dumps(json.loads((arguments.folder / "metrics" / "summary.json").read_text()), indent=2))
    print(f"{(time.perf_counter() - started) / 60:.1f} minutes")


if __name__ == "__main__":
    main()
