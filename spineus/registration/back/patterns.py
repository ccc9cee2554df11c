"""What each level of the mean spine looks like to beams from behind, as weights for the evidence.

Summed over a scan's field, echoes and shadows, the weights give a log-likelihood ratio.
"""

from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from spineus.arrays import Array, transform_points, unit
from spineus.registration.placement import Placement
from spineus.shape import SpineModel, similarity

CELL_MM = 3.0
XS, YS, ZS = (CELL_MM * np.arange(*ends) for ends in ((-9, 10), (-10, 7), (-8, 9)))
TURNS_DEG = (-30, -20, -10, 0, 10, 20, 30)
SHAPE_SD_MM = 1.6  # by which a person's bone departs from the mean
SUREST = 0.88  # no place is certain to be a shadow, or not one
RIBS_FROM_MM = 17.0  # from the midline: beyond, a beam that misses the vertebrae may meet a rib
ECHO_WEIGHT = 3.0
CROSS_SECTIONS = 5


@lru_cache(maxsize=4)
def level_frames(model: SpineModel) -> Array:
    """In each vertebra's own frame: one on the back of its laminae, along the line of them all."""
    spine = Placement.mean(model)
    places = np.array([spine.vertices[model.laminae(x)].mean(axis=0) for x in model.levels])
    up = unit(-np.gradient(places, axis=0))
    right = np.broadcast_to([1.0, 0, 0], up.shape)
    frames = np.tile(np.eye(4), (len(up), 1, 1))
    frames[:, :3] = np.stack([right, np.cross(up, right), up, places], axis=-1)
    return np.asarray(np.linalg.inv(spine.poses) @ frames)


@lru_cache(maxsize=4)
def spacings_mm(model: SpineModel) -> Array:
    places = (Placement.mean(model).poses @ level_frames(model))[:, :3, 3]
    return np.asarray(np.linalg.norm(np.diff(places, axis=0), axis=1))


@lru_cache(maxsize=4)
def level_patterns(model: SpineModel) -> Array:
    """(levels, 3, z, x, y), against the mean of all levels. Each covers its own stretch alone."""
    looks = np.array([_look(model, index, 0) for index in range(len(model.levels))])
    spacings = spacings_mm(model)
    above, below = np.append(spacings[0], spacings) / 2, np.append(spacings, ZS[-1] * 2) / 2
    own = (np.minimum(above[:, None] - ZS, ZS + below[:, None]) / CELL_MM + 0.5).clip(0, 1)
    usual = np.einsum("lz,lczxy->cxy", own / own.sum(), looks)[:, None]
    weights = np.array([_weights(look, usual) for look in looks])
    return np.asarray(weights * own[:, None, :, None, None], np.float32)


@lru_cache(maxsize=4)
def cross_sections(model: SpineModel) -> Array:
    """(some levels, turns, 3, x, y): the mean along a vertebra, against a level sheet of bone."""
    levels = np.linspace(0, len(model.levels) - 1, CROSS_SECTIONS).round().astype(int)
    middle = np.abs(ZS) <= spacings_mm(model).mean() / 2
    looks = np.array(
        [[_look(model, k, turn)[:, middle].mean(1) for turn in TURNS_DEG] for k in levels]
    )
    shadow = looks[:, :, 1].mean(axis=(0, 1, 2))
    usual = np.array([0 * shadow + looks[:, :, 0].mean(), (shadow + 0.5) / 2, 0 * shadow])[:, None]
    return np.array([[_weights(look, usual) for look in turned] for turned in looks], np.float32)


def _weights(look: Array, usual: Array) -> Array:
    (echo, shadow, known), (usual_echo, usual_shadow, _) = look, usual
    clear = np.log((1 - shadow) / (1 - usual_shadow))
    return np.asarray(
        np.array([clear, ECHO_WEIGHT * (echo - usual_echo), logit(shadow) - logit(usual_shadow)])
        * known
    )


def _look(model: SpineModel, index: int, turn_deg: float) -> Array:
    """The echo, the chance of a shadow, and whether those are known: (3, z, x, y)."""
    spine = _mean_spine(model)
    turn = similarity.exp(np.array([0, 0, np.radians(turn_deg), 0, 0, 0, 0]))
    to_frame = turn @ np.linalg.inv(spine.poses[index] @ level_frames(model)[index])
    ids = np.arange(*model.first_vertices[[max(index - 2, 0), min(index + 3, len(spine.poses))]])
    x, y, z = transform_points(to_frame, spine.vertices[ids]).T
    cells = np.rint((np.array([z, x]) - [[ZS[0]], [XS[0]]]) / CELL_MM).astype(int)
    within = ((cells >= 0) & (cells < [[len(ZS)], [len(XS)]])).all(axis=0)
    first = np.full((len(ZS), len(XS)), 2 * YS[-1])
    np.minimum.at(first, tuple(cells[:, within]), y[within])
    behind = (YS - first[..., None]) / SHAPE_SD_MM
    steep = np.hypot(*np.gradient(first, CELL_MM))[..., None]
    echo = np.exp(-0.5 * behind**2) / np.sqrt(1 + steep**2)
    maps = ndimage.gaussian_filter([echo, expit(1.7 * behind)], SHAPE_SD_MM / CELL_MM, axes=(1, 2))
    maps[1] = 1 - SUREST + (2 * SUREST - 1) * maps[1]
    beside = (first > YS[-1]) & (np.abs(XS) > RIBS_FROM_MM) & (not model.levels[index].is_lumbar)
    return np.array([*maps, np.broadcast_to(~beside[..., None], echo.shape)])


@lru_cache(maxsize=4)
def _mean_spine(model: SpineModel) -> Placement:
    return Placement.mean(model)
