"""Findings that do not flicker. Earlier frames vote on what this one shows, but add nothing."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from spineus.arrays import Array
from spineus.classes import Anatomy, View
from spineus.scan import Picture
from spineus.segmentation import Evidence, Segmentation, SegmentationParameters, Window, segment
from spineus.segmentation.best_frames import SAME_WINDOW_MM
from spineus.segmentation.evidence import Classifier
from spineus.segmentation.neighbours import SAME_PLACE_MM
from spineus.segmentation.result import Candidate
from spineus.steps import finish

MEMORY = 8  # frames
RESTING_STEP_MM = 0.75  # each frame counts as so much travel at least, so that votes grow old
HOLD = 0.6  # of the threshold: what was shown stays while its confidence is over this
MOST_LIFT = 3.0  # earlier frames raise this one's own confidence by this factor at most
JITTER_MM = np.array([1.0, 2.0])  # down and across; a window that moved farther is not averaged
LIMITS = {name: each.limits for name, each in SegmentationParameters.definitions().items()}


@dataclass(frozen=True, eq=False)
class _Seen:
    """One frame's own findings, before any vote."""

    travel_mm: float
    process: Candidate | None
    windows: Sequence[Window]


@dataclass(frozen=True, eq=False)
class _Decided:
    """Evidence whose decisions have been made."""

    evidence: Evidence
    labels: Array
    process: Candidate | None
    steady_windows: list[Window]

    @property
    def picture(self) -> Picture:
        return self.evidence.picture

    @property
    def probabilities(self) -> Mapping[Anatomy, Array]:
        return self.evidence.probabilities

    @property
    def view(self) -> View | None:
        return self.evidence.view

    def windows(self, parameters: SegmentationParameters) -> list[Window]:
        return self.steady_windows

    def decide(self, parameters: SegmentationParameters) -> tuple[Array, Candidate | None]:
        return self.labels, self.process


