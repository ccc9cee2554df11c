"""What this module keeps in the scene."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from spineus.arrays import Array
from spineus.findings import Finding, Verdict
from spineus.mrml.kept import KeptFile
from spineus.mrml.state import Key
from spineus.planning import Plan

MODES = 3  # of each kind, that can be explored


@dataclass(frozen=True, eq=False)
class SavedFit:
    """What the panel shows of a fit, and what restores the rest."""

    request: str  # of its plan
    level: str
    verdict: Verdict
    findings: tuple[Finding, ...]
    axes: Array  # rows: the patient's right, anterior and superior
    centre: Array  # between the stated level's facet joints
    vertebrae: tuple[str, ...]  # the roles of its models
    solution: Mapping[str, Any] | None = None  # from `stored_fit`
    model: int | None = None  # the checksum of the model whose weights those are


@dataclass(frozen=True)
class LandmarkErrors:
    points: str  # a digest of the points that were measured
    distances_mm: tuple[float, ...]


# In the settings.
MODEL = Key[KeptFile | None]("spine model", None)
NEXT_LANDMARK = Key[str | None]("landmark", None)
SHAPE_WEIGHTS = Key[tuple[float, ...]]("shape weights", (0.0,) * MODES)  # standard deviations
POSE_WEIGHTS = Key[tuple[float, ...]]("pose weights", (0.0,) * MODES)

# Of a scan.
LEVEL = Key[str | None]("level", None)
CRANIAL = Key[str | None]("cranial", None)  # a direction, or the end at which a sweep began
LEVEL_CONFIRMED = Key[str | None]("level confirmed", None)  # a digest of the scan and its level
FIT = Key[SavedFit | None]("saved fit", None)
PLAN = Key[Plan]("plan", Plan({}, {}, {}))
CHOSEN_TARGET = Key[int | None]("target", None)
FOLLOWED_TARGET = Key[str | None]("followed target", None)  # by name, through live volumes
SLID_FROM = Key[str | None]("slid from", None)  # the level that a live probe was seen to leave
COLOURING = Key[str | None]("colouring", None)
ERRORS = Key[LandmarkErrors | None]("landmark errors", None)


class FitRole(StrEnum):
    """The nodes that a scan's state links to. A vertebra's role is its level."""

    ENHANCED = "enhanced"
    BONE = "bone"
    LANDMARKS = "landmarks"
    CHECK_POINTS = "check points"
    START = "start"
    DRAG = "drag"
    CONVERGING = "converging"
    TARGETS = "targets"
    SIDES = "sides"
    HEAD = "head"
    LEVELS = "levels"
    OWN_BONES = "own bones"
    CT = "ct"
    CT_OVERLAY = "ct overlay"
    OWN_PATH = "own path"
    LIVE_PATH = "live path"
    SEGMENTATIONS = "vertebra segmentations"
    EXPLORER = "explorer"  # linked from the settings
