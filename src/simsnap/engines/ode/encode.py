"""A saved state as a tree without pointers.

Each kind of object is a component that holds a table, with one column for each field and one
sub-component for each row. Objects refer to each other by number, as `Inventory` counts them.
"""

from __future__ import annotations

import bisect
from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Writer
from simsnap.engines._kit.nodes import data_of
from simsnap.engines.ode import broadphase, coherence, geometry, meshes
from simsnap.engines.ode.broadphase import Parts
from simsnap.engines.ode.inventory import Inventory, ranks
from simsnap.engines.ode.layout import objects
from simsnap.engines.ode.layout.common import GEOMS, SPACES, Reference, Shown, UserPointer
from simsnap.engines.ode.layout.joints import END_SIZE, FIRST_END, JOINT_IN_GROUP, JOINTS, forces_in
from simsnap.engines.ode.layout.objects import POSE
from simsnap.engines.ode.library import is_mapped
from simsnap.model.tree import Component, Link

import numpy as np

LAYOUT = 1
#: Stands for a pointer to something of the user's that the snapshot does not hold.
ELSEWHERE = "a pointer outside the snapshot"
#: What a joint last wrote into a feedback structure that is elsewhere.
FORCES = "feedback_forces"

Table = dict[str, np.ndarray]


def looks_like_pointer(value: int) -> bool:
    return value >= 1 << 16 and is_mapped(value)


def describe(
    inventory: Inventory, writer: Writer, classes: Mapping[int, str] | None = None
) -> Component:
    """`classes` names, by address, the PyODE objects that the simulation holds."""
    inventory.state.require_still_scenery()
    columns = {kind: _stored(inventory, kind) for kind in inventory.addresses}
    _add_joint_orders(inventory, columns)
    _add_geom_orders(inventory, columns)
    _forget_unset(inventory, columns)
    parts = {
        number: found
        for number, (kind, row, _) in enumerate(inventory.objects())
        if (found := read_parts(inventory, kind, row))
    }
    starts = {kind: inventory.numbers[each[0]] for kind, each in inventory.addresses.items()}
    looks = geometry.appearances(columns, starts, parts)
    tables = tuple(
        _Kind(inventory, kind, columns[kind], writer, classes).component(parts, looks)
        for kind in columns
    )
    own = {
        "layout": LAYOUT,
        "seed": inventory.state.seed,
        "roots": inventory.numbered(inventory.state.roots),
    }
    return Component("", "", components=tables, internal=data_of(own))


def read_parts(inventory: Inventory, kind: str, row: int) -> Parts:
    """The arrays whose length differs from one object of the kind to the next."""
    if kind in meshes.KINDS:
        return meshes.read(inventory, kind, row)
    if kind in ("sweep_space", "quadtree_space"):
        return broadphase.read(inventory, kind, row)
    return coherence.read(inventory, row) if kind == "trimesh" else {}


def _stored(inventory: Inventory, kind: str) -> Table:
    table = {"identity": np.array(inventory.identities[kind], np.int32)}
    for name, each in inventory.library.layouts[kind].data.items():
        column = inventory.column(kind, name)
        table[name] = inventory.numbered(column) if isinstance(each, Reference) else column.copy()
    if kind == "world":
        table["thread_limits"] = objects.all_thread_limits(table["thread_limits"])
    return table


def _looked_up(found: Mapping[int, int], keys: list[int], shift: int = 0) -> np.ndarray:
    return np.array([found.get(key + shift, -1) for key in keys], np.int32)


def _add_joint_orders(inventory: Inventory, columns: geometry.Columns) -> None:
    in_world = ranks(
        inventory.column("world", "joints").tolist(), inventory.mapping(JOINTS, "next")
    )
    ends = [FIRST_END, FIRST_END + END_SIZE]
    following = {
        joint + end: pointer
        for kind in JOINTS
        for joint, pointers in zip(
            inventory.addresses.get(kind, ()), inventory.column(kind, "ends").tolist(), strict=True
        )
        for end, pointer in zip(ends, pointers, strict=True)
    }
    on_body = ranks(inventory.column("body", "joints").tolist(), following)
    arenas = sorted(inventory.arenas())
    for kind in JOINTS:
        if joints := inventory.addresses.get(kind):
            table = columns[kind]
            table["world_rank"] = _looked_up(in_world, joints)
            table["body_ranks"] = np.stack([_looked_up(on_body, joints, e) for e in ends[::-1]], 1)
            grouped = (table["flags"] & JOINT_IN_GROUP).tolist()
            groups = [
                arenas[bisect.bisect(arenas, (joint,)) - 1][1] if in_group else 0
                for joint, in_group in zip(joints, grouped, strict=True)
            ]
            table["group"] = inventory.numbered(groups)


