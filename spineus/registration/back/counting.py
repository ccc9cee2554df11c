"""Where along the centreline each vertebra lies: the best few ways to count the levels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.spatial.distance import cdist

from spineus.arrays import Array
from spineus.errors import InputError
from spineus.registration.back import ribs
from spineus.registration.back.patterns import CELL_MM, level_frames, spacings_mm
from spineus.registration.back.stations import Stations
from spineus.registration.placement import Placement
from spineus.shape import Level, SpineModel
from spineus.shape.deformity import Variant, variants

SPACING_SD_MM = 2.2
EVIDENCE_PER_NAT = 12.0  # neighbouring cells repeat each other
# Against a spine with one vertebra more or fewer. The model knows few sacra, so the top of one
# easily passes for a lumbar vertebra, and the reverse.
UNUSUAL_NATS = {"": 0.0, "T": 6.0, "L": 12.0}
COVER_NATS_PER_MM = 0.15  # a spine lies under the probe, so a faint stretch must not push it off
NAMED_WITHIN_MM = 12.0
FEWEST_BONES = 3
PEAKS = 3
OTHER = 0.25  # the share of vertebrae that must be renamed to make another count


@dataclass(frozen=True)
class Name:
    """The user's name for the vertebra whose centre is nearest to a position."""

    level: str
    ras: tuple[float, ...]

    def nearest_level(self, spine: Placement) -> Level:
        apart = np.linalg.norm(spine.poses[:, :3, 3] - self.ras, axis=1)
        return spine.model.levels[int(apart.argmin())]


@dataclass(frozen=True, eq=False)
class Count:
    """One way to place and name the vertebrae along the line."""

    variant: Variant
    spine: Placement  # those of its bones that the sweep covers
    rib_echoes: Array  # of those
    evidence: float  # in nats

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.variant.model.levels

    def renamed_in(self, other: "Count") -> Array:
        """Whether each of its vertebrae has another name there."""
        own, theirs = (each.spine.poses[:, :3, 3] for each in (self, other))
        names = np.take(other.spine.model.levels, cdist(own, theirs).argmin(axis=1))
        return np.asarray(names != np.array(self.spine.model.levels))

    def repeats(self, other: "Count") -> bool:
        own, theirs = self.spine, other.spine
        return own.model.levels == theirs.model.levels and np.allclose(own.poses, theirs.poses)


def counts(model: SpineModel, sizes: Sequence[Stations], name: Name | None = None) -> list[Count]:
    """The best first. No two of one variant give most vertebrae the same names."""
    if name and all(name.level not in each.model.levels for each in variants(model)):
        raise InputError(
            f"The model has no {name.level}. Give {model.levels[0]} to {model.levels[-1]}."
        )
    found: list[Count] = []
    for variant in variants(model):
        chains = [count for along in sizes for count in _counts_of(model, variant, along, name)]
        distinct: list[Count] = []
        for count in best_first(chains):
            if len(distinct) < PEAKS and all(count.renamed_in(x).mean() > OTHER for x in distinct):
                distinct.append(count)
        # A stretch that leaves out the odd vertebra is the usual spine's.
        found += [count for count in distinct if not any(map(count.repeats, found))]
    return best_first(found)


def best_first(counts: Iterable[Count]) -> list[Count]:
    return sorted(counts, key=lambda count: -count.evidence)


def _counts_of(
    model: SpineModel, variant: Variant, along: Stations, name: Name | None
) -> Iterator[Count]:
    line, size, scores, shifts, rib_echoes = along
    like, levels = np.array(variant.like), variant.model.levels
    frames = np.linalg.inv(level_frames(model))[like]
    spacings = spacings_mm(model)[np.minimum(like[:-1], like[1:] - 1)]
    # The chain may run past the sweep's ends, where there is no evidence for it or against.
    rim = int(spacings.sum() / CELL_MM)
    covering = COVER_NATS_PER_MM * size * np.append(spacings, spacings[-1])[:, None]
    of_ribs = ribs.NATS * np.outer(ribs.rib_signs(levels), rib_echoes)
    scores = np.pad(
        scores[like] * size / EVIDENCE_PER_NAT + of_ribs + covering, ((0, 0), (rim, rim))
    )
    if name:
        if name.level not in levels:
            return
        bone = levels.index(Level(name.level))
        centres = line.frames[:, :3] @ np.append(size * frames[bone, :3, 3], 1)
        station = rim + np.linalg.norm(centres - name.ras, axis=1).argmin()
        elsewhere = np.abs(np.arange(scores.shape[1]) - station) * CELL_MM > NAMED_WITHIN_MM
        scores[bone, elsewhere] = -np.inf
    for stations, evidence in _best_chains(scores, spacings):
        covered = np.flatnonzero((stations >= rim) & (stations < rim + len(line.frames)))
        if len(covered) >= FEWEST_BONES and np.isfinite(evidence):
            stations = stations[covered] - rim
            local = np.tile(np.diag([size, size, size, 1]), (len(covered), 1, 1))
            local[:, :2, 3] = size * shifts[like[covered], stations]
            poses = line.frames[stations] @ local @ frames[covered]
            stretch = variant.model.stretch(levels[covered[0]], levels[covered[-1]])
            spine = Placement(stretch, poses, np.zeros((len(poses), 0)))
            evidence -= UNUSUAL_NATS[variant.odd_region]
            yield Count(variant, spine, rib_echoes[stations], evidence)


def _best_chains(scores: Array, spacings_mm: Array) -> Iterator[tuple[Array, float]]:
    """The stations of all bones, and their total, for the middle bone's few best stations."""
    steps = CELL_MM * np.arange(int(1.5 * spacings_mm.max() / CELL_MM))
    costs = 0.5 * ((steps - spacings_mm[:, None]) / SPACING_SD_MM) ** 2
    middle, last = len(scores) // 2, scores.shape[1] - 1
    above, from_above = _viterbi(scores[: middle + 1, ::-1], costs[:middle])
    below, from_below = _viterbi(scores[middle:][::-1], costs[middle:][::-1])
    totals = above[::-1] + below - np.nan_to_num(scores[middle], neginf=0)
    peaks = np.flatnonzero(totals == ndimage.maximum_filter1d(totals, 7))
    for peak in peaks[np.argsort(-totals[peaks])][:PEAKS]:
        upper = last - _traced(from_above, last - peak)
        yield np.r_[upper[::-1], _traced(from_below, peak)[1:]], float(totals[peak])


def _viterbi(scores: Array, costs: Array) -> tuple[Array, list[Array]]:
    """For a chain that steps on along the stations: the best total for each place of its last
    link, and for each link the place of the one before."""
    total, sources = scores[0], []
    for score, cost in zip(scores[1:], costs, strict=True):
        earlier = np.append(np.full(len(cost) - 1, -np.inf), total)
        options = sliding_window_view(earlier, len(cost))[:, ::-1] - cost
        sources.append(np.arange(len(total)) - options.argmax(axis=1))
        total = score + options.max(axis=1)
    return total, sources


def _traced(sources: list[Array], place: int) -> Array:
    """From the last link back to the first."""
    places = [place]
    for source in reversed(sources):
        places.append(source[places[-1]])
    return np.array(places)
