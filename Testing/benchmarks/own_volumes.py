"""Simulated volumes of real spines with their truth, and models that leave each person out.

Half of the volumes are placed as in Hacihaliloglu 2013. The other half have the midline up to
25 mm aside, the probe turned up to 30°, and the level up to 10 mm off centre. Every second back is
flexed, as for an injection. What is slow to make is kept in a cache folder.
"""

import argparse
import pickle
from functools import cache, cached_property, partial
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from spineus.arrays import unit
from spineus.io.spines import read_body_centres, read_spines
from spineus.shape import SIDES, Gap, Level
from spineus.shape.build import fit_statistics
from spineus.shape.correspondence import match_spines
from spineus.shape.quality import without
from spineus.simulation import (
    Back,
    Canal,
    Patient,
    Scanner,
    Tissue,
    mean_back,
    moved,
    over_gap,
    simulate_volume,
)
from spineus.steps import finish

ONE_PERSON = {"s0327", "s0328"}
REFERENCE_SACRUM = "s0009"  # the reference cases have its sacrum, so no model learns it
LEVELS = Level.usual("T9", "S1")
GAPS = ("L3-L4", "L4-L5", "L5-S1", "L2-L3", "T12-L1", "L1-L2", "L4-L5", "L3-L4", "T11-T12", "L5-S1")
FLEXION_DEG = 5.0  # at each joint
BODY_TO_PIVOT_MM = (0, -8, -17)


def true_facets(upper, lower):
    """The mean midpoint of surfaces under 4 mm apart, in the rear half and off the midline."""
    gap, nearest = KDTree(lower.vertices).query(upper.vertices)
    middles = ((upper.vertices + lower.vertices[nearest]) / 2)[gap < 4]
    middles = middles[middles[:, 1] < upper.vertices[:, 1].mean()]
    aside = middles[:, 0] - np.percentile(middles[:, 0], [3, 97]).mean()
    return np.array([middles[sign * aside > 8].mean(axis=0) for sign in SIDES.values()])


def flexed(spine, around):
    """Each joint bent forward about the back of its disc, with one level left where it was."""
    poses, pose = {}, np.eye(4)
    for upper, lower in pairwise(spine):
        poses[upper], turn = pose, np.eye(4)
        vertices = spine[upper].vertices
        body = vertices[vertices[:, 1] > vertices[:, 1].mean()].mean(axis=0)
        pivot = np.add(body, BODY_TO_PIVOT_MM)
        turn[:3, :3] = Rotation.from_euler("x", FLEXION_DEG, degrees=True).as_matrix()
        turn[:3, 3] = pivot - turn[:3, :3] @ pivot
        poses[lower] = pose = pose @ turn
    back = np.linalg.inv(poses[around])
    return {level: mesh.moved(back @ poses[level]) for level, mesh in spine.items()}


class OwnVolumes:
    def __init__(self, data, cache_folder):
        self.data, self.folder = data, cache_folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.model_without = cache(self._model_without)

    @classmethod
    def from_command_line(cls, description, *more, count=148):
        """The volumes, and the options. `more` are further positional paths."""
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="holds the folders spines and vertebrae")
        parser.add_argument("cache", type=Path)
        for name in more:
            parser.add_argument(name, type=Path)
        parser.add_argument("--count", type=int, default=count)
        parser.add_argument("--first", type=int, default=0, help="those from 740 on set no limit")
        options = parser.parse_args()
        return cls(options.data, options.cache), options

    def cached(self, name, make):
        if not (path := self.folder / f"{name}.pkl").exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    def cases(self, count, first=0):
        for number in range(first, first + count):
            yield self.cached(f"volume-{number}", partial(self._case, number))

    def without_spine(self, count):
        """Volumes of the soft tissue well beside one."""

        def simulated(number):
            rng = np.random.default_rng([0, number])
            patient = Patient(mean_back(), Tissue.random(rng), number)
            pose = moved(over_gap(patient, "L3-L4"), (110, 0, 0))
            return finish(simulate_volume(patient, pose, Scanner.random(rng), rng)).scan

        return [self.cached(f"no-spine-{n}", partial(simulated, n)) for n in range(count)]

    @cached_property
    def _read(self):
        folders = self.data / "spines", self.data / "vertebrae"
        return self.cached("spines", lambda: [finish(read_spines(each)) for each in folders])

    @cached_property
    def _matched(self):
        spines, singles = self._read
        others = {x: mesh for x, mesh in spines[REFERENCE_SACRUM].items() if x != Level.S1}
        spines = spines | {REFERENCE_SACRUM: others}
        return self.cached("matched", lambda: finish(match_spines(spines, singles)))

    def _model_without(self, *names, highest=LEVELS[0]):
        people = {*names} | (ONE_PERSON if ONE_PERSON & {*names} else set())
        centres = read_body_centres(self.data / "spines/centroids.csv")
        return self.cached(
            "-".join(["model", highest, *sorted(people)]),
            lambda: fit_statistics(
                without(self._matched, people, Level.usual(highest, "S1")), centres
            ),
        )

    def _case(self, number):
        rng, gap = np.random.default_rng([1, number]), Gap(GAPS[number % len(GAPS)])
        spines, place = self._read[0], LEVELS.index(gap.levels[0])
        # The bones beside the gap are in view too, so they must be there.
        needed = {*LEVELS[place - 1 : place + 3]}
        name = str(rng.choice([name for name, spine in spines.items() if needed <= spine.keys()]))
        scale = rng.uniform(0.93, 1.07) * np.array([rng.choice([-1, 1]), 1, 1])
        near = [x for x in LEVELS[max(place - 3, 0) : place + 5] if x in spines[name]]
        lying = {x: spines[name][x].moved(np.diag([*scale, 1])) for x in near}
        is_flexed = bool((number + number // len(GAPS)) % 2)
        truth = flexed(lying, gap.levels[0]) if is_flexed else lying
        patient = Patient(Back.from_meshes(truth), Tissue.random(rng), number, canal=Canal())
        pair = [truth[x] for x in gap.levels]
        facets = true_facets(*pair)

        hard = rng.random() < 0.5
        aside = rng.uniform(-25, 25) if hard else rng.choice([-1, 1]) * rng.uniform(5, 10)
        along, *turn = rng.uniform(-1, 1, 4) * ((10, 8, 30, 8) if hard else (4, 5, 10, 5))
        height = facets[:, 2].mean()
        up = unit(pair[0].vertices.mean(axis=0) - pair[1].vertices.mean(axis=0))
        for _ in range(6):  # slide along the back until the central beam is that far from the gap
            pose = moved(patient.skin_pose(height), (aside, 0, 0), turn)
            to_gap = facets.mean(axis=0) - pose[:3, 3]
            miss = (to_gap - pose[:3, 1] * (to_gap @ pose[:3, 1])) @ up
            height += 0.6 * (miss - along)
        pose = moved(pose, (0, 0, miss - along))
        volume = finish(simulate_volume(patient, pose, Scanner.random(rng), rng))

        points = rng.permutation(volume.seen)[:3000]
        seen = {x: points[KDTree(truth[x].vertices).query(points)[0] < 1.2] for x in gap.levels}
        # The model has only the top of the sacrum.
        whole = {x: rng.permutation(truth[x].vertices)[:500] for x in gap.levels if x != Level.S1}
        return SimpleNamespace(
            number=number,
            name=name,
            level=gap,
            hard=hard,
            flexed=is_flexed,
            scan=volume.scan,
            truth=truth,
            in_other_posture=lying if is_flexed else flexed(lying, gap.levels[0]),
            seen=seen,
            whole=whole,
            facets=facets,
        )
