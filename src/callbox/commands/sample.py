"""`callbox sample`: simulated files to try the commands on."""

from pathlib import Path

from callbox.annotations.writing import format_annotations
from callbox.core.errors import CallboxError
from callbox.core.files import write_bytes
from callbox.datasets.settings import SimulatedSite
from callbox.datasets.simulate.sites import COLUMNS, bouts_of, record_site

SITE = SimulatedSite(labels="bout", recordings=12, seconds=15, species=4, noises=1)
EXAMPLES = 3  # of each label


def write_sample(folder: Path) -> None:
    """Write audio/ and three Raven tables into a new folder: bouts.txt, examples.txt and truth.txt."""
    if folder.exists() and any(folder.iterdir()):
        raise CallboxError(f"{folder} is not empty. Choose a new folder")
    names, calls = record_site("marsh", SITE, 0, folder / "audio")
    examples = calls.sample(frac=1, random_state=0).groupby("label").head(EXAMPLES).sort_index()
    durations_s = dict.fromkeys(names, SITE.seconds)
    for name, boxes in {"bouts": bouts_of(calls), "examples": examples, "truth": calls}.items():
        table = format_annotations(boxes[COLUMNS].round(3), "raven", durations_s=durations_s)
        write_bytes(table.encode(), folder / f"{name}.txt")
