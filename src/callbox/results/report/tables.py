"""The report's tables: headers in words, and only the rows and columns that mean something here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from callbox.results.analysis.label_tables import TOTAL
from callbox.results.analysis.rounds import RoundResult
from callbox.results.report.mistakes import WORST_RECORDINGS, Mistakes
from callbox.results.report.wording import signed

MAX_ROWS = 600
COUNT, SCORE, HUNDREDTHS, PERCENT, TEXT = "{:,.0f}", "{:.3f}", "{:.2f}", "{:.1%}", "{}"

# For each column of the files and frames, its header and the format of its cells.
COLUMNS = {
    **{key: (key.capitalize(), TEXT) for key in ("model", "round", "dataset", "recording", "hint")},
    "labels": ("Model", TEXT),
    "step": ("Rounds", TEXT),
    "annotation_length": ("Annotation length", TEXT),
    "f1": ("F1", SCORE),
    "f1_interval": ("95% interval", TEXT),
    "behind": ("Behind the best by", SCORE),
    "behind_interval": ("95% interval of that gap", TEXT),
    "calls": ("Calls", COUNT),
    "found": ("Found", COUNT),
    "missed": ("Missed", COUNT),
    "false": ("False", COUNT),
    "precision": ("Precision", SCORE),
    "recall": ("Recall", SCORE),
    "f1_iou25": ("F1 at IoU 0.25", SCORE),
    "f1_iou50": ("F1 at IoU 0.5", SCORE),
    "f1_iou75": ("F1 at IoU 0.75", SCORE),
    "f1_on_clips": ("F1 on single clips", SCORE),
    "threshold": ("Threshold", HUNDREDTHS),
    "val_f1_iou50": ("F1 on validation", SCORE),
    "label_f1": ("F1 of its labels", SCORE),
    "level": ("Labelled by", TEXT),
    "boxes": ("Boxes", COUNT),
    "median_annotation_s": ("Median length of a box's annotation (s)", HUNDREDTHS),
    "call_sized_share": ("Boxes from call-sized annotations", PERCENT),
    "median_whole_annotation_s": ("Median bout (s)", HUNDREDTHS),
    "median_box_s": ("Median refined box (s)", HUNDREDTHS),
    "training_clips": ("Training clips with bouts", COUNT),
    "used": ("Kept", COUNT),
    "discarded": ("Discarded", COUNT),
    "looser_rule_wins_back": ("The looser rule would win back", COUNT),
    "masked_share": ("Human boxes masked", PERCENT),
    "masks": ("Masks", COUNT),
    "discarded_before": ("Discarded in the first", COUNT),
    "kept_again": ("Won back", COUNT),
    "discarded_in_both": ("Discarded in both", COUNT),
    "newly_discarded": ("Newly lost", COUNT),
    "discarded_after": ("Discarded in the second", COUNT),
    "human_boxes": ("Human boxes", COUNT),
    "masked": ("Masked", COUNT),
    "no_teacher_box": ("No confident teacher box", COUNT),
    "untouched": ("Of those, none at all", COUNT),
    "sticks_out": ("Teacher boxes stick out", COUNT),
    "train": ("Training", COUNT),
    "val": ("Validation", COUNT),
    "not_used": ("Not used", COUNT),
}


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    headers: list[str]
    rows: list[list[str]]
    """The first cell of each is its name."""
    left_out: int
    """Rows past the limit."""


def table(title: str, note: str, frame: pd.DataFrame, names: list[str], values: list[str]) -> list[Table]:
    """The table in a list, which is empty if it has no value.

    Args:
        title: Its heading.
        note: How to read it.
        frame: The rows.
        names: The columns that together name a row. They become one, which stays in view.
        values: The other columns. One that is empty or absent is left out.
    """
    if "dataset" in names and frame["dataset"].nunique() <= 2:
        frame = frame[frame["dataset"] != TOTAL]  # which would repeat the only one
    cells = frame.reindex(columns=values).dropna(axis="columns", how="all").dropna(how="all")
    if cells.empty:
        return []
    shown = cells.head(MAX_ROWS)
    row_names = [
        " · ".join(row) for row in frame.loc[shown.index, names].replace(TOTAL, "all datasets").to_numpy()
    ]
    columns = [
        [COLUMNS[key][1].format(v) if pd.notna(v) else "" for v in shown[key]] for key in shown.columns
    ]
    headers = [
        " · ".join(COLUMNS[key][0] for key in names).capitalize(),
        *(COLUMNS[key][0] for key in shown.columns),
    ]
    return [
        Table(
            title,
            note,
            headers,
            list(map(list, zip(row_names, *columns, strict=True))),
            len(cells) - len(shown),
        )
    ]


def ranking_table(standings: pd.DataFrame) -> list[Table]:
    """From `ranking.standings`."""
    frame = standings.sort_values("f1", ascending=False, kind="stable").reset_index()
    for key, text in [("f1", SCORE.format), ("behind", signed)]:
        low, high = (frame[f"{key}_{end}"].dropna().map(text).astype(str) for end in ("low", "high"))
        frame[f"{key}_interval"] = low + " to " + high
    note = (
        "A gap is clear if its interval stays above 0. Both models meet the same recordings, so a gap can be "
        "clear though their own intervals overlap."
    )
    values = ["f1", "f1_interval", "behind", "behind_interval"]
    return table("The models in order", note if frame["behind_low"].any() else "", frame, ["model"], values)


def mistake_tables(standings: pd.DataFrame, mistakes: Mistakes | None) -> Iterator[Table]:
    """Each model's counts from `ranking.standings`, and one model's worst recordings."""
    yield from table(
        "Each model at its threshold",
        "A detection that fits its call poorly counts twice: as a missed call and as a false one.",
        standings.reset_index(),
        ["model"],
        ["found", "missed", "false", "precision", "recall"],
    )
    if mistakes:
        yield from table(
            f"The worst recordings for the model {mistakes.model}",
            "Those with the most missed and false calls together.",
            mistakes.by_recording().head(WORST_RECORDINGS),
            ["recording"],
            ["missed", "false", "found", "calls"],
        )


def score_tables(steps: pd.DataFrame) -> Iterator[Table]:
    """From steps.csv, each under the data that it was measured on."""
    yield from table(
        "The unseen site at the best thresholds",
        "Each threshold here is chosen on the unseen site itself, so these scores flatter. A higher IoU asks "
        "for closer boxes.",
        steps,
        ["model"],
        ["f1_iou25", "f1_iou50", "f1_iou75", "f1_on_clips"],
    )
    yield from table(
        "Validation",
        "Audio of the training sites that is kept out of training. It chooses each model's threshold.",
        steps,
        ["model"],
        ["threshold", "val_f1_iou50"],
    )
    yield from table(
        "The labels against true calls",
        "Where the calls in the bouts are known: the boxes that each model learns from, at IoU 0.5.",
        steps,
        ["model"],
        ["label_f1"],
    )


def label_tables(files: Mapping[str, pd.DataFrame], rounds: Mapping[str, RoundResult]) -> Iterator[Table]:
    """From the files of metrics/tables, by their stems."""
    methods = {name: result.rule.method for name, result in rounds.items()}

    def only(frame: pd.DataFrame, having: list[str], *columns: str) -> pd.DataFrame:
        """These columns blank in the rounds of other methods."""
        applies = frame["round"].map(methods).isin(having)
        return frame.assign(**{key: frame[key].where(applies) for key in columns if key in frame})

    masking = ["consensus", "guided"]
    per_round = only(files["rounds"], ["published"], "used", "discarded", "looser_rule_wins_back")
    yield from table(
        "Each round",
        "A bout is measured whole, and a refined box within its 3 s clip."
        + " The looser rule is `rule.call_cover`." * ("published" in methods.values()),
        only(per_round, masking, "masks"),
        ["round", "dataset"],
        [
            *["median_whole_annotation_s", "median_box_s", "training_clips", "used", "discarded"],
            *["looser_rule_wins_back", "masked_share", "masks"],
        ],
    )
    between = files["transitions"]
    between = between[between[["before", "after"]].map(methods.get).eq("published").any(axis="columns")]
    yield from table(
        "Between rounds",
        "What became of the discarded clips from one round to the next.",
        between.assign(
            step=[f"{a} to {b}" for a, b in zip(between["before"], between["after"], strict=True)]
        ),
        ["step", "dataset"],
        ["discarded_before", "kept_again", "discarded_in_both", "newly_discarded", "discarded_after"],
    )
    why = only(only(files["discards"], ["published"], "discarded"), masking, "masked")
    why = only(why, ["published", "consensus"], "no_teacher_box", "untouched", "sticks_out")
    yield from table(
        "Human boxes that get no call",
        "By the length of the whole annotation: each class starts where the one before ends."
        + " The last column has no teacher box even at a confidence of 0.001."
        * bool(why["untouched"].count()),
        why[why["human_boxes"] > 0].replace({"annotation_length": {"any": "any length"}}),
        ["round", "dataset", "annotation_length"],
        ["human_boxes", "discarded", "masked", "sticks_out", "no_teacher_box", "untouched"],
    )
    yield from table(
        "Label style",
        "What people's boxes cover. A long annotation counts once for each of its clips.",
        files["label_style"],
        ["dataset"],
        ["level", "boxes", "median_annotation_s", "call_sized_share", "hint"],
    )
    yield from table(
        "Boxes that each model learns from",
        "Without those of discarded clips.",
        files["boxes"],
        ["labels", "dataset"],
        ["train", "val", "not_used"],
    )
