"""Consensus beside the published rule and `ceiling`, in a project with true calls, run and committed.

python benchmarks/methods.py DIR [--seeds N]
"""

import argparse
import json
from pathlib import Path

import numpy as np
import scipy.stats
from dvc.api import read
from experiments import run_experiments
from field import run

CONSENSUS = ["rule.method=consensus", "baselines=[human,ceiling]"]
MEASURES = ["label_f1", "boxes_per_true_box", "discarded_clips", "masked_share", "f1_at_val_threshold"]


def interval(values):
    """The mean over the seeds, and its 95% interval by Student's t."""
    reach = scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values)
    return f"{np.mean(values):.3f} ± {reach:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    folder, seeds = arguments.folder, range(arguments.seeds)
    run_experiments(folder, {"consensus": CONSENSUS}, seeds)
    base, agreed = ([f"{name}{seed}" for seed in seeds] for name in ("base", "consensus"))
    summaries = {name: json.loads(read("metrics/summary.json", str(folder), name)) for name in base + agreed}

    def values(runs, model, measure):
        return np.array([summaries[name][model].get(measure, np.nan) for name in runs])

    ceiling = values(agreed, "ceiling", MEASURES[-1])
    print(f"calls {interval(values(base, 'calls', MEASURES[-1]))}, ceiling {interval(ceiling)}")
    for model in ("round1", "round2"):
        for measure in MEASURES:
            print(f"{model} {measure}: published {interval(values(base, model, measure))}, ", end="")
            print(f"consensus {interval(values(agreed, model, measure))}")
        ratio = values(agreed, model, "label_f1") / values(base, model, "label_f1")
        before, after = (values(runs, model, MEASURES[-1]) for runs in (base, agreed))
        print(f"{model}: label F1 {interval(ratio)} times the published rule's")
        print(f"{model}: {interval((after - before) / (ceiling - before))} of the gap to ceiling", flush=True)
    run("callbox", "compare", *base, *agreed, cwd=folder)
    for other in ("calls", "ceiling"):
        run("callbox", "compare", *agreed, "--model", other, "--model", "round2", cwd=folder)


if __name__ == "__main__":
    main()
