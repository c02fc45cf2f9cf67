"""Boxes as arrays of shape (n, 4): start, end, low, high. The units are the caller's."""

from collections.abc import Callable, Sequence

import numpy as np

EDGES = ["start_s", "end_s", "low_hz", "high_hz"]

# Tables hold decimals and floats do not: 4.4 - 3.9 > 0.5. Every comparison with a limit allows this much.
TOLERANCE = 1e-9
BLOCK = 8192

Pairs = tuple[np.ndarray, np.ndarray]
Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]


def hz_to_mel(hz: np.ndarray | float) -> np.ndarray:
    """The HTK mel scale."""
    return 2595 * np.log10(1 + np.asarray(hz) / 700)


def mel_to_hz(mel: np.ndarray) -> np.ndarray:
    return 700 * (10 ** (mel / 2595) - 1)


def in_mel(boxes: np.ndarray) -> np.ndarray:
    """Boxes in seconds × Hz as the image shows them: in seconds × mel."""
    scaled = np.array(boxes, float)
    for edge in (2, 3):
        scaled[:, edge] = hz_to_mel(boxes[:, edge])
    return scaled


def area(boxes: np.ndarray) -> np.ndarray:
    return np.maximum(boxes[:, 1] - boxes[:, 0], 0) * np.maximum(boxes[:, 3] - boxes[:, 2], 0)


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Row by row. Boxes that do not meet give a box without area."""
    common = np.maximum(a, b)
    for edge in (1, 3):
        np.minimum(a[:, edge], b[:, edge], out=common[:, edge])
    return common


def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area of the intersection, row by row."""
    width = np.minimum(a[:, 1], b[:, 1]) - np.maximum(a[:, 0], b[:, 0])
    height = np.minimum(a[:, 3], b[:, 3]) - np.maximum(a[:, 2], b[:, 2])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Row by row."""
    common = overlap(a, b)
    return common / np.maximum(area(a) + area(b) - common, np.finfo(float).tiny)


def nesting(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The share of the smaller box that lies inside the other, row by row."""
    return overlap(a, b) / np.maximum(np.minimum(area(a), area(b)), np.finfo(float).tiny)


def only_time(boxes: np.ndarray) -> np.ndarray:
    """All in one band, so that a measure of area is one of time."""
    return np.where([True, True, False, False], boxes[:, :4], [0, 0, 0, 1])


def only_band(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, :4] * [0, 0, 1, 1] + [0, 1, 0, 0]


def weighted_means(boxes: np.ndarray, weight: np.ndarray, group: np.ndarray) -> np.ndarray:
    """One box for each group. Groups are numbered from 0."""
    share = weight / np.bincount(group, weight)[group]
    return np.column_stack([np.bincount(group, share * boxes[:, edge]) for edge in range(4)]).astype(float)


def stacked(parts: Sequence[np.ndarray], columns: int) -> Pairs:
    """The rows of all parts, and for each row the position of its part."""
    rows = np.concatenate([np.empty((0, columns)), *parts])
    return rows, np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def of_pairs(measure: Measure, a: np.ndarray, i: np.ndarray, b: np.ndarray, j: np.ndarray) -> np.ndarray:
    """`measure(a[i], b[j])`, in blocks that stay in the processor's cache: millions of pairs are usual."""
    values = np.empty(len(i))
    for first in range(0, len(i), BLOCK):
        block = slice(first, first + BLOCK)
        values[block] = measure(a.take(i[block], 0), b.take(j[block], 0))
    return values


def at_least(values: np.ndarray, limit: float) -> np.ndarray:
    return values >= limit - TOLERANCE


def ranges(first: np.ndarray, stop: np.ndarray) -> Pairs:
    """Every (i, k) with first[i] <= k < stop[i], in order."""
    counts = np.maximum(stop - first, 0)
    item = np.repeat(np.arange(len(counts)), counts)
    return item, np.arange(len(item)) + np.repeat(first - (np.cumsum(counts) - counts), counts)


def _timeline(boxes: np.ndarray, group: np.ndarray | None) -> Pairs:
    """Starts and ends as integers on one line, on which the groups follow each other without overlap."""
    group = np.zeros(len(boxes), np.int64) if group is None else group.astype(np.int64)
    room = 2**52 // (int(group.max()) + 1)
    times = boxes[:, :2]
    origin = times.min()
    ticks = ((times - origin) * ((room - 2) / max(times.max() - origin, 1))).astype(np.int64)
    return group * room + ticks[:, 0], group * room + ticks[:, 1]


