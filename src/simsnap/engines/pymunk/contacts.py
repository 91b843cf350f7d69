"""The contacts of a saved space, for people to read. A restore uses the tables instead."""

from __future__ import annotations

from simsnap.engines.pymunk import fields
from simsnap.engines.pymunk.saved import Saved, SpaceState
from simsnap.model.tree import Component, Datum

import numpy as np

_COUNT, _STATE = 2, 5  # Columns of the table of arbiters, after its two shapes.
_FIRST_SEPARATED_STATE = 3


def describe_contacts(state: SpaceState, tables: dict[str, np.ndarray], saved: Saved) -> Component:
    """One row for each point at which two shapes touch, asleep or not."""
    arbiters = tables["arbiters"]
    arbiter_of = np.repeat(np.arange(len(arbiters)), arbiters[:, _COUNT])
    touching = arbiters[arbiter_of, _STATE] < _FIRST_SEPARATED_STATE
    arbiter_of, contacts = arbiter_of[touching], tables["contact_values"][touching]
    shapes = arbiters[arbiter_of, :2]

    ids = np.zeros(len(state.listing.shapes), np.uint64)
    centers = np.zeros((len(ids), 2))
    for index in np.unique(shapes):
        packed, (_, body) = saved.part(state.listing.shapes[index])
        ids[index] = fields.SHAPE.decode(packed)["_hashid"]
        centers[index] = fields.BODY.decode(saved.part(body).packed)["world_center"]

    with np.errstate(all="ignore"):
        points = centers[shapes[:, 0]] + contacts[:, :2]
    data = {
        "shapes": ids[shapes],
        "position": points,
        "normal": tables["surfaces"][arbiter_of, 4:],
        "normal_impulse": contacts[:, 6].copy(),
        "tangent_impulse": contacts[:, 7].copy(),
    }
    return Component("contacts", "Contacts", tuple(map(Datum.of, data, data.values())))
