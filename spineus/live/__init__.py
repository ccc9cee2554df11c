"""Frames as they arrive: their poses, their field, steady findings, and a sweep that grows."""

from spineus.live.examination import Examination
from spineus.live.keeping import FieldKeeper
from spineus.live.steadying import Steadier
from spineus.live.stream import Link, Liveliness, Stream, Tracking
from spineus.live.sweep import GrowingSweep

__all__ = [
    "Examination",
    "FieldKeeper",
    "GrowingSweep",
    "Link",
    "Liveliness",
    "Steadier",
    "Stream",
    "Tracking",
]
