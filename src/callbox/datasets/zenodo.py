"""Fetching a published dataset: a Zenodo record with annotations.csv and soundscape_data.zip."""

import re
import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath
from typing import Any

from tqdm import tqdm

from callbox.core.errors import CallboxError
from callbox.core.files import require_space
from callbox.datasets.download import download, get_json

ANNOTATIONS, ARCHIVE = "annotations.csv", "soundscape_data.zip"
MAX_UNPACKED_BYTES = 2 * 10**12
MAX_MEMBERS = 1_000_000


def fetch_record(server: str, record: int, downloads: Path, folder: Path) -> Path:
    """Write audio/ and annotations/ into `folder`, and return the table.

    An interrupted download goes on from `downloads`.
    """
    url = f"{server.rstrip('/')}/api/records/{record}"
    listing: Any = get_json(url)
    fetched = {}
    for key in (ANNOTATIONS, ARCHIVE):
        try:
            entry = {file["key"]: file for file in listing["files"]}[key]
            link, size, (md5,) = (
                entry["links"]["self"],
                int(entry["size"]),
                re.findall("^md5:([0-9a-f]{32})$", entry["checksum"]),
            )
        except KeyError, TypeError, ValueError:
            raise CallboxError(f"{url} lists no {key} with a link, size and MD5 checksum") from None
        # Named by its checksum, so that a part of another version is never resumed.
        fetched[key] = downloads / f"{md5}-{key}"
        held = sum(path.stat().st_size for path in downloads.glob(f"{md5}-*"))
        require_space(downloads, size - held, f"Downloading {link}")
        download(link, fetched[key], md5)
    unpack(fetched[ARCHIVE], folder / "audio")
    table = folder / "annotations" / ANNOTATIONS
    table.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(fetched[ANNOTATIONS], table)
    fetched[ARCHIVE].unlink()
    return table


def unpack(archive: Path, folder: Path) -> None:
    """Unpack inside `folder` only. zipfile makes no links, and writes no more than a member's stated size."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = opened.infolist()
            size = sum(member.file_size for member in members)
            if size > MAX_UNPACKED_BYTES or len(members) > MAX_MEMBERS:
                limits = f"{MAX_UNPACKED_BYTES / 1e12:.0f} TB or {MAX_MEMBERS:,} files"
                raise CallboxError(f"{archive} unpacks to more than {limits}")
            for member in members:
                name = PureWindowsPath(member.filename)  # which splits at both kinds of slash
                if name.anchor or ".." in name.parts:
                    raise CallboxError(f"{archive} holds {member.filename}, which points outside its folder")
            require_space(folder, size, f"Unpacking {archive}")
            for member in tqdm(members, "unpack", unit="file", disable=None):
                opened.extract(member, folder)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise CallboxError(f"{archive} cannot be unpacked: {error}") from None
