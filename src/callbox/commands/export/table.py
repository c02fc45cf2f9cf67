"""A table with its audio, as something to export."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.reading import read_annotations
from callbox.annotations.review import states, vouched_for, without_states
from callbox.annotations.types import DOUBTFUL, REJECTED
from callbox.annotations.unnamed import for_only_recording
from callbox.audio.folder import find_recordings
from callbox.audio.recording import Unopened
from callbox.commands.export.images import MODEL_VALIDATES
from callbox.commands.export.sounds import Heard
from callbox.commands.refine_audio import Tracks, with_audio
from callbox.core.files import as_text
from callbox.core.geometry import EDGES
from callbox.core.image import Image, frame_count
from callbox.core.parallel import cores
from callbox.datasets.channels import recording_channels
from callbox.datasets.clips import cut, make_clips, touched
from callbox.datasets.labelset import LabelSet
from callbox.datasets.limits import check_density
from callbox.datasets.splits import Splits, random_keys, size_validation, split_spans
from callbox.spectrograms.from_audio import Decoded


class TableSource:
    """A table, or a folder of them, with the recordings that it is about."""

    def __init__(
        self,
        path: Path,
        audio: Path,
        without: Collection[str],
        channel: int | None,
        columns: Mapping[str, str] | None,
        where: Mapping[str, Sequence[str]] | None,
    ):
        paths = {as_text(audio.name): audio} if audio.is_file() else find_recordings(audio)
        self.files, self.channel, self.image = Unopened(paths), channel, Image()
        read = read_annotations(
            path, columns=columns, where=where, doubtful=True, rejected=True, sounds=self.files
        )
        self.read = with_audio(for_only_recording(read, paths, paths) if path.is_file() else read, self.files)
        check_density(self.read.boxes)
        self.without, self.notes = without, list(self.read.notes)
        self.boxes = without_states(self.read.boxes, without, self.notes)

    def calls(self) -> Heard:
        tracks = Tracks(self.files, self.channel)
        return self.boxes, tracks.add(self.boxes), list(tracks.recordings().values())

    def labels(self) -> LabelSet:
        """Cut into clips and split as a project would. A person's boxes validate, if there are any."""
        opened = self.files.open_all(self.read.mentioned)
        channels, heard = recording_channels(self.boxes, opened, self.channel)
        self.recordings = {name: one.on_channel(channels[name] or None) for name, one in opened.items()}
        boxes, splits = self.boxes[heard].reset_index(drop=True), Splits()
        is_masked = (states(self.read.boxes) == DOUBTFUL) & (DOUBTFUL in self.without)
        doubts = self.read.boxes[is_masked]
        frames = frame_count(np.array([one.duration_s for one in opened.values()]))
        spans = split_spans(pd.DataFrame({"recording": list(opened), "row": 0, "frames": frames}), splits)

        counts = np.bincount(
            cut(_located(boxes), spans.reset_index(names="clip"), self.image)["clip"], minlength=len(spans)
        )
        drawn = vouched_for(self.read)[~states(self.read.boxes).isin(self.without)][heard]
        may_validate = ~touched(spans, _located(boxes[~drawn & (states(boxes) != REJECTED)]))
        if not counts[may_validate].any():
            self.notes.append(MODEL_VALIDATES)
            may_validate[:] = True
        spans["use"] = "train"
        is_val = size_validation(spans[may_validate], counts[may_validate], splits) == "val"
        spans.loc[spans.index[may_validate][is_val], "use"] = "val"
        if not counts[spans["use"] == "val"].any():
            spans["use"] = "train"
            if np.count_nonzero(counts) > 1:
                spans.loc[np.flatnonzero(counts * may_validate)[0], "use"] = "val"

        clips = make_clips(spans)
        parts = cut(_located(boxes), clips, self.image)
        parts["label"] = boxes["label"].to_numpy()[parts["annotation"]]
        names = (
            f"{name}/{start_s}" for name, start_s in zip(clips["recording"], clips["start_s"], strict=True)
        )
        is_spare = ~clips["clip"].isin(parts["clip"]) & (random_keys("empty", names) >= splits.empty_share)
        clips.loc[is_spare, "use"] = "none"
        return LabelSet(clips, parts, cut(_located(doubts), clips, self.image))

    def frames(self, clips: pd.DataFrame) -> Iterator[np.ndarray]:
        source = Decoded(clips, self.recordings, self.image)
        for rows in clips.groupby("recording", sort=False).indices.values():
            yield from source.part(int(rows[0]), int(rows[-1]) + 1).read(cores())


def _located(boxes: pd.DataFrame) -> pd.DataFrame:
    """Without the user's columns, one of which may be called `dataset`."""
    return boxes[["recording", *EDGES]]
