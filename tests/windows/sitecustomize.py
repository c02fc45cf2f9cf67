"""Two of Windows' rules, for the test process and for the Python processes that it starts.

Workers are spawned, not forked. And callbox's code may not delete, move or replace a file that its process
has open or mapped (Python's maps keep their file open), nor delete or replace a read-only one.
"""

import contextlib
import errno
import multiprocessing
import os
import re
import stat
import sys
from pathlib import Path

DESCRIPTORS = Path("/proc/self/fd")
OUR_MODULE = re.compile(r"callbox(\.|$)")


def called_by_callbox():
    frame = sys._getframe()
    while frame and not OUR_MODULE.match(frame.f_globals.get("__name__") or ""):
        frame = frame.f_back
    return frame is not None


def open_files():
    for descriptor in DESCRIPTORS.iterdir():
        with contextlib.suppress(OSError):  # closed meanwhile
            if descriptor.is_file():
                yield descriptor.readlink()


def refuse_if_held(name, folder_descriptor, goes):
    path = Path(os.fsdecode(name))
    if folder_descriptor >= 0:
        path = DESCRIPTORS / str(folder_descriptor) / path
    try:
        mode = path.lstat().st_mode
    except OSError:
        return
    path = path.parent.resolve() / path.name
    if goes and not mode & stat.S_IWUSR:
        raise PermissionError(errno.EACCES, f"Windows would refuse: {path} is read-only")
    for held in open_files():
        if held.is_relative_to(path):
            raise PermissionError(errno.EACCES, f"Windows would refuse: {held} is open or mapped")


def as_on_windows(event, arguments):
    if event == "os.remove" and called_by_callbox():
        refuse_if_held(*arguments, goes=True)
    elif event == "os.rename" and called_by_callbox():
        refuse_if_held(*arguments[0::2], goes=False)
        refuse_if_held(*arguments[1::2], goes=True)


multiprocessing.set_start_method("spawn", force=True)
if DESCRIPTORS.is_dir():
    sys.addaudithook(as_on_windows)
