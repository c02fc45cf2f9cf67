"""The published experiments with several seeds, in a project that has been run and committed.

python benchmarks/experiments.py DIR [NAME ...] [--seeds N]
"""

import argparse
import subprocess
from pathlib import Path

from field import run

EXPERIMENTS = {
    "looser": ["rule.call_cover=true"],
    "third": ["+rounds.round3.teacher=round2"],
    "quarter": ["+rounds.round2.fraction=0.25"],
    "thirty": ["+rounds.round2.epochs=30"],
}


def run_experiments(folder: Path, experiments: dict[str, list[str]], seeds: range) -> None:
    """Each as NAME0, NAME1 and so on, from base0, base1 and so on, whose teachers they keep."""
    done = subprocess.check_output(
        ["git", "for-each-ref", "--format=%(refname:lstrip=-1)", "refs/exps"], cwd=folder, text=True
    )

    def experiment(name: str, start: str, changes: list[str]) -> None:
        if name not in done.split():
            if start:
                run("dvc", "exp", "apply", start, cwd=folder)
            run("dvc", "exp", "run", "summary", "--name", name, *(f"-S{one}" for one in changes), cwd=folder)

    for seed in seeds:
        experiment(f"base{seed}", "base0" if seed else "", [f"train.seed={seed}"])
        for name, changes in experiments.items():
            experiment(f"{name}{seed}", f"base{seed}", changes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument(
        "names", metavar="NAME", nargs="*", default=list(EXPERIMENTS), help=", ".join(EXPERIMENTS)
    )
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    folder, seeds = arguments.folder, range(arguments.seeds)
    run_experiments(folder, {name: EXPERIMENTS[name] for name in arguments.names}, seeds)
    for names in (["base"], ["base", *arguments.names]):
        run("callbox", "compare", *(f"{name}{seed}" for name in names for seed in seeds), cwd=folder)


if __name__ == "__main__":
    main()