class Steadier:
    """Frames vote by how far the probe has moved since, as `agreement_mm` says; 0 ends that."""

    def __init__(self) -> None:
        self._past = deque[_Seen](maxlen=MEMORY)
        self._centre: Array | None = None
        self._process: Candidate | None = None  # as last shown
        self._windows: Sequence[Window] = ()

    def segment(
        self, evidence: Evidence, classifier: Classifier, parameters: SegmentationParameters
    ) -> Segmentation:
        """The next frame's segmentation, from what `classify` gave for it."""
        scan, field = evidence.picture.scan, evidence.picture.field
        self._pixel_mm, self._axes = field.spacing[1:], [*field.axes[1:]]
        if not parameters.agreement_mm:
            self._past.clear()
            self._process, self._windows = None, ()
        labels, process = evidence.decide(parameters)
        now = _Seen(self._travel(evidence.picture), process, self._own(evidence, parameters))
        self._past.append(now)
        apart = now.travel_mm - np.array([each.travel_mm for each in self._past])
        weights = np.exp(-0.5 * (apart / (parameters.agreement_mm or 1)) ** 2)
        weights /= weights.sum()

        held = parameters
        if process:
            votes = [self._like_process(process, each.process) for each in self._past]
            process = replace(process, confidence=_voted(votes, weights))
            if self._like_process(process, self._process):
                held = _holding(parameters, "least_confidence")
        windows = self._steady(now.windows, weights, parameters.window_confidence, evidence.picture)
        decided = _Decided(evidence, labels, process, windows)
        found = finish(segment(scan, held, classifier, field, classified={0: decided}))
        (frame,) = found.frames
        self._process = process if frame.process else None
        self._windows = windows if frame.windows else ()  # with our numbers, which last
        frame = replace(frame, windows=tuple(self._windows))
        return replace(found, frames=(frame,), parameters=parameters)

    def _travel(self, picture: Picture) -> float:
        before, self._centre = self._centre, picture.to_ras(np.divide(picture.pixels.shape, 2))
        if before is None or not self._past:
            return 0.0
        moved_mm = float(np.linalg.norm(self._centre - before)) * picture.scan.calibrated
        return self._past[-1].travel_mm + max(moved_mm, RESTING_STEP_MM)

    def _own(self, evidence: Evidence, parameters: SegmentationParameters) -> list[Window]:
        """This frame's windows, with faint ones where the last frame showed one."""
        windows = evidence.windows(parameters)
        if missed := [each for each in self._windows if not self._like_window(each, windows)]:
            faint = evidence.windows(_holding(parameters, "window_confidence"))
            windows = windows + [
                each
                for each in faint
                if self._like_window(each, missed) and not self._like_window(each, windows)
            ]
        return sorted(windows, key=lambda each: self._place(each)[1])

    def _steady(
        self, own: Sequence[Window], weights: Array, least: float, picture: Picture
    ) -> list[Window]:
        steady, taken = [], {each.number for each in self._windows}
        free = (number for number in count(1) if number not in taken)
        unmatched = list(self._windows)
        for window in own:
            votes = [self._like_window(window, each.windows) for each in self._past]
            shown, confidence = self._like_window(window, unmatched), _voted(votes, weights)
            if confidence >= least * (HOLD if shown else 1):
                unmatched = [each for each in unmatched if each is not shown]
                window = self._averaged(window, votes, weights, picture)
                number = shown.number if shown else next(free)
                steady.append(replace(window, confidence=confidence, number=number))
        return steady

    def _averaged(
        self, window: Window, votes: Sequence[Window | None], weights: Array, picture: Picture
    ) -> Window:
        """A depth needs this frame, and most of the others, to be sure of the complex."""
        seen = [(each, weight) for each, weight in zip(votes, weights, strict=True) if each]
        if sum(weight if each.is_clear else -weight for each, weight in seen) < 0:
            window = replace(window, is_clear=False, depth_mm=None, depth95_mm=None)
        near = [
            (each, weight)
            for each, weight in seen
            if (abs(self._place(each) - self._place(window)) <= JITTER_MM).all()
        ]

        def mean(name: str) -> Array | None:
            known = [(v, weight) for each, weight in near if (v := getattr(each, name)) is not None]
            if getattr(window, name) is None:
                return None
            values, shares = zip(*known, strict=True)
            return np.asarray(np.average(values, 0, shares))[()]

        names = "kji", "skin_kji", "edges_kji", "pixel", "width_mm", "depth_mm", "lamina_depth_mm"
        window = replace(window, **{name: mean(name) for name in names})  # type: ignore[arg-type]
        return replace(window, ras=None if window.ras is None else picture.scan.to_ras(window.kji))

    def _like_process(self, process: Candidate, other: Candidate | None) -> Candidate | None:
        apart = np.inf if other is None else (process.centre - other.centre) * self._pixel_mm
        return other if np.linalg.norm(apart) < SAME_PLACE_MM else None

    def _like_window(self, window: Window, others: Sequence[Window]) -> Window | None:
        def apart(other: Window) -> float:
            offset = self._place(other) - self._place(window)
            return float(np.linalg.norm(offset / (SAME_PLACE_MM, SAME_WINDOW_MM)))

        nearest = min(others, key=apart, default=None)
        return nearest if nearest and apart(nearest) < 1 else None

    def _place(self, window: Window) -> Array:
        """Down and across, in mm."""
        return np.asarray(window.kji[self._axes] * self._pixel_mm)


def _voted(votes: Sequence[Candidate | Window | None], weights: Array) -> float:
    """The last vote is the frame's own."""
    confidences = [each.confidence if each else 0.0 for each in votes]
    return min(float(weights @ confidences), MOST_LIFT * confidences[-1])


def _holding(parameters: SegmentationParameters, name: str) -> SegmentationParameters:
    lowest, _ = LIMITS[name] or (0, 1)
    return replace(parameters, **{name: max(HOLD * getattr(parameters, name), lowest)})
