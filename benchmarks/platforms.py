"""Whether pip finds wheels for callbox on other platforms. It installs nothing and runs nothing there.

    python benchmarks/platforms.py [--pinned] [--python 3.15] [PLATFORM ...]

pip's --platform chooses wheels, but leaves requirements such as `sys_platform == "win32"` to be judged for
this machine. So pip is started with the other platform's answers to those.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MARKERS = ("sys_platform", "platform_system", "os_name", "platform_machine")
GLIBC_2_28 = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 29))]
PLATFORMS = {
    "windows-x64": (["win_amd64"], ("win32", "Windows", "nt", "AMD64")),
    "macos-14-arm64": (["macosx_14_0_arm64"], ("darwin", "Darwin", "posix", "arm64")),
    "linux-arm64": ([f"{name}_aarch64" for name in GLIBC_2_28], ("linux", "Linux", "posix", "aarch64")),
    "macos-13-arm64": (["macosx_13_0_arm64"], ("darwin", "Darwin", "posix", "arm64")),
    "macos-14-intel": (["macosx_14_0_x86_64"], ("darwin", "Darwin", "posix", "x86_64")),
}
# DVC needs it. It is plain Python and has no wheel, and --platform takes only wheels.
SOURCE_ONLY = "antlr4-python3-runtime==4.9.3"
SHOWN = ("torch", "opencv-python", "onnxruntime", "av")

PIP_AS_ELSEWHERE = """
import json, sys
from pip._internal.cli.main import main
from pip._vendor.packaging import markers
answers = markers.default_environment() | json.loads(sys.argv[1])
markers.default_environment = lambda: dict(answers)
sys.exit(main(sys.argv[2:]))
"""


def resolve(requirements, platform, python, pinned, scratch):
    """The versions of SHOWN that pip would install, or why it would not."""
    tags, answers = PLATFORMS[platform]
    markers = dict(zip(MARKERS, answers, strict=True))
    markers |= {"python_version": python, "python_full_version": f"{python}.0"}
    command = [sys.executable, "-c", PIP_AS_ELSEWHERE, json.dumps(markers), "install", "--quiet", "--dry-run"]
    command += ["--ignore-installed", "--only-binary=:all:", "--use-feature=fast-deps", "--report=-"]
    command += [f"--target={scratch}/target", f"--find-links={scratch}", f"--python-version={python}"]
    command += [f"--platform={tag}" for tag in tags] + [f"--constraint={ROOT / 'constraints.txt'}"] * pinned
    done = subprocess.run([*command, *requirements], capture_output=True, text=True)
    if done.returncode:
        return "FAILS: " + next(line for line in done.stderr.splitlines() if line.startswith("ERROR"))[:150]
    found = {
        one["metadata"]["name"]: one["metadata"]["version"] for one in json.loads(done.stdout)["install"]
    }
    return f"{len(found)} packages, " + ", ".join(f"{name} {found[name]}" for name in SHOWN if name in found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("platforms", nargs="*", metavar="PLATFORM", help=", ".join(PLATFORMS))
    parser.add_argument("--python", action="append", help="default: that of .python-version")
    parser.add_argument("--pinned", action="store_true", help="with constraints.txt, as make installs")
    options = parser.parse_args()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    light = project["dependencies"]
    installs = {"train": light + project["optional-dependencies"]["train"], "light": light}
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-qq", "-w", scratch, SOURCE_ONLY], check=True)
        for platform in options.platforms or list(PLATFORMS)[:3]:
            for python in options.python or (ROOT / ".python-version").read_text().split():
                for name, requirements in installs.items():
                    result = resolve(requirements, platform, python, options.pinned, scratch)
                    print(f"{platform}, Python {python}, {name}: {result}", flush=True)
                    if not result.startswith("FAILS"):  # the light install is a part of train
                        break


if __name__ == "__main__":
    main()
