"""Reads the tree that `describe` makes, and refuses one that ODE could not safely run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from simsnap.engines.ode import broadphase, coherence, fields, joint_fields, meshes
from simsnap.engines.ode.broadphase import Parts
from simsnap.engines.ode.describe import FORCES, LAYOUT, Table
from simsnap.engines.ode.fields import KINDS, POSE
from simsnap.engines.ode.joint_fields import JOINTS
from simsnap.engines.ode.layout import GEOMS, REFERENCE, SPACES, Field
from simsnap.engines.ode.library import Library
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Node

import numpy as np

_DEEPEST_NESTING = 100
_NUMBER = Field(0, "i4")
_JOINT_ORDER = {
    "world_rank": _NUMBER,
    "body_ranks": Field(0, "i4", (2,)),
    "group": Field(0, REFERENCE, targets=("group",)),
}
_GEOM_ORDER = {
    "body_rank": _NUMBER,
    "space_rank": _NUMBER,
    "has_offset": Field(0, "?"),
    **{f"{which}_{name}": f for which in ("own", "offset") for name, f in POSE.fields.items()},
}


def _require(condition: np.ndarray | bool, kind: str, fault: str) -> None:
    """`condition` has a row for each object of the kind."""
    if not np.all(condition):
        row = np.argwhere(~np.atleast_1d(condition))[0][0]
        raise FormatError(f"{kind} {row} {fault}; the snapshot is damaged")


class Tables:
    """Every object of a tree, by its number."""

    def __init__(self, library: Library, node: Node) -> None:
        if (layout := node.value("layout", int)) != LAYOUT:
            raise MismatchError(f"ODE's state has layout {layout}; this simsnap reads {LAYOUT}")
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
        if not all(-1 <= root < len(self.nodes) for root in self.roots):
            raise FormatError("a named handle is not among the snapshot's objects")
        if self.seed is not None and not 0 <= self.seed < 2**32:
            raise FormatError("ODE's random seed does not fit in 32 bits")
        if self.seed is not None and "world" not in present:
            raise FormatError("it has a random seed and no world")
        self.feedback = {
            number: self.nodes[number].array(FORCES, np.float64, (4, 3))
            for kind in JOINTS
            for number in self.numbers.get(kind, ())
            if self.nodes[number].get(FORCES) is not None
        }
        self._check_bodies(present)
        self._check_joints()
        self._check_geoms()
        self.members = self.lists(GEOMS, "space", "space_rank")
        self.parts: dict[int, Parts] = {}
        self._read_parts()
        if library.has_assertions:
            self._check_stale_bounds()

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
        wanted = {"identity": _NUMBER, **self.library.layouts[kind].fields}
        wanted |= _JOINT_ORDER if kind in JOINTS else _GEOM_ORDER if kind in GEOMS else {}
        table = {}
        for name, each in wanted.items():
            dtype = np.int32 if each.type == REFERENCE else each.dtype
            if each.shown and each.shape:
                column = np.array([row.array(name, dtype, each.shape) for row in node.components])
            elif each.shown:
                column = np.array([row.value(name, float) for row in node.components])
            elif name == "thread_limits":
                column = node.array(name, dtype, (len(node.components), None))
                column = fields.all_thread_limits(column)[:, : each.shape[0]]
            else:
                column = node.array(name, dtype, (len(node.components), *each.shape))
            _require(self._fits(each, column), kind, f"has an impossible {name}")
            table[name] = column
        return table

    def _fits(self, each: Field, column: np.ndarray) -> np.ndarray | bool:
        if isinstance(each.allowed, tuple):
            return np.isin(column, each.allowed)
        spans = [each.allowed] if each.allowed else []
        if each.type == REFERENCE:
            spans = [range(-1, 0), *(self.numbers.get(kind, range(0)) for kind in each.targets)]
        within = [(column >= span.start) & (column < span.stop) for span in spans]
        return np.logical_or.reduce(within) if within else True

    def _check_bodies(self, present: Mapping[str, Node]) -> None:
        for kind, table in self.each(["body", *JOINTS]):
            _require(table["world"] >= 0, kind, "is in no world")
        for kind, table in self.each(["body"]):
            counts = table["sample_count"]
            _require(table["next_sample"] < np.maximum(counts, 1), kind, "is past its samples")
            shape = (int(counts.sum()), 2, 3)
            table["velocity_samples"] = present[kind].array("velocity_samples", np.float64, shape)

    def _check_joints(self) -> None:
        worlds = np.full(len(self.nodes), -1)
        for kind, table in self.each(["body"]):
            worlds[self.numbers[kind]] = table["world"]
        for kind, table in self.each(JOINTS):
            (first, second), flags = table["bodies"].T, table["flags"]
            needs_two = kind in ("hinge2", "transmission")
            grouped = flags & joint_fields.JOINT_IN_GROUP != 0
            _require(grouped == (table["group"] >= 0), kind, "is in a group and is not")
            _require(
                (flags & joint_fields.JOINT_NEEDS_TWO_BODIES != 0) == needs_two,
                kind,
                "has bad flags",
            )
            _require((second < 0) | (first >= 0) & (first != second), kind, "has impossible bodies")
            if needs_two:
                _require((first < 0) == (second < 0), kind, "has one body and needs two")
            for bodies in (first, second):
                at_home = (bodies < 0) | (worlds[bodies] == table["world"])
                _require(at_home, kind, "holds a body of another world")

    def _check_geoms(self) -> None:
        parents = np.full(len(self.nodes), -1)
        free = np.zeros(len(self.nodes), bool)
        for kind, table in self.each(GEOMS):
            placeable, carried = table["flags"] & fields.GEOM_PLACEABLE != 0, table["body"] >= 0
            if kind != "heightfield":
                _require(placeable == (kind not in ("plane", *SPACES)), kind, "has bad flags")
            _require(placeable | ~carried, kind, "cannot be on a body")
            _require(carried | ~table["has_offset"], kind, "has an offset from no body")
            stale = table["flags"] & fields.GEOM_POSE_STALE != 0
            _require(table["has_offset"] | ~stale, kind, "waits for an offset that it lacks")
            if "data" in table:
                _require(table["data"] >= 0, kind, "has no data")
            parents[self.numbers[kind]] = table["space"]
            free[self.numbers[kind]] = placeable & ~carried & (table["space"] < 0)
        _check_depth(parents, "spaces")
        for kind, table in self.each(["transform"]):
            inner = table["inner"]
            _require((inner < 0) | free[inner], kind, "holds a geom that is in use elsewhere")
            shared = np.bincount(inner + 1)[inner + 1] > 1
            owned = (inner >= 0) & (table["cleanup"] != 0)
            _require(~(shared & owned), kind, "would destroy a geom that it shares")
            inside = np.full(len(self.nodes), -1)
            inside[self.numbers[kind]] = inner
            _check_depth(inside, "geom transforms")

    def _read_parts(self) -> None:
        # Backwards, so that a trimesh's data comes before it.
        for number, kind in reversed(list(enumerate(self.kinds))):
            node = self.nodes[number]
            if kind == "trimesh_data":
                self.parts[number] = meshes.checked_trimesh(node)
            elif kind == "heightfield_data":
                counts = self.columns[kind]["sample_counts"][number - self.numbers[kind].start]
                sample_type = self.value(number, "sample_type")
                self.parts[number] = meshes.checked_heights(node, sample_type, counts)
            elif kind == "convex":
                self.parts[number] = meshes.checked_convex(node)
            elif kind in ("sweep_space", "quadtree_space"):
                self.parts[number] = broadphase.checked(node, kind, self.members.get(number, []))
            elif kind == "trimesh":
                triangles = self.parts[self.value(number, "data")]["triangles"]
                self.parts[number] = coherence.checked(node, len(self.nodes), len(triangles))

    def _check_stale_bounds(self) -> None:
        """A build with assertions aborts if a space would collide a geom before updating it."""
        for space, members in self.members.items():
            flags = np.array([self.value(geom, "flags") for geom in members])
            if space in self.parts:
                updated = np.isin(members, self.parts[space]["dirty"])
            else:
                updated = np.logical_and.accumulate(flags & fields.GEOM_DIRTY != 0)
            stale = fields.GEOM_BOUNDS_STALE | fields.GEOM_ENABLED
            if ((flags & stale == stale) & ~updated).any():
                raise FormatError("a space has a geom that moved and that it would not update")


def _check_depth(following: np.ndarray, what: str) -> None:
    reached = following[following >= 0]
    for _ in range(_DEEPEST_NESTING):
        reached = following[reached]
        reached = reached[reached >= 0]
    if len(reached):
        raise FormatError(f"{what} hold each other, or nest more than {_DEEPEST_NESTING} deep")
