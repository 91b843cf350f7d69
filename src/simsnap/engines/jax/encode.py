"""A saved array as a node."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.jax.saved_array import SavedArray
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Node

import jax


def describe(saved: SavedArray) -> Node:
    """The elements are the datum `data`, an array that is an integer one for bfloat16."""
    if (contents := saved.contents) is None:
        return Node("", "", internal=data_of({"is deleted": True}))
    internal = {
        "dtype": contents.dtype.name,
        "generator": saved.generator,
        "is weak": saved.is_weak,
        "sharding": None if saved.sharding is None else sharding_value(saved.sharding),
    }
    if contents.dtype.type.__module__ != "numpy":
        contents = contents.view(f"u{contents.itemsize}")
    return Node("", "", data_of({"data": contents}), internal=data_of(internal))


def sharding_value(sharding: Any) -> tuple[Any, ...]:
    """The platform, the devices' ids and the kind of memory; then a mesh and a partition."""
    if isinstance(sharding, jax.sharding.SingleDeviceSharding):
        [device] = sharding.device_set
        return device.platform, (device.id,), sharding.memory_kind
    if not isinstance(sharding, jax.sharding.NamedSharding):
        raise UnsupportedError(f"a {type(sharding).__name__} cannot be written; use NamedSharding")
    mesh = sharding.mesh
    devices = list(mesh.devices.flat)
    kinds = tuple(kind.name for kind in mesh.axis_types)
    place = devices[0].platform, tuple(device.id for device in devices), sharding.memory_kind
    return *place, (mesh.devices.shape, tuple(mesh.axis_names), kinds, tuple(sharding.spec))
