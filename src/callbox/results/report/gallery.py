"""Real clips of each outcome, round by round."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import PIL.Image
import soundfile

from callbox.audio.recording import open_recording
from callbox.core.geometry import EDGES, at_least, in_mel, iou
from callbox.core.image import CLIP_FRAMES, CLIP_S, SAMPLE_RATE_HZ, Image, padded
from callbox.core.parallel import cores, ordered_map
from callbox.core.paths import RECORDINGS, SPECTROGRAMS
from callbox.datasets.splits import random_keys
from callbox.project.params import Params
from callbox.results.analysis.rounds import RoundResult
from callbox.spectrograms.read import Frames

OUTCOMES = [
    "bout split",
    "call kept",
    "box tightened",
    "sticks out",
    "no teacher box",
    "doubt masked",
    "won back",
    "newly lost",
]
KEPT_IOU = 0.7
PER_KIND = 3  # of one outcome in one dataset
MAX_EXAMPLES = 120
MAX_BOXES = 60  # of one kind in one picture: more cannot be told apart
MAX_TEXT = 200


@dataclass(frozen=True)
class Panel:
    """One round's view of a clip. Boxes are left, right, top and bottom in the clip's pixels."""

    title: str
    human: np.ndarray
    teacher: np.ndarray
    final: np.ndarray
    masks: np.ndarray


@dataclass(frozen=True)
class Example:
    dataset: str
    outcome: str
    recording: str
    start_s: float
    label: str
    jpeg: bytes
    mp3: bytes
    panels: list[Panel]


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
        "call kept": (count == 1) & same,
        "box tightened": (count == 1) & ~same,
        "sticks out": outcome == "sticks_out",
        "no teacher box": outcome == "no_teacher_box",
    }
    pairs = [
        pd.MultiIndex.from_frame(table[["clip", "annotation"]]) for table in (human, result.labels.masks)
    ]
    shows["doubt masked"] = pairs[0].isin(pairs[1]) & (outcome == "replaced")
    if before is not None:
        uses = [side.labels.clips["use"].to_numpy()[human["clip"]] for side in (before, result)]
        failed_before = (before.outcomes["outcome"].loc[human.index] != "replaced").to_numpy()
        shows["won back"] = (uses[0] == "discarded") & (uses[1] == "train") & failed_before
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
    boxes["turn"] = boxes.groupby(["dataset", "kind"]).cumcount()
    chosen = boxes[boxes["turn"] < PER_KIND].sort_values(["turn", "random_key"]).head(MAX_EXAMPLES)
    clips = last.labels.clips.loc[chosen["clip"]]
    frames = Frames(clips, SPECTROGRAMS)

    def example(k: int) -> Example:
        box, clip = chosen.iloc[k], clips.iloc[k]
        dataset, recording, start_s = clip["dataset"], clip["recording"], clip["start_s"]
        panels = [_panel(name, result, clip, params.spectrogram) for name, result in rounds.items()]
        sound = _mp3(dataset, recording, start_s, params.datasets[dataset].channel)
        return Example(
            dataset,
            box["kind"],
            recording[-MAX_TEXT:],
            start_s,
            box["label"][:MAX_TEXT],
            _jpeg(frames[k]),
            sound,
            panels,
        )

    return ordered_map(example, range(len(chosen)), cores())


def _panel(name: str, result: RoundResult, clip: pd.Series, image: Image) -> Panel:
    def own(table: pd.DataFrame) -> pd.DataFrame:
        numbers = table["clip"].to_numpy()  # which are sorted
        return table.iloc[numbers.searchsorted(clip["clip"]) : numbers.searchsorted(clip["clip"], "right")]

    def pixels(table: pd.DataFrame) -> np.ndarray:
        boxes = table[EDGES].to_numpy()[:MAX_BOXES] - [clip["start_s"], clip["start_s"], 0, 0]
        return image.to_pixels(boxes)

    human, teacher, final = own(result.outcomes), own(result.proposals), own(result.labels.boxes)
    teacher = teacher[at_least(teacher["confidence"].to_numpy(), result.rule.conf)]
    fate = f"{len(final)} {'box' if len(final) == 1 else 'boxes'}"
    masks = own(result.labels.masks)
    if len(masks):
        fate += f", {len(masks)} masked"
    elif not result.rule.masks and not len(final):
        fate = "discarded"
    return Panel(f"{name}: {fate}", pixels(human), pixels(teacher), pixels(final), pixels(masks))


def _jpeg(frames: np.ndarray) -> bytes:
    """Dark on white, so that the boxes stand out by their lightness alone."""
    out = io.BytesIO()
    PIL.Image.fromarray(255 - padded(frames, CLIP_FRAMES).T).save(out, "JPEG", quality=80)
    return out.getvalue()


def _mp3(dataset: str, recording: str, start_s: float, channel: int | None) -> bytes:
    """At full volume, or a faint call would not be heard."""
    stream = open_recording(RECORDINGS / dataset / "audio" / recording, channel).stream(int(start_s))
    first = round(start_s % 1 * SAMPLE_RATE_HZ)
    stop, samples = first + round(CLIP_S * SAMPLE_RATE_HZ), np.empty(0, np.float32)
    while len(samples) < stop and (part := next(stream, None)) is not None:
        samples = np.concatenate([samples, part])
    samples = samples[first:stop]
    out = io.BytesIO()
    soundfile.write(
        out,
        samples * (0.8 / max(np.abs(samples).max(), 1e-9)),
        SAMPLE_RATE_HZ,
        format="MP3",
        compression_level=0.5,
    )
    return out.getvalue()
