"""The names of the rows of an engine's arrays, such as the joint that `qpos[7]` belongs to.

They are read from the model in the snapshot itself, so every file has them and no engine is needed.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from simsnap.model import paths
from simsnap.model.errors import SnapshotError
from simsnap.model.tree import Node

import numpy as np

#: For each named thing: its name, its first row, and its number of rows.
Names = tuple[tuple[str, int, int], ...]

# MuJoCo's arrays: the kind of object that they describe, and the model's array of each object's
# first row. Without one, each object has one row.
_MUJOCO_ROWS = [
    (re.compile(pattern), kind, starts)
    for pattern, kind, starts in (
        ("qpos.*", "jnt", "jnt_qposadr"),
        ("qvel|qacc.*|qfrc_.*|dof_(?!.*_ind$).*", "jnt", "jnt_dofadr"),
        ("xanchor|xaxis|jnt_.*", "jnt", ""),
        ("ctrl|actuator_ctrl(range|limited)", "actuator", "actuator_ctrladr"),
        ("act|act_dot", "actuator", "actuator_actadr"),
        ("actuator_(length|velocity|force)", "actuator", "actuator_outadr"),
        ("actuator_(?!moment).*", "actuator", ""),
        ("xi?(pos|quat|mat)|xfrc_applied|subtree_.*|cvel|cacc|cfrc_.*", "body", ""),
        ("body_(?!.*_ind$).*", "body", ""),
        ("mocap_.*", "body", "body_mocapid"),
        ("sensordata", "sensor", "sensor_adr"),
        ("ten_(length|velocity)|tendon_.*", "tendon", ""),
        *((f"{kind}_.*", kind, "") for kind in ("geom", "site", "cam", "eq")),
    )
]
_JOINT_TRANSMISSIONS, _TENDON_TRANSMISSION = (0, 1), 3


def namer(root: Node, node: Node) -> Callable[[str, Any], Names] | None:
    """What gives the names for each datum of `node`, from its name and value; None if nothing."""
    if node.classname not in ("MjData", "MjModel"):
        return None
    model = node if node.classname == "MjModel" else _model_of(root, node)
    return None if model is None else _MujocoNames(model).of


def _model_of(root: Node, data: Node) -> Node | None:
    link = next((each for each in data.links if each.name == "model"), None)
    try:
        found = paths.find(root, link.value) if link else paths.branches(data).get("model")
    except SnapshotError:
        return None
    return found if isinstance(found, Node) else None


class _MujocoNames:
    def __init__(self, model: Node) -> None:
        self._arrays = {datum.name: datum.value for datum in (*model.data, *model.internal)}
        self._tables: dict[tuple[str, str, int], Names] = {}

    def of(self, name: str, value: Any) -> Names:
        rows = _mujoco_rows(name)
        if rows is None or not _is_numbers(value):
            return ()
        key = (*rows, len(value))
        if key not in self._tables:
            try:
                self._tables[key] = self._table(*key)
            except (AttributeError, LookupError, TypeError, ValueError):
                self._tables[key] = ()  # A file may hold anything.
        return self._tables[key]

    def _table(self, kind: str, starts: str, length: int) -> Names:
        names = self._names(kind)
        if starts not in self._arrays and length != len(names):
            return ()
        firsts = self._arrays[starts].tolist() if starts in self._arrays else range(length)
        owners = sorted(
            (int(first), index) for index, first in enumerate(firsts) if 0 <= first < length
        )
        ends = [*(first for first, _ in owners[1:]), length]
        return tuple(
            (names[index], first, end - first)
            for (first, index), end in zip(owners, ends, strict=True)
            if names[index] and end > first
        )

    def _names(self, kind: str) -> list[str]:
        text = self._arrays["names"].tobytes()
        starts = self._arrays[f"name_{kind}adr"].tolist()
        names = [text[at : text.index(b"\0", at)].decode(errors="replace") for at in starts]
        if kind == "actuator":
            return [name or driven for name, driven in zip(names, self._driven(), strict=True)]
        return names

    def _driven(self) -> list[str]:
        """An actuator without a name goes by that of its joint or tendon."""
        kinds = dict.fromkeys(_JOINT_TRANSMISSIONS, "jnt") | {_TENDON_TRANSMISSION: "tendon"}
        types, ids = self._arrays["actuator_trntype"].tolist(), self._arrays["actuator_trnid"][:, 0]
        names = {each: self._names(kinds[each]) for each in kinds.keys() & types}
        return [
            names[each][at] if each in names else "" for each, at in zip(types, ids, strict=True)
        ]


def _is_numbers(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) and value.ndim > 0 and value.size > 0
    return is_array and value.dtype.kind in "biuf" and value.itemsize <= 8


@functools.lru_cache(maxsize=4096)
def _mujoco_rows(name: str) -> tuple[str, str] | None:
    return next(((kind, at) for pattern, kind, at in _MUJOCO_ROWS if pattern.fullmatch(name)), None)
