"""Driving `callbox review`: as a tab would without a browser, and as a process."""

import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import songs
from projects import ENVIRONMENT

from callbox.commands.review.answers import Answers, Order
from callbox.commands.review.editing import Box
from callbox.commands.review.opening import open_table

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FIELDS = list(Box.model_fields)
# Three bouts of one label and one of another, with eight calls each.
BOUTS = [songs.series(1 + 5 * k, 0.12, 8) for k in range(3)] + [songs.series(16, 0.12, 8, 6000, "wren")]


def write_bouts(folder):
    bouts = pd.concat(map(songs.around, BOUTS)).round(4).assign(site="north", note=list("abcd"))
    bouts.to_csv(folder / "bouts.csv", index=False)
    return folder / "bouts.csv"


def write_calls(folder):
    """As `refine` would write them. The third bout is the least sure."""
    parts = [
        calls.assign(confidence=confidence, annotation_id=number, review="", note=f"00{number}")
        for number, (calls, confidence) in enumerate(zip(BOUTS, [0.9, 0.6, 0.3, 0.8], strict=True), 1)
    ]
    pd.concat(parts).to_csv(folder / "calls.csv", index=False)
    return folder / "calls.csv"


def read(path):
    return pd.read_csv(path, dtype={"note": str, "review": str}).fillna({"review": ""})


class Tab:
    """It knows the boxes as the last answer gave them."""

    def __init__(self, teacher):
        self.teacher, self.session, self.answers = teacher, teacher.session, Answers(teacher)
        self.view = None
        self.ask("look")

    def ask(self, name, **order):
        self.shown = getattr(self.answers, name)(Order(**{"view": self.view} | order))
        self.view = self.shown["view"] and self.shown["view"]["id"]
        return self.shown

    @property
    def boxes(self):
        return [box for box in self.shown["view"]["boxes"] if box["view"] == self.view]

    def change(self, *boxes, advance=False, **values):
        before = [{name: box[name] for name in FIELDS} for box in boxes]
        edits = [
            {"box": box["id"], "before": old, "after": old | values if values else None}
            for box, old in zip(boxes, before, strict=True)
        ]
        return self.ask("edit", edits=edits, advance=advance)["step"]

    def draw(self, calls):
        new = calls.assign(confidence=None, review="accepted")[FIELDS].to_dict("records")
        return self.ask("edit", edits=[{"after": box} for box in new])["step"]

    def teach(self):
        step = self.ask("teach")["step"]
        self.teacher.wait()
        self.session.save()
        return step


@contextmanager
def opened(table, audio, **options):
    with open_table(table, audio, **options) as teacher:
        yield Tab(teacher)


@contextmanager
def served(*words, cwd=None, env=None):
    """The process and the address that it printed."""
    command = [sys.executable, "-m", "callbox", "review", *map(str, words), "--no-browser"]
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=cwd, env=ENVIRONMENT | (env or {}), text=True, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield process, address
        finally:
            process.terminate()
            output = process.stderr.read()
    assert "Traceback" not in output, output
