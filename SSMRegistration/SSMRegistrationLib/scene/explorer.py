"""The model's modes, on a spine of its own that stands clear of the scan in the 3D view."""

import numpy as np

from spineus.mrml import markups, models, views
from spineus.mrml.state import State
from spineus.shape import Mesh
from SSMRegistrationLib.scene import keys
from SSMRegistrationLib.scene.fitting import load_model
from SSMRegistrationLib.scene.keys import FitRole

WEIGHTS = {"shape": keys.SHAPE_WEIGHTS, "pose": keys.POSE_WEIGHTS}
PLACE = np.array([1000.0, 0, 0])


def weights(settings: State, kind: str) -> list[float]:
    """Standard deviations along the first "shape" or "pose" modes."""
    return list(settings.get(WEIGHTS[kind]))


def set_weight(settings: State, kind: str, mode: int, value: float) -> None:
    values = weights(settings, kind)
    values[mode] = value
    settings.set(WEIGHTS[kind], tuple(values))
    show(settings)


def show(settings: State) -> None:
    model = load_model(settings).stretch("L1", "L5")
    poses = model.poses(np.array(weights(settings, "pose")))
    poses[:, :3, 3] += PLACE
    shape = np.tile(weights(settings, "shape"), (len(poses), 1))
    if settings.node(FitRole.EXPLORER) is None:
        views.look_at(PLACE, np.array([1.0, 0.8, 0]), np.array([0, 0, 1.0]), 210)
    node = settings.ensure(FitRole.EXPLORER, "Model", "Model modes")
    models.put_mesh(node, Mesh.joined(model.instance(shape, poses).values()))
    models.style(node, (0.95, 0.88, 0.72), outline_px=0)
    markups.show_only_in(node, views.space_view())


def close(settings: State) -> None:
    settings.remove(FitRole.EXPLORER)
    settings.clear(*WEIGHTS.values())
