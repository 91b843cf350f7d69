"""A saved array from its node, which is untrusted."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import require
from simsnap.engines.jax.saved_array import SavedArray
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

import jax
import numpy as np


def parse(node: Node) -> SavedArray:
    if node.get("is deleted"):
        return SavedArray(None)
    contents, dtype = node.value("data", np.ndarray), np.dtype(node.value("dtype", str))
    require(not dtype.hasobject and dtype.itemsize == contents.itemsize, "dtype", "does not fit")
    place = node.value("sharding", (tuple, type(None)))
    return SavedArray(
        contents.view(dtype),
        node.value("generator", str),
        node.value("is weak", bool),
        None if place is None else _sharding(*place),
    )


def _sharding(platform: str, ids: Any, memory_kind: str, partition: Any = None) -> Any:
    devices = _devices(platform, ids)
    if partition is None:
        return jax.sharding.SingleDeviceSharding(*devices, memory_kind=memory_kind)
    shape, names, kinds, spec = partition
    axis_types = tuple(jax.sharding.AxisType[kind] for kind in kinds)
    mesh = jax.sharding.Mesh(np.array(devices).reshape(shape), names, axis_types=axis_types)
    spec = jax.sharding.PartitionSpec(*spec)
    return jax.sharding.NamedSharding(mesh, spec, memory_kind=memory_kind)


def _devices(platform: str, ids: Any) -> list[Any]:
    try:
        by_id = {device.id: device for device in jax.devices(platform)}
        return [by_id[each] for each in ids]
    except (RuntimeError, KeyError):
        raise MismatchError(
            f"this was on the {platform} devices {ids}, which JAX does not have here; "
            "restore on a machine that has them"
        ) from None
