"""Annotation tables: reading them as people have them, finding their recordings, and writing them."""

from callbox.annotations.locating import align, locate, read_located
from callbox.annotations.reading import read_annotations, table_files
from callbox.annotations.types import FORMATS, Annotations
from callbox.annotations.writing import (
    format_annotations,
    write_annotations,
    write_detect_log,
    write_detections,
)

__all__ = [
    "FORMATS",
    "Annotations",
    "align",
    "format_annotations",
    "locate",
    "read_annotations",
    "read_located",
    "table_files",
    "write_annotations",
    "write_detect_log",
    "write_detections",
]
