"""A predictor whose maps a test dictates."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import logit

from spineus.arrays import resize
from spineus.classes import BONES, COMPLEXES, Anatomy, View
from spineus.network import Tip
from spineus.segmentation.network_classifier import NetworkEvidence


@dataclass
class Oracle:
    """A predictor that gives these chances, each (frames, rows, columns) on the upright scan."""

    METHOD: ClassVar = "default"
    outputs = (*BONES, *COMPLEXES, Anatomy.BONE_SURFACE, Anatomy.SHADOW, Tip.OUTLINE, *View)
    record: ClassVar = {}

    chances: dict
    view: View = View.SAGITTAL

    def spacing_for(self, scan):
        return 0.4

    def evidence(self, picture):
        nothing = np.zeros(picture.pixels.shape[1:], np.float32)
        given = {n: resize(a[picture.planes[0]], nothing.shape) for n, a in self.chances.items()}
        logits = {n: logit(given.get(n, nothing).clip(1e-4, 1 - 1e-4)) for n in self.outputs}
        return NetworkEvidence(picture, logits, nothing, {self.view: 1})
