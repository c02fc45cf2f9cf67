"""The params.yaml of each preset: every parameter with its value."""

from typing import Any

from callbox.project.params import FORMAT, parse_params
from callbox.project.yaml_files import to_yaml

HEADER = "# Every parameter is explained in callbox's docs/parameters.md.\n"

RECIPE = {
    "format": FORMAT,
    "datasets": {},
    "holdout": None,
    **{section: {} for section in ("simulate", "fetch", "spectrogram", "splits", "rule")},
    "baselines": ["human"],
    "rounds": {"round1": {"teacher": "calls"}, "round2": {"teacher": "round1"}},
    **{section: {} for section in ("release", "train", "pretrain", "splitter")},
}

DEMO_SITES = {
    "ridge": {"labels": "call", "recordings": 30, "seconds": 12, "species": 14, "noises": 2},
    **{
        name: {"labels": "bout", "recordings": 28, "seconds": 21, "species": 14, "noises": 3}
        for name in ("forest", "marsh", "meadow", "river")
    },
    "summit": {"labels": "call", "recordings": 48, "seconds": 24, "species": 28, "noises": 5},
}

ZENODO = {
    "hawaii": (7078499, "call"),
    "southern_sierra_nevada": (7525805, "call"),
    "northeastern_us": (7079380, "bout"),
    "western_us": (7050014, "bout"),
    "amazon_basin": (7079124, "bout"),
}

PRESETS: dict[str, dict[str, Any]] = {
    # A second round would ask the same splitter again.
    "empty": {
        "rule": {"method": "guided"},
        "rounds": {"round1": {"teacher": "calls"}},
        "release": {"labels": "round1"},
        "train": {"disturbances": 0.5},
    },
    "demo": {
        "datasets": {name: {"level": site["labels"]} for name, site in DEMO_SITES.items()},
        "holdout": "summit",
        "simulate": {"sites": DEMO_SITES},
        "train": {"init": "random"},
    },
    "published": {
        # These soundscapes are labelled in full: a recording without a row has no bird.
        "datasets": {name: {"level": level, "unlisted_silent": True} for name, (_, level) in ZENODO.items()},
        "holdout": "southern_sierra_nevada",
        "fetch": {"records": {name: record for name, (record, _) in ZENODO.items()}},
        "splits": {"min_recordings": 100_000},  # more than any has, so all are split by minute, as in BirdBox
        "spectrogram": {"bands": 256, "fft": 2048, "window": "flattop", "colours": "inferno"},
        "train": {"network": "yolo11s", "init": "coco", "lr": 0.002, "window_s": 3},
    },
}


def params_yaml(preset: str) -> str:
    values = {**RECIPE, **PRESETS[preset]}
    # Datasets and rounds stay as short as they are: a key in a round would override the section's.
    return HEADER + to_yaml(
        parse_params(values).model_dump() | {key: values[key] for key in ("datasets", "rounds")}
    )
