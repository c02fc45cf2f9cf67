"""Real training clips of each outcome, round by round."""

from collections.abc import Iterator, Mapping

import pandas as pd

from callbox.core.geometry import EDGES, in_mel, iou
from callbox.core.image import CLIP_FRAMES
from callbox.core.parallel import cores, ordered_map
from callbox.core.paths import SPECTROGRAMS
from callbox.datasets.splits import random_keys
from callbox.project.params import Params
from callbox.results.analysis.rounds import RoundResult
from callbox.results.report.excerpts import Example, drawn, excerpt
from callbox.results.report.reasons import panel
from callbox.spectrograms.read import Frames

OUTCOMES = {
    "bout split": "A human box became several calls.",
    "box kept": "A human box became one box of about its size.",
    "box tightened": "A human box became one smaller box.",
    "sticks out": "Teacher boxes overlap a human box, but none lies far enough inside it.",
    "no teacher box": "No teacher box that is confident enough overlaps a human box.",
    "annotation masked": "An annotation holds no sure call.",
    "doubt masked": "An annotation holds doubtful boxes beside its calls.",
    "won back": "The round before discarded the clip, and the last one keeps it.",
    "newly lost": "The round before kept the clip, and the last one discards it.",
}
KEPT_IOU = 0.7
PER_KIND = 3  # of one outcome in one dataset
MAX_EXAMPLES = 120


def classify(result: RoundResult, before: RoundResult | None) -> pd.DataFrame:
    """The round's human boxes, each with every `kind` of outcome that it shows."""
    human = result.human
    made = result.labels.boxes.groupby(["clip", "annotation"]).agg(
        count=("clip", "size"), **{edge: (edge, "first") for edge in EDGES}
    )
    made = made.reindex(pd.MultiIndex.from_frame(human[["clip", "annotation"]]))
    count, outcome = made["count"].fillna(0).to_numpy(), human["outcome"].to_numpy()
    same = iou(in_mel(human[EDGES].to_numpy()), in_mel(made[EDGES].to_numpy())) >= KEPT_IOU
    shows = {
        "bout split": (count > 1) & ~result.rule.is_call_sized(human["annotation_s"].to_numpy()),
        "box kept": (count == 1) & same,
        "box tightened": (count == 1) & ~same,
        "sticks out": (outcome == "sticks_out") & (not result.rule.masks),
        "no teacher box": (outcome == "no_teacher_box") & (not result.rule.masks),
        "annotation masked": (outcome != "replaced") & result.rule.masks,
    }
    pairs = [
        pd.MultiIndex.from_frame(table[["clip", "annotation"]]) for table in (human, result.labels.masks)
    ]
    shows["doubt masked"] = pairs[0].isin(pairs[1]) & (outcome == "replaced")
    if before is not None:
        uses = [side.labels.clips["use"].to_numpy()[human["clip"]] for side in (before, result)]
        failed_before = (before.outcomes["outcome"].loc[human.index] != "replaced").to_numpy()
        won = failed_before & (outcome == "replaced")
        shows["won back"] = (uses[0] == "discarded") & (uses[1] == "train") & won
        shows["newly lost"] = (uses[0] == "train") & (uses[1] == "discarded") & (outcome != "replaced")
    return pd.concat([human[shown].assign(kind=kind) for kind, shown in shows.items()])


def examples(params: Params, rounds: Mapping[str, RoundResult]) -> Iterator[Example]:
    """Random clips by the last round's outcomes. One of each kind and dataset comes before any second."""
    last = list(rounds.values())[-1]
    boxes = classify(last, rounds.get(last.teacher))
    # Clips with the fewest human boxes come first, since there it is plain which one is meant.
    boxes = boxes.assign(
        human_boxes=boxes["clip"].map(last.outcomes["clip"].value_counts()),
        random_key=random_keys("gallery", boxes.index),
    )
    boxes = boxes.sort_values(["human_boxes", "random_key"]).drop_duplicates(["kind", "clip"])
    boxes = boxes.drop_duplicates(["kind", "dataset", "annotation"])  # which overlapping clips share
    boxes["turn"] = boxes.groupby(["dataset", "kind"]).cumcount()
    chosen = boxes[boxes["turn"] < PER_KIND].sort_values(["turn", "random_key"]).head(MAX_EXAMPLES)
    clips = last.labels.clips.loc[chosen["clip"]]
    frames = Frames(clips, SPECTROGRAMS)

    def example(k: int) -> Example:
        box, clip = chosen.iloc[k], clips.iloc[k]
        shown = excerpt(params, clip["dataset"], clip["recording"], clip["start_s"], frames[k], CLIP_FRAMES)
        panels = [
            panel(name, result, clip["clip"], {box.name: box["kind"]} if result is last else None)
            for name, result in rounds.items()
        ]
        return Example(box["kind"], box["label"], shown, panels, drawn(chosen.iloc[[k]], "human")[0])

    return ordered_map(example, range(len(chosen)), cores())
