"""Write the digests of the code and of `train.init`. It runs every time, so it loads no large library."""

from callbox.core.files import write_bytes
from callbox.project.digests import digest_files


def run() -> None:
    for path, content in digest_files().items():
        write_bytes(content, path)
