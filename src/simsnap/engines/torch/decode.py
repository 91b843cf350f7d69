"""A tensor from its node."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Loader
from simsnap.capture.buffers import address_of
from simsnap.engines._kit.memory import live_bytes
from simsnap.engines._kit.nodes import find_link, require
from simsnap.engines.torch import rebuild, validate
from simsnap.engines.torch.encode import OWN, PARTS, STORAGE
from simsnap.engines.torch.saved_tensor import DATA, VIEW_OF, is_dense, plain
from simsnap.model.tree import Node

import numpy as np
import torch


def check(node: Node) -> None:
    node.value("requires grad", bool)
    form = node.value("form", str)
    require(form in (OWN, PARTS, DATA, VIEW_OF), "form", "is not one of a tensor")
    if form != PARTS:
        layout = validate.layout_in(node)
        if form == OWN and layout.device.type != "meta":
            validate.check_contents(node.get(DATA), layout)


def load(live: Any, cls: type, node: Node, loader: Loader) -> Any:
    form = node.get("form")
    if form == PARTS:
        return rebuild.from_parts(live, cls, loader.references(node))
    layout = validate.layout_in(node)
    if form == VIEW_OF:
        return rebuild.view(live, _dense(loader.reference(node, VIEW_OF)), layout)
    array = node.get(DATA)
    if form == DATA:
        validate.check_contents(array := loader.reference(node, DATA), layout)
        is_shared = node.value("shares with NumPy", bool) or rebuild.is_an_engine_s(array)
        if is_shared or rebuild.is_over(live, layout, array):
            return rebuild.over_array(live, cls, layout, array)
    if link := find_link(node, STORAGE):
        storage = plain(_dense(loader.linked(link))).untyped_storage()
    else:
        storage = rebuild.storage_for(live, layout, loader)
    contents = None if layout.device.type == "meta" else _as_tensor(array)
    return rebuild.dense(live, cls, layout, storage, contents)


def _dense(linked: Any) -> Any:
    is_tensor = isinstance(linked, torch.Tensor) and is_dense(plain(linked))
    require(is_tensor, "what the tensor is a view of", "is no dense tensor")
    return linked


def _as_tensor(array: np.ndarray) -> Any:
    """Only to be read. torch has no read-only tensors, and warns of a read-only array."""
    array = np.require(array, requirements=["C", "A"])
    memory = live_bytes(address_of(array), array.nbytes, array)
    return torch.from_numpy(memory.view(array.dtype).reshape(array.shape))
