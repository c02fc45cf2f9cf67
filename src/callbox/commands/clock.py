"""The time of day at which a recording starts, from its file's name."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

CLOCK = "clock_time"
# Song Meters write $ in place of _ when a GPS has set them. Some recorders add a fraction of a second.
_STAMP = re.compile(r"(?<!\d)((?:19|20)\d{6})[_$T-](\d{6})(?:_(\d{3}|\d{6})$|(?!\d)(T$)?)")
# AudioMoth's first firmware: seconds since 1970 in hexadecimal, here from 2016 to 2029.
_HEXADECIMAL = re.compile(r"(?!\d+$)(5[7-9A-F]|6[0-9A-F])[0-9A-F]{6}")


def start_time(recording: str) -> datetime | None:
    """As the recorder's clock showed it, without a time zone.

    A triggered AudioMoth recording, whose name ends in T, has none: it leaves out the quiet stretches.
    """
    stem = PurePosixPath(recording).stem
    if _HEXADECIMAL.fullmatch(stem):
        return datetime.fromtimestamp(int(stem, 16), UTC).replace(tzinfo=None)
    if (stamp := _STAMP.search(stem)) and not stamp[4]:
        with suppress(ValueError):  # digits that are no date
            start = datetime.fromisoformat(f"{stamp[1]}T{stamp[2]}")
            return start + timedelta(seconds=float(f"0.{stamp[3] or 0}"))
    return None


def clock_times(starts: list[datetime | None], recording: np.ndarray, times_s: np.ndarray) -> pd.Series:
    """As ISO 8601 text in milliseconds, or empty without a start. `recording` is a position in `starts`."""
    moments = np.array(starts, "datetime64[us]")[recording] + (times_s * 1e6 + 500).astype("timedelta64[us]")
    return pd.Series(np.datetime_as_string(moments, "ms"), dtype="str").mask(np.isnat(moments), "")
