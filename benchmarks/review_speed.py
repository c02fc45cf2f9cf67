"""How long the review page takes in Chromium, with 100,000 boxes in ten recordings of 10 hours.

python benchmarks/review_speed.py [DIR]

DIR keeps the recording (1.2 GB) for the next run.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import songs
from reviews import QUIET, served

RECORDINGS, MINUTES, BOUTS, LABELS = 10, 600, 5000, 10
CALLS = songs.series(20, 0.2, 20)  # one bout of 10 s in each minute
STARTS, PRESSES = 3, 20
LOOKING_S = 0.5  # between two keys


def write_audio(folder):
    """One FLAC file under ten names."""
    songs.record(folder / "minute", CALLS, 60)
    sound, rate = soundfile.read(folder / "minute/audio/a.wav", dtype="int16")
    with soundfile.SoundFile(folder / "long.flac", "w", rate, 1, compression_level=0) as file:
        for _ in range(MINUTES):
            file.write(sound)
    (folder / "audio").mkdir()
    for number in range(RECORDINGS):
        (folder / f"audio/{number}.flac").hardlink_to(folder / "long.flac")


def write_calls(path):
    bout, random = np.arange(BOUTS).repeat(len(CALLS)), np.random.default_rng(0)
    calls = pd.concat([CALLS] * BOUTS)
    calls[["start_s", "end_s"]] += 60 * (bout * MINUTES // BOUTS)[:, None]
    calls.assign(
        recording=[f"{number}.flac" for number in bout % RECORDINGS],
        label=[f"bird {number}" for number in random.integers(LABELS, size=BOUTS)[bout]],
        confidence=random.uniform(0.3, 1, len(calls)),
        annotation_id=bout + 1,
        review="",
    ).round(4).to_csv(path, index=False)


def until_shown(page, started):
    """The seconds until the page has nothing left to do, and has drawn that."""
    page.wait_for_function("() => document.body.ariaBusy === 'false'")
    page.evaluate("() => new Promise(requestAnimationFrame)")
    seconds = time.perf_counter() - started
    assert page.locator(".pictures image").count() and page.locator("#problem").is_hidden()
    return seconds


def press(page, key):
    time.sleep(LOOKING_S)
    started = time.perf_counter()
    page.keyboard.press(key)
    return until_shown(page, started)


def measure(page, audio, folder):
    """A new review, and the same one opened again."""
    write_calls(calls := folder / "calls.csv")
    for is_new in (True, False):
        started = time.perf_counter()
        with served(calls, "--audio", audio) as (_, address):
            page.goto(address)
            yield "First view" if is_new else "First view, opened again", until_shown(page, started)
            if is_new:
                for name, key in {
                    "Skip to the next": "n",
                    "Accept a bout, and see the next": "Enter",
                }.items():
                    yield from ((name, press(page, key)) for _ in range(PRESSES))
                for key in ("ArrowRight", "a", "a"):
                    press(page, key)
                yield "Teach, until the bout in view has changed", press(page, "t")
                yield from (
                    ("Accept and see the next, while teaching", press(page, "Enter")) for _ in range(5)
                )


def main():
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        if not (audio := Path(sys.argv[1] if sys.argv[1:] else scratch, "audio")).exists():
            write_audio(audio.parent)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1400, "height": 850})
        rows = [
            row for _ in range(STARTS) for row in measure(page, audio, Path(tempfile.mkdtemp(dir=scratch)))
        ]
    times = pd.DataFrame(rows, columns=["Seconds", "s"]).groupby("Seconds", sort=False)["s"]
    print(times.agg(["median", "max"]).round(2).to_string())


if __name__ == "__main__":
    main()
