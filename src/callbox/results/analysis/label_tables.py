"""Tables about the labels, per dataset and in total. Boxes are counted per clip, so most count twice."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from callbox.core.geometry import EDGES, TOLERANCE
from callbox.core.image import Image
from callbox.datasets.labelset import LabelSet
from callbox.labels.outcomes import unreplaced_share
from callbox.labels.published import apply_rule
from callbox.labels.rule import LOWEST_CONFIDENCE, Rule
from callbox.results.analysis.rounds import RoundResult

TOTAL = "(all)"  # no dataset can have this name
LENGTH_LIMITS_S = (2, 10)
# The published call-labelled datasets have 47 to 55% call-sized boxes, and the others 1 to 7%.
BOUT_LIKE_SHARE, BOUT_LIKE_S, CALL_LIKE_SHARE = 0.1, 1.5, 0.4

Rounds = Mapping[str, RoundResult]


def by_dataset(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    yield from ((str(name), rows) for name, rows in table.groupby("dataset"))
    if len(table):
        yield TOTAL, table


def boxes_with_clips(labels: LabelSet) -> pd.DataFrame:
    boxes = labels.boxes.join(labels.clips[["dataset", "level", "use"]], on="clip")
    return boxes.assign(length_s=boxes["end_s"] - boxes["start_s"])


def label_style(given: LabelSet, rule: Rule, image: Image) -> pd.DataFrame:
    rows = []
    for name, boxes in by_dataset(boxes_with_clips(given)):
        level = "" if name == TOTAL else boxes["level"].iloc[0]
        median_s, share = (
            boxes["annotation_s"].median(),
            rule.is_call_sized(boxes["annotation_s"].to_numpy()).mean(),
        )
        time_only = image.is_time_only(boxes[EDGES].to_numpy()).mean() > 0.5
        hint = ""
        if level == "call" and share < BOUT_LIKE_SHARE and median_s > BOUT_LIKE_S:
            hint = "these look like bouts: try level bout"
        elif level == "call" and time_only:
            hint = "these have no frequencies: level bout would find them"
        elif level == "bout" and share > CALL_LIKE_SHARE and not time_only:
            hint = "these look like single calls: try level call"
        rows.append((name, level, len(boxes), median_s, share, hint))
    return pd.DataFrame(
        rows, columns=["dataset", "level", "boxes", "median_annotation_s", "call_sized_share", "hint"]
    )


def _retried(result: RoundResult, rule: Rule) -> pd.DataFrame:
    """The outcomes under another rule of the human boxes that were not replaced."""
    failed = result.outcomes[result.outcomes["outcome"] != "replaced"]
    return apply_rule(failed, result.proposals[result.proposals["clip"].isin(failed["clip"])], rule).outcomes


def per_round(rounds: Rounds) -> pd.DataFrame:
    """`looser_rule_wins_back` counts the discarded clips that call_cover would keep.

    `median_whole_annotation_s` counts each annotation once and uncut. A human box ends with its clip.
    """
    rows = []
    for name, result in rounds.items():
        human, boxes = result.human, boxes_with_clips(result.labels)
        looser = result.rule.model_copy(update={"method": "published", "call_cover": True})
        failed = _retried(result, looser)
        still_lost = failed.loc[failed["outcome"] != "replaced", "clip"]
        for dataset, clips in by_dataset(result.clips):
            lost = clips.loc[clips["use"] == "discarded", "clip"]
            given, made = human[human["clip"].isin(clips["clip"])], boxes[boxes["clip"].isin(clips["clip"])]
            whole_s = given.drop_duplicates(["dataset", "annotation"])["annotation_s"].median()
            medians_s = (given["end_s"] - given["start_s"]).median(), made["length_s"].median()
            counts = len(clips), len(lost), (clips["use"] == "train").sum(), (~lost.isin(still_lost)).sum()
            masked = unreplaced_share(given["outcome"]) if result.rule.masks else np.nan
            masks = result.labels.masks["clip"].isin(clips["clip"]).sum()
            rows.append((name, dataset, *medians_s, *counts, masked, masks, whole_s))
    measures = [
        "median_human_box_s",
        "median_box_s",
        "training_clips",
        "discarded",
        "used",
        "looser_rule_wins_back",
        "masked_share",
        "masks",
        "median_whole_annotation_s",
    ]
    return pd.DataFrame(rows, columns=["round", "dataset", *measures])


def transitions(rounds: Rounds) -> pd.DataFrame:
    """From each round to those that it teaches, over the clips that both would train on."""
    rows = []
    for name, result in rounds.items():
        if result.teacher in rounds:
            both = result.clips.join(rounds[result.teacher].clips["use"].rename("before"), how="inner")
            for dataset, clips in by_dataset(both):
                before, after = clips["before"] == "discarded", clips["use"] == "discarded"
                groups = before, before & ~after, before & after, ~before & after, after
                rows.append((result.teacher, name, dataset, *(group.sum() for group in groups)))
    measures = ["discarded_before", "kept_again", "discarded_in_both", "newly_discarded", "discarded_after"]
    return pd.DataFrame(rows, columns=["before", "after", "dataset", *measures])


def discards(rounds: Rounds) -> pd.DataFrame:
    """Why human boxes are not replaced. `untouched` ones meet no teacher box even at confidence 0.001.

    The guided method stores no teacher boxes, so it has no such count.
    """
    rows = []
    for name, result in rounds.items():
        human, rule = result.human, result.rule
        faintest = _retried(result, Rule(conf=LOWEST_CONFIDENCE)).query("outcome == 'no_teacher_box'")
        human = human.assign(untouched=human.index.isin(faintest.index))
        limits_s = [rule.call_sized_s, *(limit for limit in LENGTH_LIMITS_S if limit > rule.call_sized_s)]
        lengths = ["call-sized", *(f"up to {limit:g} s" for limit in limits_s[1:]), "longer"]
        for dataset, boxes in by_dataset(human):
            length = np.searchsorted(limits_s, boxes["annotation_s"].to_numpy() - TOLERANCE)
            for label, part in [
                *((text, boxes[length == k]) for k, text in enumerate(lengths)),
                ("any", boxes),
            ]:
                reasons = [(part["outcome"] == reason).sum() for reason in ("no_teacher_box", "sticks_out")]
                discarded, masked = (0, sum(reasons)) if rule.masks else (sum(reasons), 0)
                untouched = np.nan if rule.method == "guided" else part["untouched"].sum()
                rows.append((name, dataset, label, len(part), discarded, *reasons, untouched, masked))
    measures = ["human_boxes", "discarded", "no_teacher_box", "sticks_out", "untouched", "masked"]
    return pd.DataFrame(rows, columns=["round", "dataset", "annotation_length", *measures])


def boxes_per_split(label_sets: Mapping[str, LabelSet]) -> pd.DataFrame:
    rows = [
        (name, dataset, *((boxes["use"] == use).sum() for use in ("train", "val", "none")))
        for name, labels in label_sets.items()
        for dataset, boxes in by_dataset(boxes_with_clips(labels))
    ]
    return pd.DataFrame(rows, columns=["labels", "dataset", "train", "val", "not_used"])


def box_lengths(label_sets: Mapping[str, LabelSet]) -> pd.DataFrame:
    """For the bout datasets' training boxes in each label set, the share up to each length."""
    steps_s, rows = np.arange(61) / 20, []
    for name, labels in label_sets.items():
        lengths_s = np.sort(boxes_with_clips(labels).query("level == 'bout' and use == 'train'")["length_s"])
        if len(lengths_s):
            shares = lengths_s.searchsorted(steps_s + TOLERANCE) / len(lengths_s)
            rows += [(name, *point) for point in zip(steps_s, shares, strict=True)]
    return pd.DataFrame(rows, columns=["model", "length_s", "share"])
