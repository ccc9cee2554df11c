"""Settings and links to nodes, kept in the scene so that they are saved and reopened with it."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Generic, Self, TypeVar, cast, get_args

import slicer
import slicer.util

from spineus.mrml.encoding import from_text, to_text
from spineus.mrml.migration import migrate_kept_files
from spineus.mrml.nodes import Node, add_node, is_visible, remove_node, set_visible, singleton
from spineus.parameters import Parameters

T = TypeVar("T")
Group = TypeVar("Group", bound=Parameters)


class Key(Generic[T]):
    """A value's name in the scene, its default, and its type: `Key[str]("visit", "")`.

    Saved scenes hold the name and the type's fields, so to change them takes a migration.
    """

    __orig_class__: Any

    def __init__(self, name: str, default: T) -> None:
        self.name, self.default = name, default
        self._last = "", default  # a refresh reads the same text many times

    def parse(self, text: str) -> T:
        if text and text != self._last[0]:
            self._last = text, from_text(get_args(self.__orig_class__)[0], text)
        return self._last[1] if text else self.default


FORMAT, VERSION = Key[int]("SpineUS state", 0), 2
SETTINGS, SCAN, MADE = "SpineUS", "SpineUSScan", "made"
PUT_AWAY = "put away"  # the reason for hiding what belongs to another scan
IS_OF_SCAN = Key[bool](SCAN, False)  # outlives the scan, unlike the link to it


class State:
    """Typed values and node references in one scripted-module node."""

    def __init__(self, node: Node) -> None:
        self.holder = node
        if self.get(FORMAT) < VERSION:
            migrate_kept_files(node)
            self.set(FORMAT, VERSION)

    @classmethod
    def of_settings(cls) -> Self:
        """The one state that both modules share, and that a reopened scene replaces."""
        if (node := singleton("ScriptedModule", SETTINGS)) is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(SETTINGS)
            node.SetName(SETTINGS)
            node = slicer.mrmlScene.AddNode(node)
        return cls(node)

    @classmethod
    def of_scan(cls, volume: Node) -> Self:
        """Each scan has its own, so that no patient's results replace another's."""
        if (state := cls.of_all_scans().get(volume)) is None:
            state = cls(add_node("ScriptedModule", SCAN))
            state.link(SCAN, volume)
            state.set(IS_OF_SCAN, True)
        return state

    @classmethod
    def of_all_scans(cls) -> dict[Node, Self]:
        return {scan: state for state in cls._of_scans() if (scan := state.node(SCAN))}

    @classmethod
    def is_ours(cls, node: Node) -> bool:
        """Whether a node was made to show some scan's results."""
        return any(node in state.nodes(MADE) for state in cls._of_scans())

    @classmethod
    def _of_scans(cls) -> list[Self]:
        holders = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        return [cls(holder) for holder in holders if holder.GetParameter(SCAN)]

    def get(self, key: Key[T]) -> T:
        return key.parse(self._text(key.name))

    def set(self, key: Key[T], value: T) -> None:
        self.holder.SetParameter(_name(key.name), "" if value is None else to_text(value))

    def copy_from(self, other: "State", keys: Iterable[Key[Any] | str]) -> None:
        """The values of these keys, and the nodes in these roles."""
        for key in keys:
            if isinstance(key, str):
                self.link_all(key, other.nodes(key))
            else:
                self.holder.SetParameter(_name(key.name), other._text(key.name))

    def has(self, key: Key[Any]) -> bool:
        return bool(self._text(key.name))

    def clear(self, *keys: Key[Any] | str) -> None:
        """The values of these keys, and the links in these roles."""
        for key in keys:
            if isinstance(key, str):
                self.link(key, None)
            else:
                self.holder.UnsetParameter(_name(key.name))

    def parameters(self, group: type[Group]) -> Group:
        return cast(Group, _parsed(group.from_values, self._text(group.__name__)))

    def set_parameters(self, parameters: Parameters) -> None:
        self.holder.SetParameter(type(parameters).__name__, to_text(parameters))

    def _text(self, name: str) -> str:
        return str(self.holder.GetParameter(_name(name)))

    def node(self, role: str) -> Node | None:
        return self.holder.GetNodeReference(_name(role))

    def nodes(self, role: str) -> list[Node]:
        count = self.holder.GetNumberOfNodeReferences(_name(role))
        found = (self.holder.GetNthNodeReference(_name(role), n) for n in range(count))
        return [node for node in found if node is not None]

    def link(self, role: str, node: Node | None) -> None:
        self.link_all(role, [node] if node else [])

    def link_all(self, role: str, nodes: Iterable[Node]) -> None:
        self.holder.RemoveNodeReferenceIDs(_name(role))
        for node in dict.fromkeys(nodes):
            self.holder.AddNodeReferenceID(_name(role), node.GetID())

    def ensure(self, role: str, kind: str, name: str) -> Node:
        """The node in this role, made if there is none, so that a rerun reuses it."""
        if self.node(role) is None:
            self.link(role, self.add(kind, name))
        return self.node(role)

    def add(self, kind: str, name: str) -> Node:
        node = add_node(kind, name)
        self.link_all(MADE, [*self.nodes(MADE), node])
        return node

    def show_alone(self) -> None:
        """Hide what was made for other scans, which would pass for this one's results."""
        for state in self._of_scans():
            if state.holder is not self.holder:
                state.put_away()
        self.unhide(PUT_AWAY)

    def put_away(self) -> None:
        self.hide(PUT_AWAY, self.nodes(MADE))

    def hide(self, reason: str, nodes: Iterable[Node | None]) -> None:
        """Hide nodes for a while. `unhide` brings back those that were shown."""
        if shown := [node for node in nodes if node is not None and _is_drawn(node)]:
            self.link_all(reason, [*self.nodes(reason), *shown])
        for node in shown:
            set_visible(node, False)

    def unhide(self, reason: str) -> None:
        for node in self.nodes(reason):
            set_visible(node, True)
        self.link(reason, None)

    def remove(self, role: str) -> None:
        for node in self.nodes(role):
            remove_node(node)


@lru_cache
def _parsed(build: Callable[[Any], Parameters], text: str) -> Parameters:
    return build(json.loads(text or "{}"))


def _is_drawn(node: Node) -> bool:
    kinds = ("vtkMRMLModelNode", "vtkMRMLMarkupsNode", "vtkMRMLSegmentationNode")
    return any(map(node.IsA, kinds)) and is_visible(node)


def _name(key: str) -> str:
    """A scene file separates names by spaces."""
    return key.replace(" ", "_")
