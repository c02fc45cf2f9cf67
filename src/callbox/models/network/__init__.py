"""Everything that needs torch to build, save or run a network. Importing it makes ultralytics safe to use.

Left alone, ultralytics looks up hosts and sends usage data, installs packages, rewrites the user's settings
file and limits torch to one thread. It reads these switches once, on import.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import torch  # noqa: F401 (first, or it would see the thread limit that ultralytics sets)

_config = tempfile.TemporaryDirectory(prefix="callbox-")
SWITCHES = {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "YOLO_VERBOSE": "0",
    "YOLO_CONFIG_DIR": _config.name,
}


@contextmanager
def ultralytics_switches() -> Iterator[None]:
    """Set the switches for an import or for child processes, and then restore the whole environment."""
    before = dict(os.environ)
    os.environ.update(SWITCHES)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


if "ultralytics" not in sys.modules:
    with ultralytics_switches():
        from ultralytics.utils import SETTINGS

    SETTINGS.update({name: False for name, value in SETTINGS.items() if value is True})
