"""The rule and the matching as plain loops, written from their definitions."""

import math

import pandas as pd

EDGES = ["start_s", "end_s", "low_hz", "high_hz"]
EPS = 1e-9


def mel(hz):
    return 2595 * math.log10(1 + hz / 700)


def area(box, scale=mel):
    return max(box[1] - box[0], 0) * max(scale(box[3]) - scale(box[2]), 0)


def common(a, b):
    return (max(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), min(a[3], b[3]))


def iou(a, b, scale=mel):
    both = area(common(a, b), scale)
    return both / (area(a, scale) + area(b, scale) - both)


def rule_in_clip(human, teacher, rule):
    """`human` rows end in annotation_s, and `teacher` rows in confidence."""
    teacher = [box for box in teacher if box[4] >= rule.conf - EPS]
    outcomes, candidates = [], []
    for h, given in enumerate(human):
        outcome = "no_teacher_box"
        for t, box in enumerate(teacher):
            shared = area(common(given, box))
            if shared <= EPS:
                continue
            inside = shared / area(box) >= rule.half_inside - EPS
            call_sized = given[4] <= rule.call_sized_s + EPS
            if inside or (rule.call_cover and call_sized and shared / area(given) >= rule.cover_share - EPS):
                outcome = "replaced"
                candidates.append((-box[4], t, h, common(given, box)))
            elif outcome != "replaced":
                outcome = "sticks_out"
        outcomes.append(outcome)
    kept = []
    for minus_confidence, _, _, box in sorted(candidates):
        if all(iou(box, other) < rule.merge_iou - EPS for other in kept):
            kept.append((*box, -minus_confidence))
    return (kept if set(outcomes) == {"replaced"} else []), outcomes


def apply_rule(human, proposals, rule):
    """The boxes as a table, and the outcome of each human box."""
    teacher_rows = proposals.groupby("clip").indices
    given, proposed = human[[*EDGES, "annotation_s"]].to_numpy(), proposals[[*EDGES, "confidence"]].to_numpy()
    boxes, outcomes = [], [None] * len(human)
    for clip, rows in human.groupby("clip").indices.items():
        kept, results = rule_in_clip(
            given[rows].tolist(), proposed[teacher_rows.get(clip, [])].tolist(), rule
        )
        boxes += [(clip, *box) for box in kept]
        for row, outcome in zip(rows, results, strict=True):
            outcomes[row] = outcome
    return pd.DataFrame(boxes, columns=["clip", *EDGES, "confidence"]), outcomes


def most_matches(found, true, min_iou):
    """The size of a largest one-to-one matching, in seconds × Hz."""
    near = [[k for k, box in enumerate(true) if iou(one, box, float) >= min_iou - EPS] for one in found]
    holder = {}

    def place(detection, tried):
        for k in near[detection]:
            if k not in tried:
                tried.add(k)
                if k not in holder or place(holder[k], tried):
                    holder[k] = detection
                    return True
        return False

    return sum(place(detection, set()) for detection in range(len(found)))
