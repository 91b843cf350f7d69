"""Makes the live objects into those of a tree. Nothing here fails once it has begun to write."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from simsnap.engines._kit.memory import live_bytes, read_word, write_word
from simsnap.engines.ode import _native, broadphase, coherence, creation, meshes, pairing
from simsnap.engines.ode.decode import Tables
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.layout import objects
from simsnap.engines.ode.layout.common import GEOMS, MESH_DATA, Reference, UserPointer
from simsnap.engines.ode.layout.joints import END_SIZE, FEEDBACK_SIZE, FIRST_END, JOINTS, forces_in
from simsnap.engines.ode.layout.objects import CODES, POSE
from simsnap.engines.ode.library import gather
from simsnap.engines.ode.pairing import Live
from simsnap.model.errors import FormatError, MismatchError

import numpy as np


class Rebuild:
    """Pairs the objects when it is made, which may refuse, and changes them on `run`."""

    def __init__(
        self,
        tables: Tables,
        now: Inventory,
        anchors: Mapping[int, int],
        pointers: pairing.Pointers,
        classes: Mapping[int, str] | None = None,
        *,
        adds_worlds: bool = False,
    ) -> None:
        """`anchors` are addresses by number. `classes` is given if PyODE owns the objects."""
        now.state.require_still_scenery()
        self.tables, self.now, self.library = tables, now, tables.library
        self.wrapped = classes is not None
        self.body_of = now.mapping(GEOMS, "body")
        self.space_of = now.mapping(GEOMS, "space")
        self.matches = pairing.match(tables, now, anchors, classes or {})
        self.pointers = pairing.kept_pointers(tables, now, self.matches, pointers)
        new_worlds = set(tables.numbers.get("world", ())).difference(self.matches, tables.roots)
        if new_worlds and not adds_worlds:
            raise MismatchError(
                "the snapshot has two worlds that share a space or a joint group, and the "
                "simulation's do not share one yet"
            )
        for number in tables.numbers.get("heightfield_data", ()):
            by_callback = tables.value(number, "sample_type") == 0
            used = number in tables.columns.get("heightfield", {}).get("data", ())
            if by_callback and used and (number, "height_callback") not in self.pointers:
                raise FormatError("a heightfield has neither heights nor a callback")
        self.addresses = [0] * len(tables.nodes)
        for number, match in self.matches.items():
            self.addresses[number] = match.live.address

    def run(self) -> list[int]:
        """Gives each object's address, by number."""
        self._take_apart()
        self._create()
        # The last place serves for -1.
        places = np.array([*self.addresses, 0], np.uint64)
        self._attach_geoms()
        for kind in self.tables.numbers:
            self._write_fields(kind, places)
        self._write_samples()
        self._write_feedback()
        self._write_poses()
        self._link_worlds()
        self._link_joints()
        for number, parts in self.tables.parts.items():
            kind, address = self.tables.kinds[number], self.addresses[number]
            if kind in meshes.KINDS:
                meshes.deform(self.library, kind, address, parts)
            elif kind == "trimesh":
                coherence.write(self.library, address, parts, places)
            else:
                broadphase.write(self.library, kind, address, parts, places)
        if self.tables.seed is not None:
            self.library.native.restore_seed(self.addresses[0], self.tables.seed)
        return self.addresses

    def _take_apart(self) -> None:
        """Leaves the paired objects unconnected, and retires the others."""
        call, native, kept = self.library.call, self.library.native, set(self.addresses)
        native.dispose()
        for _, _, group in self.now.objects(["group"]):
            call("dJointGroupEmpty", group)
        lives = pairing.lives(self.now)
        for live in lives:
            if live.address in kept and live.kind in JOINTS:
                call("dJointAttach", live.address, 0, 0)
            elif live.address in kept and live.kind in GEOMS:
                if space := self.space_of[live.address]:
                    call("dSpaceRemove", space, live.address)
                call("dGeomSetBody", live.address, 0)
        for live in lives:
            if live.address not in kept and self._goes(live, kept):
                if self.body_of.get(live.address) in kept:
                    call("dGeomSetBody", live.address, 0)
                native.retire(live.address, CODES[live.kind], not self.wrapped)

    def _goes(self, live: Live, kept: set[int]) -> bool:
        """An unpaired object stays as it is if nothing that is restored leads to it."""
        if live.kind in MESH_DATA:
            return _native.has_copies(live.address)
        if live.kind in GEOMS:
            owners = {self.body_of[live.address], self.space_of[live.address]} - {0}
            return not owners.isdisjoint(kept)
        return live.kind not in ("world", "group")

    def _create(self) -> None:
        tables = self.tables
        for number, kind in enumerate(tables.kinds):
            if self.addresses[number]:
                continue
            parts, group = tables.parts.get(number, {}), tables.value(number, "group")
            self.addresses[number] = address = creation.blank(
                self.library,
                kind,
                world=self.addresses[tables.value(number, "world")],
                group=self.addresses[group] if kind in JOINTS and group >= 0 else 0,
                depth=broadphase.depth_of(parts) if kind == "quadtree_space" else 0,
                placeable=bool(tables.value(number, "flags") & objects.GEOM_PLACEABLE),
            )
            if kind in meshes.KINDS:
                names = (*meshes.BORROWED[kind], *meshes.STRIDES.values())
                given = {name: at for name in names if (at := self.pointers.get((number, name)))}
                meshes.build(self.library, kind, address, parts, given)
            elif kind == "group":
                self.library.native.add_group(address)

    def _attach_geoms(self) -> None:
        call, at, tables = self.library.call, self.addresses, self.tables
        # A geom that is dirty already is not moved to the head of its space's list.
        for kind, _ in tables.each(GEOMS):
            flags = self.library.layouts[kind]["flags"]
            rows = self._gather(kind)
            flags.view(rows)[:] |= objects.GEOM_DIRTY | objects.GEOM_BOUNDS_STALE
            self._scatter(kind, rows)
        for body, geoms in tables.lists(GEOMS, "body", "body_rank").items():
            for geom in reversed(geoms):
                call("dGeomSetBody", at[geom], at[body])
                if tables.value(geom, "has_offset"):
                    call("dGeomSetOffsetPosition", at[geom], 0.0, 0.0, 0.0)
        for space, geoms in tables.members.items():
            for geom in reversed(geoms):
                call("dSpaceAdd", at[space], at[geom])

    def _of(self, kind: str) -> list[int]:
        numbers = self.tables.numbers.get(kind, range(0))
        return self.addresses[numbers.start : numbers.stop]

    def _gather(self, kind: str) -> np.ndarray:
        return gather(self._of(kind), self.library.layouts[kind].size)

    def _scatter(self, kind: str, rows: np.ndarray) -> None:
        _native.scatter(np.array(self._of(kind), np.uint64), rows)

    def _write_fields(self, kind: str, places: np.ndarray) -> None:
        table, layout = self.tables.columns[kind], self.library.layouts[kind]
        if kind == "body":
            for body, count in zip(self._of(kind), table["sample_count"].tolist(), strict=True):
                self.library.call("dBodySetAutoDisableAverageSamplesCount", body, count)
        rows = self._gather(kind)
        for name, each in layout.data.items():
            if self.wrapped and name == "feedback":
                continue
            column = each.view(rows)
            column[:] = places[table[name]] if isinstance(each, Reference) else table[name]
            if isinstance(each, UserPointer):
                for row, number in enumerate(self.tables.numbers[kind]):
                    if (number, name) in self.pointers:
                        column[row] = self.pointers[number, name]
                    elif (target := self.tables.nodes[number].get(name)) is not None:
                        column[row] = places[target]
        self._scatter(kind, rows)
        for address, identity in zip(self._of(kind), table["identity"].tolist(), strict=True):
            _native.set_identity(address, identity)

    def _write_samples(self) -> None:
        for kind, table in self.tables.each(["body"]):
            padded = np.zeros((2, len(table["velocity_samples"]), 4))
            padded[:, :, :3] = table["velocity_samples"].transpose(1, 0, 2)
            buffers = self.library.layouts[kind]["samples"].view(self._gather(kind)).tolist()
            start = 0
            for pointers, count in zip(buffers, table["sample_count"].tolist(), strict=True):
                for pointer, samples in zip(pointers, padded, strict=True):
                    own = samples[start : start + count]
                    live_bytes(pointer, own.nbytes).view(np.float64)[:] = own.ravel()
                start += count

    def _write_feedback(self) -> None:
        for number, forces in self.tables.feedback.items():
            if not self.wrapped and (pointer := self.pointers.get((number, "feedback"))):
                forces_in(live_bytes(pointer, FEEDBACK_SIZE))[:] = forces

    def _write_poses(self) -> None:
        for kind, table in self.tables.each(GEOMS):
            layout, geoms = self.library.layouts[kind], self._gather(kind)
            placeable = table["flags"] & objects.GEOM_PLACEABLE != 0
            owns_pose = placeable & ((table["body"] < 0) | table["has_offset"])
            for which, pointer, has in (
                ("own", "pose", owns_pose),
                ("offset", "offset", table["has_offset"]),
            ):
                rows = np.zeros((int(has.sum()), POSE.size), np.uint8)
                for name, each in POSE.data.items():
                    each.view(rows)[:] = table[f"{which}_{name}"][has]
                _native.scatter(layout[pointer].view(geoms)[has], rows)

    def _link_worlds(self) -> None:
        """Rewrites each world's lists, whose order is the order of the solver's rows."""
        tables, layouts = self.tables, self.library.layouts
        bodies = defaultdict(list)
        for number in reversed(tables.numbers.get("body", ())):
            bodies[tables.value(number, "world")].append(number)
        joints = tables.lists(JOINTS, "world", "world_rank")
        worlds = dict.fromkeys(self.now.addresses.get("world", ()), -1)
        worlds |= {self.addresses[number]: number for number in tables.numbers.get("world", ())}
        following, back = (layouts["body"][name].offset for name in ("next", "link_to_me"))
        for world, number in worlds.items():
            for head, count, lists in (
                ("bodies", "body_count", bodies),
                ("joints", "joint_count", joints),
            ):
                members = [self.addresses[each] for each in lists.get(number, ())]
                link = world + layouts["world"][head].offset
                for member in members:
                    write_word(link, member)
                    write_word(member + back, link)
                    link = member + following
                write_word(link, 0)
                self.library.view("world", world, count)[...] = len(members)

    def _link_joints(self) -> None:
        """Rewrites each body's list of joints. A joint's second end is in its first body's."""
        layouts = self.library.layouts
        entries: list[tuple[int, int, int]] = []
        following = layouts["ball"]["ends"].offset - FIRST_END
        for kind, table in self.tables.each(JOINTS):
            for joint, bodies, ranks in zip(
                self._of(kind), table["bodies"].tolist(), table["body_ranks"].tolist(), strict=True
            ):
                ends = (joint + FIRST_END + END_SIZE, joint + FIRST_END)
                entries += zip(ranks, bodies, ends, strict=True)
        for _, body, end in sorted(entries, reverse=True):
            if body >= 0:
                head = self.addresses[body] + layouts["body"]["joints"].offset
                write_word(end + following, read_word(head))
                write_word(head, end)
