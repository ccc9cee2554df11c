"""Fitting the shape+pose model to ultrasound scans, and saying how far to trust it."""

from spineus.registration.fit import Estimate, Fit
from spineus.registration.landmarks import Landmark
from spineus.registration.live import follow
from spineus.registration.own_bones import patient_model
from spineus.registration.parameters import DIRECTIONS, RegistrationParameters
from spineus.registration.pipeline import register, register_bones, restore_fit
from spineus.registration.sweep_fit import register_sweep

__all__ = [
    "DIRECTIONS",
    "Estimate",
    "Fit",
    "Landmark",
    "RegistrationParameters",
    "follow",
    "patient_model",
    "register",
    "register_bones",
    "register_sweep",
    "restore_fit",
]
