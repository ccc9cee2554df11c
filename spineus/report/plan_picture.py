"""Pictures of an injection plan: the spine from behind, and each path in its own plane."""

import numpy as np
from PIL import Image

from spineus.arrays import Array, unit
from spineus.planning import NeedlePath, Plan, Target
from spineus.planning.targets import MIDLINE
from spineus.registration import Fit
from spineus.report.fit_picture import draw_plane
from spineus.report.pictures import GREEN, ORANGE, YELLOW, Canvas

VIEW_MM = (130, 110)  # high and wide
PX_PER_MM = 4.5
UNDER_WINDOWS_MM = 4  # the midline's number, which has no room between theirs
INFERRED = (175, 190, 210)


def draw_from_behind(fit: Fit, plan: Plan, numbers: dict[str, int]) -> Image.Image:
    """The vertebrae around the imaged levels, with the targets that have `numbers`."""
    shown = [plan.targets[name] for name in numbers]
    right, anterior, superior = fit.axes
    axes = np.array([-superior, right, anterior])
    heights = np.array([target.ras for target in shown]) @ axes.T
    size = np.array([max(np.ptp(heights[:, 0]) + 40, VIEW_MM[0]), VIEW_MM[1]], int)
    corner = (heights.min(axis=0) + heights.max(axis=0))[:2] / 2 - size / 2
    canvas = Canvas(np.zeros(size), np.array(True), round(PX_PER_MM * size.max()), sharp=True)

    faces = fit.model.faces
    facing = -unit(fit.spine.normals[faces].mean(axis=1)) @ anterior
    local = (fit.spine.vertices @ axes.T)[faces]
    seen = np.concatenate(list(fit.seen.values()))[faces].sum(axis=1) > 1
    colours = np.where(seen[:, None], YELLOW, INFERRED) * (0.25 + 0.65 * facing.clip(0))[:, None]
    order = np.argsort(-local[..., 2].mean(axis=1))  # far to near
    order = order[facing[order] > -0.3]
    canvas.polygons(local[order, :, :2] - corner, colours[order].astype(int))
    for level, mesh in fit.meshes.items():
        row = axes[0] @ mesh.vertices.mean(axis=0) - corner[0]
        canvas.label((row, 0.88 * size[1]), level, anchor="mm")
    for target in shown:
        place, colour = axes[:2] @ target.ras - corner, ORANGE if target.flags else GREEN
        place[0] += UNDER_WINDOWS_MM * (target.kind == MIDLINE)
        canvas.label(place, str(numbers[target.name]), colour, "mm")
    return canvas.sides("L", "R").title("head").scale_bar(1.0).image


def draw_path(fit: Fit, target: Target, path: NeedlePath) -> Image.Image:
    """The plane that holds the needle and runs across the patient, or along for the midline."""
    right, anterior, superior = fit.axes
    needle = unit(path.end_ras - path.entry_ras)
    across, sides = (right, ("L", "R")) if target.side else (-superior, ("head", "feet"))
    normal = unit(np.cross(needle, across))
    down = unit(anterior - normal * (anterior @ normal))
    axes = np.array([down, unit(across - down * (across @ down)), normal])
    ends: Array = np.array([path.entry_ras, path.end_ras])
    scan = int(np.argmax([each.holds(target.ras) for each in fit.observations]))
    canvas, place = draw_plane(fit, scan, path.end_ras, axes, 440, ends)
    canvas.line(place(ends), GREEN).cross(place(path.entry_ras), GREEN)
    return canvas.sides(*sides).image