def _add_geom_orders(inventory: Inventory, columns: geometry.Columns) -> None:
    bodies = inventory.column("body", "geoms").tolist()
    on_body = ranks(bodies, inventory.mapping(GEOMS, "next_on_body"))
    in_space = ranks(inventory.mapping(SPACES, "first").values(), inventory.mapping(GEOMS, "next"))
    for kind in GEOMS:
        if geoms := inventory.addresses.get(kind):
            table = columns[kind]
            table["body_rank"] = _looked_up(on_body, geoms)
            table["space_rank"] = _looked_up(in_space, geoms)
            table["has_offset"] = inventory.column(kind, "offset") != 0
            buffers = [inventory.buffers(geom) for geom in geoms]
            for index, which in enumerate(("own", "offset")):
                joined = b"".join(each[index] or bytes(POSE.size) for each in buffers)
                rows = np.frombuffer(joined, np.uint8).reshape(-1, POSE.size)
                for name, each in POSE.data.items():
                    table[f"{which}_{name}"] = each.view(rows).copy()
            stale = table["flags"] & objects.GEOM_POSE_STALE != 0
            table["own_position"][stale] = table["own_rotation"][stale] = 0


def _forget_unset(inventory: Inventory, columns: geometry.Columns) -> None:
    """ODE leaves some memory as it got it. That would make equal states differ, and leak."""
    if bodies := columns.get("body"):
        linear, angular = zip(*map(inventory.buffers, inventory.addresses["body"]), strict=True)
        both = [np.frombuffer(b"".join(each)).reshape(-1, 4)[:, :3] for each in (linear, angular)]
        counts = bodies["sample_count"]
        filled = np.where(bodies["samples_full"], counts, bodies["next_sample"])
        places = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        bodies["velocity_samples"] = np.stack(both, axis=1)
        bodies["velocity_samples"][places >= np.repeat(filled, counts)] = 0
    if motors := columns.get("linear_motor"):
        motors["frames"][~motors["axes"].any(axis=2)] = 0
    if gears := columns.get("transmission"):
        with np.errstate(all="ignore"):
            has_run = np.isclose(np.linalg.norm(gears["references"][:, 0], axis=1), 1)
        for name in ("contacts", "references", "phase1", "phase2"):
            gears[name][(gears["needs_update"] != 0) & ~has_run] = 0


class _Kind:
    """Makes the component for one kind."""

    def __init__(
        self,
        inventory: Inventory,
        kind: str,
        table: Table,
        writer: Writer,
        classes: Mapping[int, str] | None,
    ) -> None:
        self.inventory, self.kind, self.table = inventory, kind, table
        self.writer, self.classes = writer, classes
        self.layout = inventory.library.layouts[kind]
        self.shown = [name for name, each in self.layout.data.items() if isinstance(each, Shown)]
        self.foreign = [
            name for name, each in self.layout.data.items() if isinstance(each, UserPointer)
        ]

    def component(self, parts: dict[int, Parts], looks: dict[int, dict[str, Any]]) -> Component:
        rows = []
        for row, address in enumerate(self.inventory.addresses[self.kind]):
            number = self.inventory.numbers[address]
            data = {name: self.table[name][row] for name in self.shown} | looks.get(number, {})
            if self.kind == "body":
                data["enabled"] = not self.table["flags"][row] & objects.BODY_DISABLED
            internal: dict[str, Any] = dict(parts.get(number, {}))
            links = self._links(row, address, internal)
            name, classname = str(row), self.layout.classname
            rows.append(
                Component(name, classname, data_of(data), links, internal=data_of(internal))
            )
        whole = {name: each for name, each in self.table.items() if name not in self.shown}
        data = {name: each for name, each in whole.items() if name in self.layout.data}
        derived = {name: each for name, each in whole.items() if name not in data}
        return Component(self.kind, "Table", data_of(data), (), tuple(rows), (), data_of(derived))

    def _links(self, row: int, address: int, internal: dict[str, Any]) -> tuple[Link, ...]:
        """Also takes the pointers out of the table, and notes in `internal` what they were."""
        links = []
        for name in self.foreign:
            value = int(self.table[name][row])
            if self.classes is not None and name == "feedback":
                pass  # The joint's wrapper answers for it.
            elif value in self.inventory.numbers:
                internal[name] = self.inventory.numbers[value]
            elif self.writer.is_destroyed(value):
                pass
            elif not value or (name == "user_data" and not looks_like_pointer(value)):
                continue
            elif link := self.writer.link(name, value):
                links.append(link)
            else:
                internal[name] = ELSEWHERE
                if name == "feedback" and (forces := self.inventory.feedback.get(address)):
                    internal[FORCES] = forces_in(forces).copy()
            self.table[name][row] = 0
        if self.classes and address in self.classes:
            internal["wrapper"] = self.classes[address]
        return tuple(links)
