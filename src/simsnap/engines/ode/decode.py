"""Reads the tree that `encode` makes, and checks each value by itself."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from simsnap.engines._kit.fields import Field
from simsnap.engines._kit.nodes import check_layout, damaged, require, require_within
from simsnap.engines.ode.broadphase import Parts
from simsnap.engines.ode.encode import FORCES, LAYOUT, Table
from simsnap.engines.ode.layout import objects
from simsnap.engines.ode.layout.common import GEOMS, Reference, Shown
from simsnap.engines.ode.layout.joints import JOINTS
from simsnap.engines.ode.layout.objects import KINDS, POSE
from simsnap.engines.ode.library import Library
from simsnap.model.tree import Node

import numpy as np

_NUMBER = Field(0, "i4")
_JOINT_ORDER = {
    "world_rank": _NUMBER,
    "body_ranks": Field(0, "i4", (2,)),
    "group": Reference(0, to=("group",)),
}
_GEOM_ORDER = {
    "body_rank": _NUMBER,
    "space_rank": _NUMBER,
    "has_offset": Field(0, "?"),
    **{f"{which}_{name}": f for which in ("own", "offset") for name, f in POSE.data.items()},
}


def require_rows(condition: np.ndarray | bool, kind: str, fault: str) -> None:
    """`condition` has a row for each object of the kind."""
    if not np.all(condition):
        row = np.argwhere(~np.atleast_1d(condition))[0][0]
        raise damaged(f"{kind} {row} {fault}")


class Tables:
    """Every object of a tree, by its number."""

    def __init__(self, library: Library, node: Node) -> None:
        check_layout(node, "ODE", LAYOUT)
        self.library = library
        found = {each.name: each for each in node.components if each.name in KINDS}
        present = {kind: found[kind] for kind in KINDS if kind in found and found[kind].components}
        self.nodes: list[Node] = [row for table in present.values() for row in table.components]
        self.kinds = [kind for kind, table in present.items() for _ in table.components]
        self.numbers: dict[str, range] = {}
        for kind, table in present.items():
            start = sum(map(len, self.numbers.values()))
            self.numbers[kind] = range(start, start + len(table.components))
        self.columns = {kind: self._table(kind, table) for kind, table in present.items()}
        self.seed = node.value("seed", (int, type(None)))
        self.roots: list[int] = node.array("roots", np.int32, (None,)).tolist()
        require_within("a named handle", self.roots, -1, len(self.nodes))
        if self.seed is not None:
            require_within("ODE's random seed", self.seed, 0, 2**32)
            require("world" in present, "a random seed", "stands without a world")
        self.feedback = {
            number: self.nodes[number].array(FORCES, np.float64, (4, 3))
            for kind in JOINTS
            for number in self.numbers.get(kind, ())
            if self.nodes[number].get(FORCES) is not None
        }
        self.members = self.lists(GEOMS, "space", "space_rank")
        #: The arrays whose length differs from object to object. `validate` fills them in.
        self.parts: dict[int, Parts] = {}

    def each(self, kinds: Iterable[str]) -> Iterator[tuple[str, Table]]:
        return ((kind, self.columns[kind]) for kind in kinds if kind in self.columns)

    def paths(self) -> list[str]:
        return [f"{kind}/{row}" for kind, each in self.numbers.items() for row in range(len(each))]

    def value(self, number: int, name: str) -> int:
        """A whole number in one object's row, or 0 if its kind has no such column."""
        kind = self.kinds[number]
        column = self.columns[kind].get(name)
        return 0 if column is None else int(column[number - self.numbers[kind].start])

    def lists(self, kinds: Iterable[str], owner: str, rank: str) -> dict[int, list[int]]:
        """The objects that each owner has, from the head of its list on."""
        entries = [
            entry
            for kind, table in self.each(kinds)
            for entry in zip(
                table[rank].tolist(), table[owner].tolist(), self.numbers[kind], strict=True
            )
        ]
        found = defaultdict(list)
        for _, its_owner, number in sorted(entries):
            if its_owner >= 0:
                found[its_owner].append(number)
        return dict(found)

    def _table(self, kind: str, node: Node) -> Table:
        wanted = {"identity": _NUMBER, **self.library.layouts[kind].data}
        wanted |= _JOINT_ORDER if kind in JOINTS else _GEOM_ORDER if kind in GEOMS else {}
        table = {}
        for name, each in wanted.items():
            dtype = np.int32 if isinstance(each, Reference) else each.dtype
            if isinstance(each, Shown) and each.shape:
                column = np.array([row.array(name, dtype, each.shape) for row in node.components])
            elif isinstance(each, Shown):
                column = np.array([row.value(name, float) for row in node.components])
            elif name == "thread_limits":
                column = node.array(name, dtype, (len(node.components), None))
                column = objects.all_thread_limits(column)[:, : each.shape[0]]
            else:
                column = node.array(name, dtype, (len(node.components), *each.shape))
            require_rows(self._fits(each, column), kind, f"has an impossible {name}")
            table[name] = column
        if kind == "body":
            shape = (int(table["sample_count"].sum()), 2, 3)
            table["velocity_samples"] = node.array("velocity_samples", np.float64, shape)
        return table

    def _fits(self, each: Field, column: np.ndarray) -> np.ndarray | bool:
        if not isinstance(each, Reference):
            return each.permits(column)
        spans = [range(-1, 0), *(self.numbers.get(kind, range(0)) for kind in each.to)]
        return sum((column >= span.start) & (column < span.stop) for span in spans) > 0
