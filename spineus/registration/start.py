"""Where the fit begins: the stated level under the probe, then a coarse search around it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from spineus.arrays import Array, transform_points, unit
from spineus.errors import InputError
from spineus.registration.observation import Observation
from spineus.registration.parameters import DIRECTIONS
from spineus.registration.placement import Placement
from spineus.shape import SpineModel, similarity
from spineus.steps import Progress, Steps, in_background

USUAL_DEPTH_MM = 42.0  # of the facet joints
STEP_MM = 4.0
# In steps along the patient's right, anterior and superior, about the stated gap.
SHIFTS = np.array([[-8, -5, -4], [8, 8, 4]])
REACH = np.array([[-11, -12, -13], [11, 6, 13]])
GRID = (40, 32, 36)  # holds every shift of the whole reach
TURNS_DEG = ((-16, 0, 16), (-36, -24, -12, 0, 12, 24, 36), (-24, -12, 0, 12, 24))
SHADOW_WEIGHT = 0.4
SURROUNDINGS_MM = ((14, 2, 14), (12, 12, 12))  # of an echo, and of a shadow
MOST_STARTS, CONTENDER = 4, 0.7  # a contender has this share of the best start's score
DISTINCT_MM, VERTEBRA_MM = 11.0, 25.0  # two starts differ by the first, at the second's radius
LONG_MM, BENDS_DEG = 130.0, (-14, -7, 7, 14)  # along the spine; at each joint
OFF_CENTRE_PENALTY = 0.15  # of two like gaps, the central one is preferred


def stated_frame(seen: Observation, cranial: str | Array) -> Array:
    """The patient's axes as the user states them, at the usual depth under the probe's centre.

    `cranial` is one of DIRECTIONS, or a unit vector.
    """
    head = _direction(cranial) if isinstance(cranial, str) else cranial
    face, beam = seen.centre_line
    if abs(head @ beam) > np.sqrt(0.5):
        raise InputError(
            f"The beam runs along {cranial} in this scan, so the head cannot lie that way. "
            "Name a direction across the beam or, if the beam runs another way, state it."
        )
    right = unit(np.cross(beam, head))
    frame = np.eye(4)
    frame[:3] = np.c_[right, beam, np.cross(right, beam), face + USUAL_DEPTH_MM * beam]
    return frame


def _direction(letter: str) -> Array:
    if letter not in DIRECTIONS:
        raise InputError(f"Name the direction of the head: one of {', '.join(DIRECTIONS)}.")
    return np.asarray(np.r_[np.eye(3), -np.eye(3)][DIRECTIONS.index(letter)])


def _frames_in_depth(seen: Observation, frame: Array) -> Array:
    """The frame, and a deeper one too if the scan is deep enough for a large patient."""
    span = STEP_MM * np.ptp(SHIFTS[:, 1])
    beyond = seen.depth_mm - USUAL_DEPTH_MM
    frames = np.tile(frame, (int(np.clip(1 + beyond // span, 1, 2)), 1, 1))
    frames[1:, :3, 3] += span * frame[:3, 1]
    return frames


@lru_cache(maxsize=16)
def upright_at(model: SpineModel, gap: int) -> Placement:
    """The mean spine with a gap at the origin, and the back of that gap square to the y axis."""
    spine = Placement.mean(model)
    return spine.moved(np.linalg.inv(spine.frame(gap)))


def search(
    observations: Sequence[Observation], spine: Placement, frame: Array
) -> Steps[list[Placement]]:
    """The best few rigid placements of an upright spine near a frame.

    Every turn and shift is scored by the echoes on the spine's back and the darkness behind it.
    One Fourier transform scores all the shifts of a turn.
    """
    searching = Progress(0.5, "Searching for the spine")
    turns, patterns = yield from in_background(lambda: _turned_patterns(spine), searching)
    cells = np.moveaxis(np.indices(GRID), 0, -1) + SHIFTS[0] + REACH[0]
    x, y, z = np.ptp(SHIFTS, axis=0) + 1
    central = 1 - OFF_CENTRE_PENALTY * np.linspace(-1, 1, z) ** 2
    starts = []
    for centre in _frames_in_depth(observations[0], frame):
        yield searching
        ras = transform_points(centre, STEP_MM * cells)
        sampled = [each.blurred_evidence(ras) for each in observations]
        echoes, darkness = fft.rfftn(_evidence(*np.sum(sampled, axis=0)), axes=(1, 2, 3))
        scores = []
        for batch in np.split(patterns, len(TURNS_DEG[1])):
            # Axis by axis, so that shifts out of range are dropped as early as they can be.
            part = fft.ifft(batch[:, 0] * echoes + batch[:, 1] * darkness, axis=1)[:, :x]
            scores.append(fft.irfft(fft.ifft(part, axis=2)[:, :, :y], GRID[2])[..., :z])
        moves = _peaks(np.concatenate(scores) * central, turns)
        starts += [spine.moved(centre @ move) for move in moves]
    return starts


def with_bent_starts(starts: Sequence[Placement], seen: Observation, gap: int) -> list[Placement]:
    """In a long scan, the far bones of a rigid start may lie out of reach of their echoes."""
    if np.ptp(seen.field_points @ starts[0].axes(gap)[2]) < LONG_MM:
        return [*starts]
    return [*starts, *(_bent(starts[0], gap, degrees) for degrees in BENDS_DEG)]


def _bent(spine: Placement, gap: int, degrees: float) -> Placement:
    """With more lordosis or less, at every joint but one."""
    poses, joints = spine.poses.copy(), np.linalg.inv(spine.poses[:-1]) @ spine.poses[1:]
    half = similarity.exp(np.array([np.radians(degrees) / 2, 0, 0, 0, 0, 0, 0]))
    joints = half @ joints @ half
    for upper in range(gap + 1, len(joints)):
        poses[upper + 1] = poses[upper] @ joints[upper]
    for upper in reversed(range(gap)):
        poses[upper] = poses[upper + 1] @ np.linalg.inv(joints[upper])
    return replace(spine, poses=poses)


@lru_cache(maxsize=2)
def _turned_patterns(spine: Placement) -> tuple[Array, Array]:
    """The turns, and for each the conjugate spectra of the spine's echoes and shadow."""
    points, channel, weights = _pattern(spine)
    turns = Rotation.from_euler("xyz", list(product(*TURNS_DEG)), degrees=True).as_matrix()
    spectra = np.empty((len(turns), 2, *GRID[:2], GRID[2] // 2 + 1), np.complex64)
    sides = np.ptp(REACH, axis=0) + 1
    for turn, spectrum in zip(turns, spectra, strict=True):
        # Points out of reach gather in a rim, which is cut off.
        spots = (np.rint(points @ turn.T / STEP_MM) - REACH[0]).clip(-1, sides).astype(int) + 1
        cell = np.ravel_multi_index((channel, *spots.T), (2, *sides + 2))
        pattern = np.bincount(cell, weights, 2 * np.prod(sides + 2)).reshape(2, *sides + 2)
        inner = pattern[:, 1:-1, 1:-1, 1:-1].astype(np.float32)
        np.conjugate(fft.rfftn(inner, GRID, axes=(1, 2, 3)), out=spectrum)
    return turns, spectra


def _peaks(scores: Array, turns: Array) -> list[Array]:
    """The distinct transforms that score nearly as well as the best."""
    best = np.argpartition(-scores.ravel(), 2000)[:2000]
    best = best[np.argsort(-scores.ravel()[best])]
    best = best[: max(1, np.sum(scores.ravel()[best] > CONTENDER * scores.max()))]
    turn, *shift = np.unravel_index(best, scores.shape)
    moves = np.tile(np.eye(4), (len(best), 1, 1))
    moves[:, :3, :3], moves[:, :3, 3] = turns[turn], STEP_MM * (np.transpose(shift) + SHIFTS[0])
    marks = transform_points(moves[:, None], VERTEBRA_MM * np.r_[np.eye(3), -np.eye(3)])
    found: list[Array] = []
    while len(moves) and len(found) < MOST_STARTS:
        found.append(moves[0])
        distinct = np.linalg.norm(marks - marks[0], axis=2).mean(axis=1) > DISTINCT_MM
        moves, marks = moves[distinct], marks[distinct]
    return found


def _evidence(inside: Array, *maps: Array) -> Array:
    """Echoes and darkness on the search's grid, as contrasts with their surroundings."""
    contrasts = []
    # Echoes are set against their own depth, which removes sheets of fascia.
    for values, reach_mm in zip(maps, SURROUNDINGS_MM, strict=True):
        around, share = (
            ndimage.gaussian_filter(m, np.divide(reach_mm, STEP_MM), truncate=2)
            for m in (values, inside)
        )
        contrast = values - inside * around / (share + 1e-6)
        contrasts.append(contrast / (contrast.std() + 1e-9))
    return np.array(contrasts, np.float32)


def _pattern(spine: Placement) -> tuple[Array, Array, Array]:
    """Points on the back of an upright spine and in its shadow: positions, map and weight."""
    ids = spine.model.rear
    ids = ids[np.argsort(spine.vertices[ids, 1])]
    column = np.rint(spine.vertices[ids][:, ::2] / 3) @ (1, 1000)
    back = ids[np.unique(column, return_index=True)[1]]
    surface, facing = spine.vertices[back], -spine.normals[back, 1].clip(max=0)
    shadow = (surface + np.outer(np.arange(4, 40, 5), (0, 1, 0))[:, None]).reshape(-1, 3)
    shadow = shadow[shadow[:, 1] < 14]
    weights = np.r_[facing, np.full(len(shadow), SHADOW_WEIGHT)]
    return np.r_[surface, shadow], np.repeat([0, 1], [len(surface), len(shadow)]), weights
