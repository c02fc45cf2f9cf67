"""The usual stack, written plainly: librosa images and stock ultralytics YOLO11s, on all cores.

python benchmarks/baseline.py detect AUDIO WEIGHTS OUT.csv
python benchmarks/baseline.py train DATA.yaml OUT
"""

import os
import sys
import time
from pathlib import Path

CORES, DEVICE = len(os.sched_getaffinity(0)), os.environ.get("CALLBOX_DEVICE", "cpu")
os.environ.update(OMP_NUM_THREADS=str(CORES), YOLO_OFFLINE="1", YOLO_VERBOSE="0", YOLO_AUTOINSTALL="0")

import numpy as np  # noqa: E402
import torch  # noqa: E402
from matplotlib import colormaps  # noqa: E402
from ultralytics import YOLO  # noqa: E402

RATE, HOP, SIZE, BATCH = 32_000, 375, 256, 16
INFERNO_BGR = colormaps["inferno"](range(256), bytes=True)[:, 2::-1]


def images(path):
    """The start and image of each 3 s window. The spectrogram is computed once for the whole file."""
    import librosa

    samples, _ = librosa.load(path, sr=RATE)
    mel = librosa.feature.melspectrogram(
        y=samples, sr=RATE, n_fft=2048, hop_length=HOP, n_mels=SIZE, fmin=50, fmax=15_000, htk=True
    )
    for first in range(0, max(mel.shape[1] - SIZE // 2 - 1, 1), SIZE // 2):
        window = librosa.util.fix_length(mel[::-1, first : first + SIZE], size=SIZE)
        levels = (librosa.power_to_db(window, ref=np.max) + 80) / 80 * 255
        yield first * HOP / RATE, INFERNO_BGR[levels.astype(np.uint8)]


def use_all_cores(_):
    torch.set_num_threads(CORES)  # ultralytics would leave one idle


def detect(audio, weights, out):
    model = YOLO(weights)
    model.add_callback("on_predict_start", use_all_cores)
    paths = sorted(Path(audio).iterdir()) if Path(audio).is_dir() else [Path(audio)]
    windows = ((path.name, start_s, image) for path in paths for start_s, image in images(path))
    with Path(out).open("w") as table:
        while batch := [window for _, window in zip(range(BATCH), windows, strict=False)]:
            results = model.predict(
                [image for _, _, image in batch], imgsz=SIZE, device=DEVICE, verbose=False
            )
            for (name, start_s, _), result in zip(batch, results, strict=True):
                for box in result.boxes.data.tolist():
                    print(name, start_s, *box[:5], sep=",", file=table)


def train(data, out):
    """Prints the clips per second of the second epoch, without validation or start-up."""
    model, stamps = YOLO("yolo11s.yaml"), []
    model.add_callback("on_train_start", use_all_cores)
    for event in ("on_train_epoch_start", "on_train_epoch_end"):
        model.add_callback(event, lambda trainer: stamps.append(time.perf_counter()))
    settings = {
        "epochs": 2,
        "imgsz": SIZE,
        "batch": BATCH,
        "mosaic": 0,
        "fliplr": 0,
        "val": False,
        "plots": False,
    }
    model.train(data=data, project=out, device=DEVICE, amp=False, **settings)
    print(len(model.trainer.train_loader.dataset) / (stamps[3] - stamps[2]))


if __name__ == "__main__":
    {"detect": detect, "train": train}[sys.argv[1]](*sys.argv[2:])
