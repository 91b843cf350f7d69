"""SciPy's KDTree. It never changes, but its own pickle holds pointers, so a file rebuilds it."""

from __future__ import annotations

import hashlib
import itertools
import sys
from typing import Any

from simsnap.capture import class_layout
from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import Standard
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Node

import numpy as np


class KDTree(Standard):
    # The Python view of its nodes, which it makes again when asked.
    hidden = frozenset({"_tree"})

    def save(self, obj: Any) -> tuple[Any, References]:
        return None, {"data": obj.data}

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        box = None if obj.boxsize is None else tuple(obj.boxsize.tolist())
        return {"leafsize": obj.leafsize, "boxsize": box, "digest": _digest(obj)}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        data, wanted = loader.reference(node, "data"), node.value("digest", str)
        if not isinstance(data, np.ndarray) or data.dtype.hasobject:
            raise FormatError(f"a KDTree's points cannot be a {type(data).__name__}")
        if obj is not None and obj.data is data and _digest(obj) == wanted:
            return obj
        native = sys.modules["scipy.spatial"].cKDTree
        options = {"leafsize": node.value("leafsize", int), "boxsize": node.get("boxsize")}
        # A tree does not say with which of these it was built.
        for balanced, compact in itertools.product((True, False), repeat=2):
            tree = class_layout.allocate(cls)
            native.__init__(tree, data, balanced_tree=balanced, compact_nodes=compact, **options)
            if _digest(tree) == wanted:
                return tree
        raise MismatchError(
            "this KDTree cannot be built again from its points, which must have changed since it "
            "was built; build it with copy_data=True"
        )


def _digest(tree: Any) -> str:
    """Of all that decides a query's result and its order."""
    digest = hashlib.sha256(repr((tree.leafsize, tree.size)).encode())
    for part in (tree.indices, tree.mins, tree.maxes, () if tree.boxsize is None else tree.boxsize):
        digest.update(np.asarray(part).tobytes())
    # Each node begins with its axis, its number of points and the place of its split.
    nodes = np.frombuffer(tree.__getstate__()[0], np.int64).reshape(tree.size, -1)
    digest.update(nodes[nodes[:, 0] >= 0, :3].tobytes())
    return digest.hexdigest()[:16]


ADAPTERS: dict[str, Adapter] = {"scipy.spatial._ckdtree:cKDTree": KDTree()}
