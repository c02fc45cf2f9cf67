"""Clips as images, with labels in the layouts of YOLO and COCO."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
from tqdm import tqdm

from callbox.commands.export.names import INDEX, file_name, write_index
from callbox.core.geometry import EDGES
from callbox.core.image import CLIP_FRAMES, FRAME_S, Image, padded
from callbox.datasets.labelset import LabelSet

FOLDERS = ("images", "labels", "annotations")
DATA = "data.yaml"
MODEL_VALIDATES = "A model made the validation boxes, so a score on them is no accuracy."
SPLITS = ("train", "val")


def used_clips(labels: LabelSet) -> pd.DataFrame:
    """Those that get an image, each with its `file`."""
    clips = labels.clips[labels.clips["use"].isin(SPLITS)].reset_index(drop=True)
    stems = clips["recording"].map({name: file_name(Path(name).stem) for name in clips["recording"].unique()})
    return clips.assign(
        file="images/" + clips["use"] + "/" + stems + "_" + clips["clip"].astype("str") + ".png"
    )


def write_images(
    labels: LabelSet, frames: Iterable[np.ndarray], image: Image, folder: Path, *, by_label: bool, coco: bool
) -> None:
    """`frames` are those of `used_clips`. COCO's tables come beside the labels that ultralytics reads."""
    clips = used_clips(labels)
    (boxes, pixels, first), (_, masks, first_mask) = (
        _in_pixels(table, clips, image) for table in (labels.boxes, labels.masks)
    )
    classes, names = pd.factorize(boxes["label"] if by_label else pd.Series("call", boxes.index), sort=True)
    size = np.array([CLIP_FRAMES, image.bands])
    corner, extent = pixels[:, ::2], pixels[:, 1::2] - pixels[:, ::2]
    shares = np.hstack([(corner + extent / 2) / size, extent / size])
    for split in clips["use"].unique():
        for part in FOLDERS[:2]:
            (folder / part / split).mkdir(parents=True)
    for k, levels in enumerate(tqdm(frames, "export", len(clips), unit="image", disable=None)):
        own, file = slice(first[k], first[k + 1]), clips["file"][k]
        shown = _blanked(padded(levels, CLIP_FRAMES), masks[first_mask[k] : first_mask[k + 1]], pixels[own])
        PIL.Image.fromarray(shown.T).save(folder / file, compress_level=1)
        lines = (
            f"{number} {' '.join(f'{share:.6f}' for share in row)}\n"
            for number, row in zip(classes[own], shares[own], strict=True)
        )
        (folder / "labels" / Path(file).relative_to("images").with_suffix(".txt")).write_bytes(
            "".join(lines).encode()
        )

    # JSON is YAML too, and keeps any label as text. Without `path`, ultralytics looks beside this file.
    val = "val" if (clips["use"] == "val").any() else "train"
    listed = json.dumps([name or "unlabelled" for name in names], ensure_ascii=False)
    (folder / DATA).write_bytes(f"train: images/train\nval: images/{val}\nnames: {listed}\n".encode())
    index = clips.assign(
        end_s=clips["start_s"] + clips["frames"] * FRAME_S, split=clips["use"], image=clips["file"]
    )
    index = index.assign(low_hz=float(image.low_hz), high_hz=float(image.high_hz))
    write_index(index.filter(["image", "split", "dataset", "recording", *EDGES]), folder / INDEX)
    if coco:
        position = np.repeat(np.arange(len(clips)), np.diff(first))
        _write_coco(clips, position, np.hstack([corner, extent]), classes, json.loads(listed), size, folder)


def _in_pixels(
    boxes: pd.DataFrame, clips: pd.DataFrame, image: Image
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The boxes of these clips, their left, right, top and bottom, and each clip's first row."""
    position = pd.Index(clips["clip"]).get_indexer(pd.Index(boxes["clip"]))
    boxes, position = boxes[position >= 0], position[position >= 0]
    edges = boxes[EDGES].to_numpy(float) - clips["start_s"].to_numpy()[position, None] * [1, 1, 0, 0]
    pixels = image.to_pixels(edges).clip(0, np.repeat([CLIP_FRAMES, image.bands], 2))
    return boxes, pixels, position.searchsorted(np.arange(len(clips) + 1))


def _blanked(levels: np.ndarray, masks: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """Other tools know no masks, and would learn a doubtful sound as background. So it is made silent."""
    hidden = np.zeros(levels.shape, bool)
    for regions, hides in [(masks, True), (calls, False)] if len(masks) else []:
        for left, right, top, bottom in regions:
            hidden[int(left) : int(np.ceil(right)), int(top) : int(np.ceil(bottom))] = hides
    return np.where(hidden, np.uint8(0), levels)


def _write_coco(
    clips: pd.DataFrame,
    position: np.ndarray,
    boxes: np.ndarray,
    classes: np.ndarray,
    names: list[str],
    size: np.ndarray,
    folder: Path,
) -> None:
    """`boxes` are left, top, width and height, each in the clip at its `position`. COCO counts from 1."""
    (folder / "annotations").mkdir()
    width, height = size.tolist()
    for split, own in clips.groupby("use"):
        images = [
            {"id": k + 1, "file_name": Path(file).name, "width": width, "height": height}
            for k, file in zip(own.index.tolist(), own["file"], strict=True)
        ]
        annotations = [
            {
                "id": k + 1,
                "image_id": int(position[k]) + 1,
                "category_id": int(classes[k]) + 1,
                "bbox": boxes[k].round(3).tolist(),
                "area": round(float(boxes[k, 2] * boxes[k, 3]), 3),
                "iscrowd": 0,
            }
            for k in np.flatnonzero(np.isin(position, own.index)).tolist()
        ]
        categories = [{"id": k + 1, "name": name} for k, name in enumerate(names)]
        content = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
        (folder / "annotations" / f"instances_{split}.json").write_bytes(json.dumps(content).encode())
