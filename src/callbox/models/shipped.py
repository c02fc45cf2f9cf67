"""The splitter that comes with callbox. `make splitter` builds it."""

from pathlib import Path

SPLITTER = Path(__file__).parent / "weights/splitter.onnx"
SPLITTER_CHECKPOINT = Path(__file__).parent / "weights/splitter.pt"
