"""The splitter's two views of each bout, recording by recording."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from callbox.audio.recording import Recording
from callbox.core.cluster import Worker, spread
from callbox.core.geometry import area, intersection, only_time
from callbox.core.parallel import cores, ordered_map, threads_each
from callbox.inference.splitter import NO_EXAMPLES, Splitter
from callbox.labels.calls import rows_by
from callbox.labels.verdict import Found, agree, concatenated, one_at_a_time
from callbox.models.prompts import CELL, LOWEST_CONFIDENCE, REACH_FRAMES
from callbox.spectrograms.excerpts import Excerpt, read_excerpts
from callbox.spectrograms.zoom import Zoom

# Of the call length. The views of a wrong zoom disagree, and short and long calls each have a good one.
VIEWS = (0.75, 1.5)
CONTEXT_FRAMES = 24  # before and after a bout
CORE_FRAMES = 1536  # of a window. It also sees as far to each side as a box can reach, so none is cut
INSIDE_SHARE = 0.5


class Hint(NamedTuple):
    """What the splitter is told of a label."""

    length_s: float
    summaries: Sequence[np.ndarray] = ()
    """Of the examples, in each view. Empty without examples."""

    @property
    def zooms(self) -> list[Zoom]:
        return [Zoom.for_calls(self.length_s * factor) for factor in VIEWS]

    def summary(self, view: int) -> np.ndarray:
        return self.summaries[view] if self.summaries else NO_EXAMPLES


class Job(NamedTuple):
    recording: Recording
    bouts: np.ndarray
    hints: list[Hint]


class _Window(NamedTuple):
    bout: int
    view: int
    excerpt: Excerpt
    core: slice
    """The cells whose boxes this window gives."""


def split(
    splitter: Splitter,
    audio: Sequence[Recording],
    recording: np.ndarray,
    bouts: np.ndarray,
    hints: list[Hint],
    at_hand: bool = False,
) -> Found:
    """The boxes in each bout, one at a time and trimmed to it.

    `recording` has each bout's position in `audio`, and `hints` its label's hint. Work that is
    `at_hand` is for someone who waits: it never goes to a cluster, and shows no progress bar.
    """
    groups = rows_by(recording)
    jobs = [Job(audio[k].anywhere(), bouts[rows], [hints[row] for row in rows]) for k, rows in groups.items()]
    call_lengths = (bouts[:, 1] - bouts[:, 0]) / np.array([hint.length_s for hint in hints])
    sizes = [int(call_lengths[rows].sum()) + 1 for rows in groups.values()]
    if at_hand:
        here = partial(_one, splitter, worker=Worker(threads_each(len(jobs))))
        done = dict(enumerate(ordered_map(here, jobs, cores())))
    else:
        done = dict(spread(partial(_one, splitter), jobs, sizes, "split"))
    return concatenated(
        *(done[k]._replace(annotation=rows[done[k].annotation]) for k, rows in enumerate(groups.values()))
    )


def _one(splitter: Splitter, job: Job, worker: Worker) -> Found:
    windows = list(_windows(job))
    examples = [job.hints[bout].summary(view) for bout, view, _, _ in windows]
    # Where lengths an octave apart are tried on one bout, they have a view in common.
    keys = [(w.excerpt, *job.bouts[w.bout], id(shown)) for w, shown in zip(windows, examples, strict=True)]
    distinct = list(dict(zip(keys, range(len(keys)), strict=True)).values())

    def look(read: tuple[int, np.ndarray]) -> tuple[object, np.ndarray]:
        worker.advance(1 / len(distinct))
        k, levels = distinct[read[0]], read[1]
        bout, _, excerpt, core = windows[k]
        seen = splitter.look(levels, excerpt.to_pixels(job.bouts[[bout]]), examples[k], excerpt.zoom.frame_s)
        return keys[k], _peaks(seen.boxes, core, excerpt)

    read = read_excerpts(job.recording, [windows[k].excerpt for k in distinct], worker.threads)
    by_key = dict(ordered_map(look, read, worker.threads))
    boxes = [by_key[key] for key in keys]
    owners, pooled = np.array([window[:2] for window in windows]), np.concatenate(boxes)
    bout, view = owners.repeat([len(part) for part in boxes], axis=0).T
    found = agree(Found(pooled[:, :4], pooled[:, 4], bout), view, len(VIEWS), only_time)

    trimmed = intersection(found.boxes, job.bouts[found.annotation])
    inside = (area(trimmed) > 0) & (area(only_time(trimmed)) >= INSIDE_SHARE * area(only_time(found.boxes)))
    found = found._replace(boxes=trimmed).take(inside)
    return found.take(one_at_a_time(found))


def _windows(job: Job) -> Iterator[_Window]:
    for bout, (start_s, end_s) in enumerate(job.bouts[:, :2].tolist()):
        for view, zoom in enumerate(job.hints[bout].zooms):
            _, origin, frames = Excerpt.around(start_s, end_s, zoom, CONTEXT_FRAMES)
            firsts = range(0, max(frames - REACH_FRAMES, 1), CORE_FRAMES)
            for first in firsts:
                before, stop = min(first, REACH_FRAMES), min(first + CORE_FRAMES + REACH_FRAMES, frames)
                core = slice(before // CELL, None if first == firsts[-1] else (before + CORE_FRAMES) // CELL)
                yield _Window(bout, view, Excerpt(zoom, origin + first - before, stop - first + before), core)


def _peaks(cells: np.ndarray, core: slice, excerpt: Excerpt) -> np.ndarray:
    """In seconds and Hz, without the faint cells and those that say what a surer neighbour says."""
    confidence = cells[:, 4]
    same = np.abs(np.diff(cells[:, :2], axis=0)).sum(axis=1) < 0.15 * (cells[1:, 1] - cells[1:, 0])
    rises = confidence[1:] > confidence[:-1]
    repeats = np.append(same & rises, False) | np.append(False, same & ~rises)
    cells = cells[core][((confidence >= LOWEST_CONFIDENCE) & ~repeats)[core]].astype(float)
    cells[:, 3] = np.maximum(cells[:, 3], cells[:, 2] + 0.5)
    return np.column_stack([excerpt.from_pixels(cells[:, :4]), cells[:, 4]])
