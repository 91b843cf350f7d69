"""A saved tensor as a node."""

from __future__ import annotations

import weakref
from typing import Any

from simsnap.capture.adapter import Writer
from simsnap.engines._kit.nodes import data_of
from simsnap.engines.torch.saved_tensor import DATA, VIEW_OF, SavedTensor
from simsnap.engines.torch.sharing import Sharing
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Node

STORAGE = "storage"
# How the elements are given.
OWN, PARTS = "own", "parts"

_sharing: weakref.WeakKeyDictionary[Writer, Sharing] = weakref.WeakKeyDictionary()


def describe(tensor: Any, saved: SavedTensor, writer: Writer) -> Node:
    """The elements are the datum `data`, an array that is an integer one for bfloat16."""
    is_view = VIEW_OF in saved.references
    internal: dict[str, Any] = {
        "requires grad": saved.requires_grad and (is_view or not saved.had_graph)
    }
    if (layout := saved.layout) is None:
        return Node("", "", internal=data_of(internal | {"form": PARTS}))
    if layout.bytes_reached > layout.storage_bytes:
        raise UnsupportedError("this tensor's storage had been freed at the save; exclude it")
    if writer not in _sharing:
        _sharing[writer] = Sharing(writer.objects(), writer.state_of)
    sharing = _sharing[writer]
    internal |= {
        "form": VIEW_OF if is_view else DATA if DATA in saved.references else OWN,
        "dtype": str(layout.dtype),
        "device": str(layout.device),
        "shape": layout.shape,
        "strides": layout.strides,
        "offset": layout.offset,
        "is conjugate": layout.is_conjugate,
        "storage bytes": layout.storage_bytes,
        "shares with NumPy": sharing.shares_with_numpy(saved),
    }
    first = sharing.first_on_storage(saved)
    link = None if is_view or first is tensor else writer.link_to(STORAGE, first)
    data = {} if saved.contents is None else {DATA: saved.contents.cpu().numpy()}
    return Node("", "", data_of(data), (link,) if link else (), internal=data_of(internal))
