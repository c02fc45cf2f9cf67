"""The setting that chooses the device, and telling the user which one runs."""

import os
import sys
from functools import cache

from callbox.core.errors import CallboxError

# An environment variable and no parameter: it belongs to a machine, and must not rerun a project's stages.
DEVICE = "CALLBOX_DEVICE"
CHOICES = ("auto", "cpu", "cuda", "mps")


def requested_device() -> str:
    """One of CHOICES. With `auto`, the default, a GPU is used where there is one that works."""
    value = os.environ.get(DEVICE, "").strip().lower() or "auto"
    if value not in CHOICES:
        among = ". CUDA_VISIBLE_DEVICES chooses among cards" if any(map(str.isdigit, value)) else ""
        raise CallboxError(f"{DEVICE} is {value!r}, and must be one of {', '.join(CHOICES)}{among}")
    return value


@cache
def announce(line: str) -> None:
    """Print a line about the device, once in a process however many models it opens."""
    print(line, file=sys.stderr, flush=True)
