"""Finding the spinous process and its acoustic shadow."""

from spineus.segmentation.adapt import adapt
from spineus.segmentation.best_frames import best_frames
from spineus.segmentation.evidence import Classifier, Evidence, classify
from spineus.segmentation.labels import OTHER, PROCESS, SHADOW, UNKNOWN, Example
from spineus.segmentation.methods import METHODS, learn, load_classifier, suits
from spineus.segmentation.parameters import SegmentationParameters
from spineus.segmentation.pipeline import segment, transverse_field
from spineus.segmentation.result import FrameResult, Process, Segmentation
from spineus.segmentation.tracked import find_processes
from spineus.segmentation.windows import Window

__all__ = [
    "METHODS",
    "OTHER",
    "PROCESS",
    "SHADOW",
    "UNKNOWN",
    "Classifier",
    "Evidence",
    "Example",
    "FrameResult",
    "Process",
    "Segmentation",
    "SegmentationParameters",
    "Window",
    "adapt",
    "best_frames",
    "classify",
    "find_processes",
    "learn",
    "load_classifier",
    "segment",
    "suits",
    "transverse_field",
]
