"""Choosing the devices that torch runs on, and explaining a GPU that it cannot use."""

import os
import re
import shutil
import subprocess
import warnings

import torch

from callbox.core.device import DEVICE, announce, requested_device
from callbox.core.errors import CallboxError

BUILDS = "https://pytorch.org/get-started/locally/"
OLDEST_DRIVERS = {12: 525, 13: 580}  # by CUDA's major version


def usable_devices() -> list[torch.device]:
    """The devices that the setting allows and torch can drive: several only if they are like CUDA cards.

    A card that torch cannot drive is named, with the fix. That is an error if the setting demands CUDA.
    """
    requested = requested_device()
    if requested in {"auto", "cuda"}:
        with warnings.catch_warnings(action="ignore"):  # torch's own, which the problems below replace
            cards, problems = _cuda_cards()
        if requested == "cuda" and not cards:
            raise CallboxError(f"{DEVICE} is cuda, but {' '.join(problems) or 'torch finds no CUDA card'}")
        for problem in problems:
            announce(f"Warning: {problem} Until then it is not used. {DEVICE}=cpu hides this warning.")
        if cards:
            return cards
    if requested in {"auto", "mps"} and torch.backends.mps.is_available():
        return [torch.device("mps")]
    if requested == "mps":
        raise CallboxError(f"{DEVICE} is mps, but torch finds no Apple GPU")
    return [torch.device("cpu")]


def describe(device: torch.device) -> str:
    """The name of a device, for the user."""
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    return "mps (Apple's GPU)" if device.type == "mps" else "cpu"


def _cuda_cards() -> tuple[list[torch.device], list[str]]:
    """The newest cards that work, and what is wrong with those that do not."""
    if not torch.cuda.is_available():
        return [], _unseen_cards()
    cards = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    capabilities = {card: torch.cuda.get_device_capability(card) for card in cards}
    working = [card for card in cards if _has_kernels(capabilities[card])]
    problems = [
        f"torch {torch.__version__} has no code for {describe(card)}, of compute capability {major}.{minor}. "
        f"Install a torch that is built for {'CUDA 12.6' if major < 8 else 'the newest CUDA'}: {BUILDS}."
        for card, (major, minor) in capabilities.items()
        if card not in working
    ]
    # Unlike cards would train in unlike precisions, and so add up gradients of unlike scales.
    newest = max((capabilities[card] for card in working), default=None)
    return [card for card in working if capabilities[card] == newest], problems


def _has_kernels(capability: tuple[int, int]) -> bool:
    """Machine code (sm) runs on later cards of its major version, and PTX (compute) on all later ones."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not built or any(  # AMD's cards have other names
        (int(major), int(minor)) <= capability and (kind == "compute" or int(major) == capability[0])
        for kind, major, minor in built
    )


def _unseen_cards() -> list[str]:
    """Why torch sees no card where NVIDIA's driver does."""
    tool = shutil.which("nvidia-smi")
    if not tool or os.environ.get("CUDA_VISIBLE_DEVICES") in {"", "-1"}:
        return []
    query = [tool, "--query-gpu=name,driver_version", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, errors="replace")
    if listed.returncode or not (card := re.match(r"(.+), ((\d+)[\d.]*)", listed.stdout)):
        return []
    name, driver, driver_major = card.groups()
    if not torch.version.cuda:
        fix = f"it is built without CUDA. Install one with CUDA: {BUILDS}"
    elif int(driver_major) < (oldest := OLDEST_DRIVERS.get(int(torch.version.cuda.split(".")[0]), 0)):
        fix = (
            f"its CUDA {torch.version.cuda} needs driver {oldest}, and this is {driver}. "
            f"Update the driver, or install a torch that is built for an older CUDA: {BUILDS}"
        )
    else:
        fix = 'CUDA does not start. `python -c "import torch; torch.cuda.init()"` tells why'
    return [f"torch {torch.__version__} cannot use the {name}: {fix}."]
