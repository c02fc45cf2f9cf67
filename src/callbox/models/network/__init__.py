"""Everything that needs torch to build, save or run a network. Importing it makes ultralytics safe to use.

Left alone, ultralytics looks up hosts and sends usage data, installs packages, rewrites the user's settings
file and limits torch to one thread. It reads these switches once, on import.
"""

import os
import sys
import tempfile
from unittest import mock

import torch  # noqa: F401 (first, or it would see the thread limit that ultralytics sets)

_config = tempfile.TemporaryDirectory(prefix="callbox-")
SWITCHES = {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "YOLO_VERBOSE": "0",
    "YOLO_CONFIG_DIR": _config.name,
}

if "ultralytics" not in sys.modules:
    with mock.patch.dict(os.environ, SWITCHES):
        from ultralytics.utils import SETTINGS

    SETTINGS.update({name: False for name, value in SETTINGS.items() if value is True})
