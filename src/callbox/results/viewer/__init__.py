"""Scripts that draw a spectrogram and play its sound. They import nothing, so a page can inline them."""

from pathlib import Path

FOLDER = Path(__file__).parent
FILES = ("spectrogram.js", "player.js", "viewer.css")
