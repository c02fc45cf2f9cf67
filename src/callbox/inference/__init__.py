"""Running a model: from spectrogram frames to one box per call."""
