"""The walk captures a sparse matrix. Its adapter checks what a file has put into it."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Loader
from simsnap.capture.builtin.base import Standard, restoring
from simsnap.capture.class_layout import allocate
from simsnap.capture.protocols import Twins
from simsnap.engines.scipy.validate import CHECKS
from simsnap.model.tree import Node


class SparseAdapter(Standard):
    is_data = yields_to_hooks = True

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        matrix = allocate(cls) if obj is None else obj
        restoring(loader).after(node, lambda: CHECKS[matrix.format](matrix))
        return matrix

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        return allocate(type(obj)) if twin is None else twin
