"""The broad phase's tree. Its node numbers order new contacts, and its shape orders queries."""

from __future__ import annotations

from dataclasses import dataclass

from simsnap.engines.box2d.layouts import TREE_NODE
from simsnap.engines.box2d.records import Record, damaged
from simsnap.engines.box2d.shapes import Read
from simsnap.model.tree import Component, Datum, Node

import numpy as np

_COLUMNS = ("bounds", "parent", "children", "height")
_NONE = -1
_INITIAL_CAPACITY = 16
#: The engine counts bytes in 32 bits, and doubles its arrays.
_MAX_CAPACITY = 2**24


@dataclass(eq=False)
class BroadPhase:
    nodes: np.ndarray
    root: int
    first_free: int
    #: The leaves that moved since pairs were last looked for.
    moves: np.ndarray

    @classmethod
    def read(cls, read: Read, header: Record) -> BroadPhase:
        raw = read(header["treeNodes"], header["treeCapacity"] * TREE_NODE.itemsize)
        nodes = np.frombuffer(raw, TREE_NODE).copy()
        free = nodes["height"] == _NONE
        nodes["bounds"][free], nodes["children"][free] = 0, _NONE  # Garbage until they are used.
        moves = np.frombuffer(read(header["moves"], 4 * header["moveCount"]), np.int32)
        return cls(nodes, header["treeRoot"], header["treeFirstFree"], moves)

    def describe(self) -> Component:
        values = {
            "root": self.root,
            "firstFree": self.first_free,
            **{name: self.nodes[name].copy() for name in _COLUMNS},
            "moves": self.moves,
        }
        internal = tuple(Datum.of(name, value) for name, value in values.items())
        return Component("broadPhase", "b2BroadPhase", internal=internal)

    @classmethod
    def parse(cls, node: Node) -> BroadPhase:
        heights = node.array("height", np.int32, (None,))
        moves = node.array("moves", np.int32, (None,))
        if not 0 < len(heights) <= _MAX_CAPACITY or len(moves) > _MAX_CAPACITY:
            raise damaged(f"the broad phase must have from 1 to {_MAX_CAPACITY} nodes and moves")
        nodes = np.zeros(len(heights), TREE_NODE)
        for name in _COLUMNS:
            nodes[name] = node.array(name, nodes[name].dtype, nodes[name].shape)
        return cls(nodes, node.value("root", int), node.value("firstFree", int), moves)

    def check(self, leaves: np.ndarray) -> None:
        """Raise unless the nodes make one tree over exactly `leaves`, and one list of free ones."""
        parent, children, height = (self.nodes[name] for name in ("parent", "children", "height"))
        links = np.concatenate([parent, children.ravel(), self.moves])
        _require(((links >= _NONE) & (links < len(height))).all(), "a node number is out of range")
        _require((height >= _NONE).all(), "a height is negative")
        _require(
            np.array_equal(np.sort(leaves), np.flatnonzero(height == 0))
            and (children[height == 0] == _NONE).all(),
            "its leaves are not those of the fixtures",
        )
        _require((height[self.moves[self.moves != _NONE]] == 0).all(), "a move is not of a leaf")

        # Heights fall towards the leaves, so there is no cycle.
        branches = np.flatnonzero(height > 0)
        below = children[branches]
        _require(
            (parent[below] == branches[:, None]).all()
            and (height[branches] - 1 == height[below].max(axis=1)).all(),
            "a branch does not fit its children",
        )
        used = np.flatnonzero(height != _NONE).tolist()
        top = [] if self.root == _NONE else [self.root]
        _require(
            sorted(top + below.ravel().tolist()) == used and (parent[top] == _NONE).all(),
            "its nodes are not one tree",
        )

        free = set(np.flatnonzero(height == _NONE).tolist())
        index = self.first_free
        while index in free:
            free.remove(index)
            index = int(parent[index])
        _require(index == _NONE and not free, "its list of free nodes is broken")

    @property
    def move_capacity(self) -> int:
        return max(len(self.moves), _INITIAL_CAPACITY)


def _require(holds: bool | np.bool_, cause: str) -> None:
    if not holds:
        raise damaged(f"in the broad phase, {cause}")
