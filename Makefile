PYTHON ?= python$(shell cat .python-version)
PARALLEL := --numprocesses logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)

.PHONY: all setup browser test quick splitter dvc.yaml docs constraints

all: setup
	.venv/bin/callbox check
	.venv/bin/dvc repro

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --upgrade pip
	.venv/bin/python -m pip install --constraint constraints.txt --editable '.[train,dev,ray,s3]'
	touch $@

test: setup browser
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports
	.venv/bin/mypy src
	.venv/bin/pytest $(PARALLEL)

# The tests that need no trained project.
quick: setup
	.venv/bin/pytest $(PARALLEL) -m 'not trained'

# The report's tests drive Chromium, and skip where it is absent and cannot be installed.
browser:
	@if ! command -v chromium >/dev/null && command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium; fi

# Train the splitter that ships in the package anew. It takes about half an hour.
splitter: setup
	cd splitter && ../.venv/bin/dvc repro --force

# After a change to the stages or to what they import.
dvc.yaml: setup
	.venv/bin/python -c 'from callbox.project.pipeline import *; Path("dvc.yaml").write_text(dvc_yaml(True))'

# After a change to a command's help or a public docstring.
docs: setup
	.venv/bin/python docs/reference.py

# Pin what is installed now. torch chooses its own GPU libraries, which differ between platforms.
# For macOS, pyproject.toml chooses OpenCV.
constraints:
	.venv/bin/python -m pip list --format freeze --exclude callbox | grep -viE '^(nvidia-|cuda-|triton)' \
		| sed 's/^opencv-python==.*/&; sys_platform != "darwin"/' > constraints.txt
