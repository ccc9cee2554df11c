"""All that a fit and its plan depend on."""

from dataclasses import dataclass
from typing import Self

from spineus.arrays import Array
from spineus.io import Point
from spineus.mrml import kept, markups
from spineus.mrml.keys import BEAM, OUTLINE
from spineus.mrml.nodes import Node, to_parent
from spineus.mrml.request import Request, digest, rounded
from spineus.mrml.source import ScanInput, Source
from spineus.mrml.state import State
from spineus.parameters import Parameters
from spineus.planning import PlanParameters
from spineus.registration import RegistrationParameters
from spineus.registration.bone import BoneParameters
from SSMRegistrationLib.scene import keys, own_bones
from SSMRegistrationLib.scene.keys import FitRole


@dataclass(frozen=True, eq=False)
class FitRequest(Request):
    scans: tuple[ScanInput, ...]
    placements: tuple[str, ...]
    level: str | None
    cranial: str | None
    landmarks: tuple[Point, ...]
    start: Array | None  # how the user dragged it
    model: int | None  # a kept one's checksum
    own_bones: str | None  # a digest of their surfaces
    bone: BoneParameters
    registration: RegistrationParameters

    @classmethod
    def of(cls, source: Source, settings: State) -> Self:
        state, sources = source.state, source.with_companions()
        drag = state.node(FitRole.DRAG)
        return cls(
            scans=tuple(each.as_input() for each in sources),
            placements=tuple(each.placement() for each in sources),
            level=state.get(keys.LEVEL),
            cranial=state.get(keys.CRANIAL),
            landmarks=selected_points(state.node(FitRole.LANDMARKS)),
            start=None if drag is None else rounded(to_parent(drag), 6),
            model=kept.checksum_of(settings, keys.MODEL),
            own_bones=own_bones.digest_of(source),
            bone=settings.parameters(BoneParameters),
            registration=settings.parameters(RegistrationParameters),
        )


@dataclass(frozen=True, eq=False)
class LiveRequest(Request):
    """While this stands, each live volume is fitted from the last."""

    level: str | None
    cranial: str | None
    beam: str | None
    outline: tuple[tuple[float, ...], ...] | None
    model: int | None
    own_bones: str | None  # the ID of their node, which cannot be changed while live
    bone: BoneParameters
    registration: RegistrationParameters

    @classmethod
    def of(cls, source: Source, settings: State) -> Self:
        bones = source.state.node(FitRole.OWN_BONES)
        return cls(
            level=source.state.get(keys.LEVEL),
            cranial=source.state.get(keys.CRANIAL),
            beam=source.state.get(BEAM),
            outline=source.state.get(OUTLINE),
            model=kept.checksum_of(settings, keys.MODEL),
            own_bones=bones and bones.GetID(),
            bone=settings.parameters(BoneParameters),
            registration=settings.parameters(RegistrationParameters),
        )


@dataclass(frozen=True, eq=False)
class PlanRequest(Request):
    fit: FitRequest
    plan: PlanParameters
    level_confirmed: bool

    @classmethod
    def of(cls, source: Source, settings: State) -> Self:
        plan = settings.parameters(PlanParameters)
        return cls(FitRequest.of(source, settings), plan, is_level_confirmed(source))

    @property
    def parameters(self) -> tuple[Parameters, ...]:
        return self.fit.bone, self.fit.registration, self.plan


def confirm_level(source: Source, confirmed: bool) -> None:
    source.state.set(keys.LEVEL_CONFIRMED, _statement(source) if confirmed else None)


def is_level_confirmed(source: Source) -> bool:
    """A confirmation lapses when the level or the scan's voxels are replaced."""
    confirmed = source.state.get(keys.LEVEL_CONFIRMED)
    return confirmed is not None and confirmed == _statement(source)


def _statement(source: Source) -> str:
    return digest([source.as_input().content, source.state.get(keys.LEVEL)])


def selected_points(node: Node | None) -> tuple[Point, ...]:
    points = (point for point in markups.points_of(node) if point.selected)
    return tuple(Point(tuple(rounded(point.ras).tolist()), point.label) for point in points)
