"""Downloading one file: with progress, resumed, retried and checked."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

import requests
from tqdm import tqdm

from callbox import __version__
from callbox.core.errors import CallboxError

ATTEMPTS = 6
FIRST_WAIT_S = 1.0
MAX_WAIT_S = 120
TIMEOUT_S = 60
CHUNK_BYTES = 2**16
# Zenodo asks clients to name themselves, and has refused those that go by their HTTP library's name.
HEADERS = {"User-Agent": f"callbox/{__version__}", "Accept-Encoding": "identity"}
REFUSED = ": the server refuses this client or network. Try later or from another; what has arrived is kept"


def retrying[Result](url: str, attempt: Callable[[], Result], progress: Callable[[], int] = int) -> Result:
    """Try again after 429, 5xx and broken connections. Attempts that made `progress` are not counted."""
    failures, furthest = 0, progress()
    while True:
        try:
            return attempt()
        except requests.RequestException as error:
            response = error.response
            failures = 1 if progress() > furthest else failures + 1
            furthest = max(furthest, progress())
            passing = response is None or response.status_code == 429 or response.status_code >= 500
            if not passing or failures == ATTEMPTS:
                reason = type(error).__name__ if response is None else f"HTTP {response.status_code}"
                advice = REFUSED if response is not None and response.status_code in (403, 429) else ""
                raise CallboxError(f"{url} could not be downloaded ({reason}{advice})") from None
            asked = "" if response is None else response.headers.get("Retry-After", "")
            time.sleep(
                min(int(asked) if asked.isdecimal() else FIRST_WAIT_S * 2 ** (failures - 1), MAX_WAIT_S)
            )


def get_json(url: str) -> object:
    def attempt() -> object:
        response = requests.get(url, headers=HEADERS, timeout=TIMEOUT_S)
        response.raise_for_status()
        return response.json()

    return retrying(url, attempt)


def download(url: str, path: Path, md5: str | None = None) -> None:
    """`path` appears only when whole, and is not fetched again once it is there."""
    if path.exists():
        return
    partial = path.with_name(path.name + ".partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()

    def attempt() -> None:
        held = partial.stat().st_size
        headers = HEADERS | ({"Range": f"bytes={held}-"} if held else {})
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_S) as response:
            if response.status_code == 416:  # nothing lies beyond what is held
                return
            response.raise_for_status()
            held = held if response.status_code == 206 else 0
            total = held + int(response.headers.get("Content-Length", 0))
            bar = tqdm(desc=path.name, initial=held, total=total, unit="B", unit_scale=True, disable=None)
            with bar, partial.open("ab" if held else "wb") as file:
                for chunk in response.iter_content(CHUNK_BYTES):
                    bar.update(file.write(chunk))

    retrying(url, attempt, lambda: partial.stat().st_size)
    if md5 is not None:
        with partial.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        if found != md5:
            partial.unlink()
            raise CallboxError(f"{url} arrived with checksum {found}, not {md5}. Run again to fetch it anew")
    partial.replace(path)