def simultaneous(
    a: np.ndarray, b: np.ndarray, a_group: np.ndarray | None = None, b_group: np.ndarray | None = None
) -> Pairs:
    """Every (row of a, row of b) in one group that overlap or touch in time.

    Groups are numbered from 0. The cost follows the pairs found, not the product of the lengths.
    """
    if not len(a) or not len(b):
        return np.empty(0, int), np.empty(0, int)
    group = None if a_group is None or b_group is None else np.concatenate([a_group, b_group])
    start, end = _timeline(np.vstack([a, b]), group)
    a_order, b_order = np.argsort(start[: len(a)]), np.argsort(start[len(a) :])
    a_start, a_end = start[a_order], end[a_order]
    b_start, b_end = start[len(a) :][b_order], end[len(a) :][b_order]
    a_first, b_second = ranges(b_start.searchsorted(a_start), b_start.searchsorted(a_end, "right"))
    b_first, a_second = ranges(a_start.searchsorted(b_start, "right"), a_start.searchsorted(b_end, "right"))
    return a_order[np.concatenate([a_first, a_second])], b_order[np.concatenate([b_second, b_first])]


def concurrency(boxes: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each box, how many of its group sound at its start, itself included. No pairs are formed."""
    if not len(boxes):
        return np.empty(0, int)
    start, end = _timeline(boxes, group)
    return np.sort(start).searchsorted(start, "right") - np.sort(end).searchsorted(start, "right")


def simultaneous_within(
    boxes: np.ndarray, group: np.ndarray | None = None, limit: float | None = None, measure: Measure = iou
) -> Pairs:
    """`simultaneous` for one set of boxes: each pair of different rows once, from a `limit` if given."""
    if len(boxes) < 2:
        return np.empty(0, int), np.empty(0, int)
    start, end = _timeline(boxes, group)
    order = np.argsort(start)
    stop = start[order].searchsorted(end[order], "right")
    pairs = []
    for row in range(0, len(boxes), BLOCK):  # most pairs are dropped, so they are never all held
        first, second = ranges(np.arange(row, min(row + BLOCK, len(boxes))) + 1, stop[row : row + BLOCK])
        i, j = order[row + first], order[second]
        if limit is not None:
            near = at_least(of_pairs(measure, boxes, i, boxes, j), limit)
            i, j = i[near], j[near]
        pairs.append((i, j))
    return np.concatenate([i for i, _ in pairs]), np.concatenate([j for _, j in pairs])


def leaders(
    boxes: np.ndarray,
    confidence: np.ndarray,
    limit: float,
    group: np.ndarray | None = None,
    measure: Measure = iou,
) -> np.ndarray:
    """Greedy non-maximum suppression: for each box, the kept box that it merges into, or itself.

    The most confident box comes first, and of equals the earlier row. There is no cap and no time limit.
    """
    i, j = simultaneous_within(boxes, group, limit, measure)
    i, j = np.minimum(i, j), np.maximum(i, j)
    swap = confidence[j] > confidence[i]
    strong, weak = np.where(swap, j, i), np.where(swap, i, j)

    merged = np.zeros(len(boxes), bool)
    i, j = strong, weak
    while len(i):
        # A box with no undecided stronger neighbour is kept, whatever becomes of the others.
        waiting = np.zeros(len(boxes), bool)
        waiting[j] = True
        merged[j[~waiting[i]]] = True
        undecided = ~(merged[i] | merged[j])
        i, j = i[undecided], j[undecided]

    strong, weak = strong[~merged[strong]], weak[~merged[strong]]
    best_first = np.lexsort((strong, -confidence[strong]))
    followers, first = np.unique(weak[best_first], return_index=True)
    leader = np.arange(len(boxes))
    leader[followers] = strong[best_first[first]]
    return leader


def survivors(
    boxes: np.ndarray,
    confidence: np.ndarray,
    limit: float,
    group: np.ndarray | None = None,
    measure: Measure = iou,
) -> np.ndarray:
    """The rows that non-maximum suppression keeps, in order."""
    return np.flatnonzero(leaders(boxes, confidence, limit, group, measure) == np.arange(len(boxes)))
