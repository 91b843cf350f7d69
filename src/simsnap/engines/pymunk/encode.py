"""Saved state as a tree. Each object has its own numbers, and a space the tables that link them."""

from __future__ import annotations

import math
import struct
from typing import Any

from simsnap.capture.adapter import Writer
from simsnap.engines._kit.nodes import data_of
from simsnap.engines._kit.records import Record
from simsnap.engines.pymunk import layout
from simsnap.engines.pymunk.dict_views import encode_views
from simsnap.engines.pymunk.fields import Packed
from simsnap.engines.pymunk.geometry import corners, geometry
from simsnap.engines.pymunk.saved_state import SavedParts, SpaceState, saved_parts
from simsnap.engines.pymunk.solver import contact_solver, mode_name
from simsnap.engines.pymunk.variant import CHIPMUNK
from simsnap.formats import make_component
from simsnap.model.tree import Component, Datum, Link

import numpy as np

_COUNT, _STATE = 2, 5  # Columns of the table of arbiters, after its two shapes.
_FIRST_SEPARATED_STATE = 3
_VERSION = Datum.of("layout", layout.VERSION)


def encode_values(
    fields: Packed,
    packed: bytes,
    data: dict[str, Any],
    internal: dict[str, Any],
    links: tuple[Link, ...] = (),
) -> Component:
    """The node of one object: its packed values, after `data` and before `internal`."""
    readable, hidden = fields.describe(packed)
    return make_component(
        "", "", data_of(data) + readable, links, (), (_VERSION, *hidden, *data_of(internal))
    )


def encode_body(body: Any, writer: Writer) -> Component:
    saved = saved_parts(writer)
    record = saved.body(body)
    body_type = "kinematic" if record["mass"] == math.inf else "dynamic"
    data = {
        "body_type": "static" if record["idle_time"] == math.inf else body_type,
        "is_sleeping": id(body) in saved.sleeping,
    }
    return encode_values(layout.BODY.layout, saved[body][0], data, {}, encode_views(body, writer))


def encode_shape(shape: Any, name: str, writer: Writer) -> Component:
    saved = saved_parts(writer)
    packed, (_, body) = saved[shape]
    fields = layout.SHAPES[name].layout
    record, internal = Record(fields, packed), {}
    if name == "polygon":
        world, local = corners(record)
        internal = {"normals": local[:, 2:].copy(), "world_vertices_and_normals": world}
    pose = None if body is None else saved.body(body)
    return encode_values(fields, packed, geometry(name, record, pose), internal)


def encode_constraint(constraint: Any, kind: layout.Kind, writer: Writer) -> Component:
    saved = saved_parts(writer)
    packed, bodies = saved[constraint]
    ranks = [0 if CHIPMUNK else saved.rank(constraint, body) for body in bodies]
    return encode_values(kind.layout, packed, {}, {"ranks": np.array(ranks, np.int32)})


def encode_space(obj: Any, state: SpaceState, writer: Writer) -> Component:
    tables, members = state.tables(), state.roster.members
    contacts = _contacts(members.shapes, tables, saved_parts(writer))
    data = {"solver_mode": mode_name(state.solver_mode), "threads": state.threads}
    internal = {"layout": layout.VERSION, "contact_solver": contact_solver(state.solver_mode)}
    for record in map(tables.pop, layout.SPACE):
        data |= record.values(record.layout.data)
        internal |= record.values(record.layout.internal)
    unchecked = set(members.unchecked)
    tables["unchecked"] = np.array([each in unchecked for each in members.bodies], bool)
    components = (contacts, *map(_handler, state.structure.handlers()))
    hidden = data_of(internal | state.roster.names | tables)
    return Component("", "", data_of(data), encode_views(obj, writer), components, (), hidden)


def _handler(packed: bytes) -> Component:
    types = struct.unpack_from("2Q", packed)
    return Record(layout.handler_layout(types), packed).describe("collision types")


def _contacts(listed: tuple[Any, ...], tables: dict[str, Any], saved: SavedParts) -> Component:
    """For people to read: one row for each point at which two shapes touch, asleep or not."""
    arbiters = tables["arbiters"]
    arbiter_of = np.repeat(np.arange(len(arbiters)), arbiters[:, _COUNT])
    touching = arbiters[arbiter_of, _STATE] < _FIRST_SEPARATED_STATE
    arbiter_of, contacts = arbiter_of[touching], tables["contact_values"][touching]
    shapes = arbiters[arbiter_of, :2]

    ids, centers = np.zeros(len(listed), np.uint64), np.zeros((len(listed), 2))
    for index in np.unique(shapes):
        packed, (_, body) = saved[listed[index]]
        ids[index] = Record(layout.SHAPE, packed)["_hashid"]
        centers[index] = saved.body(body)["world_center"]

    with np.errstate(all="ignore"):
        points = centers[shapes[:, 0]] + contacts[:, :2]
    data = {
        "shapes": ids[shapes],
        "position": points,
        "normal": tables["surfaces"][arbiter_of, 4:],
        "normal_impulse": contacts[:, 6].copy(),
        "tangent_impulse": contacts[:, 7].copy(),
    }
    return Component("contacts", "Contacts", data_of(data))
