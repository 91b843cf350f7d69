"""Reads a tensor's node, which is untrusted."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import require
from simsnap.engines.torch.constants import named
from simsnap.engines.torch.layout import Layout
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

import numpy as np
import torch

_QUANTIZED = ("torch.qint", "torch.quint")


def layout_in(node: Node) -> Layout:
    """A layout that stays inside its storage, on a device that this process has."""
    layout = Layout(
        named(torch.dtype, node.value("dtype", str)),
        device_named(node.value("device", str)),
        node.value("shape", tuple),
        node.value("strides", tuple),
        node.value("offset", int),
        node.value("is conjugate", bool),
        node.value("storage bytes", int),
    )
    numbers = (*layout.shape, *layout.strides, layout.offset, layout.storage_bytes)
    require([type(each) is int and 0 <= each < 1 << 62 for each in numbers], "a size or stride")
    require(len(layout.shape) == len(layout.strides), "strides", "do not fit the shape")
    require(layout.bytes_reached <= layout.storage_bytes, "the tensor", "exceeds its storage")
    require(not str(layout.dtype).startswith(_QUANTIZED), "the tensor", "lacks its quantizer")
    return layout


def check_contents(array: Any, layout: Layout) -> None:
    fits = type(array) is np.ndarray
    fits = fits and (array.dtype, array.shape) == (layout.numpy_dtype, layout.stored_shape)
    require(fits, "the tensor's data", "does not fit its dtype and shape")


def device_named(name: str) -> Any:
    device = torch.device(name)
    if device.type not in ("cpu", "meta"):
        kind = torch.get_device_module(device)
        if not kind.is_available() or (device.index or 0) >= kind.device_count():
            raise MismatchError(
                f"this was on the device {device}, which torch does not have here; "
                "restore on a machine that has it"
            )
    return device
