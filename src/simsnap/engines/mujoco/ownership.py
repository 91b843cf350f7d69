"""Which MjModel an MjData belongs to, and which of the two a smaller object lies in.

Before MuJoCo 3.0.1 an MjData does not say which model it has.
"""

from __future__ import annotations

import copy
import weakref
from collections.abc import Sequence
from typing import Any

from simsnap.capture.adapter import Loader, Writer
from simsnap.capture.error_paths import warn_inexact
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import require
from simsnap.engines.mujoco.per_object_cache import keep
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

import mujoco

KNOWS_ITS_MODEL = hasattr(mujoco.MjData, "model")
HOLD_THE_MODEL = (
    f"an MjData of MuJoCo {mujoco.mj_versionString()} does not lead to its MjModel, so save both: "
    "simsnap.save({'model': model, 'data': data})"
)
# Each count of a model that is also the length of an array in its data.
_LENGTHS = {
    "nq": "qpos",
    "nv": "qvel",
    "nu": "ctrl",
    "na": "act",
    "nbody": "xpos",
    "njnt": "xanchor",
    "ngeom": "geom_xpos",
    "nsite": "site_xpos",
    "ncam": "cam_xpos",
    "nlight": "light_xpos",
    "nmocap": "mocap_pos",
    "ntendon": "ten_length",
    "nsensordata": "sensordata",
    "nM": "qM",
    "nuserdata": "userdata",
    "nplugin": "plugin",
    "nwrap": "wrap_obj",
}
#: The models that a restore made. An MjData cannot change its model, so it is made anew too.
remade: weakref.WeakSet[Any] = weakref.WeakSet()
_found: dict[int, list[Any]] = {}
#: Each MjModel and MjData that was saved, by the address of its struct.
owners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def note_owner(obj: Any) -> None:
    """Enter an MjModel or MjData in `owners`."""
    owners[obj._address] = obj


def known_models() -> list[Any]:
    return [each for each in list(owners.values()) if isinstance(each, mujoco.MjModel)]


def copy_model(model: Any) -> Any:
    """A new MjModel, for a copy of the simulation."""
    made = copy.copy(model)
    remade.add(made)
    return made


def model_of(data: Any) -> Any:
    """The model, or the one that `find_model` last gave; None if there was none."""
    return data.model if KNOWS_ITS_MODEL else _found.get(id(data), [None])[0]


def saved_model(data: Any, writer: Writer) -> Any:
    """The model, if the snapshot holds it; else None."""
    model = model_of(data)
    try:
        writer.state_of(model)
    except KeyError:
        return None
    return model


def find_model(data: Any, objects: Sequence[Any]) -> Any:
    """Among a simulation's objects, the nearest model of the right sizes; else None."""
    known = _found.get(id(data))
    if known is not None and known[0] in objects:
        return known[0]
    place = objects.index(data)
    objects = [*objects[:place], getattr(data, "model", None), *objects[place:]]
    fitting = [index for index, each in enumerate(objects) if _fits(data, each)]
    model = objects[min(fitting, key=lambda index: abs(index - place))] if fitting else None
    if model is None and known is None:
        warn_inexact(f"edits to the model will not be undone: {HOLD_THE_MODEL}")
    keep(_found, data, [None])[0] = model
    return model


def _fits(data: Any, model: Any) -> bool:
    return isinstance(model, mujoco.MjModel) and all(
        getattr(model, count) == len(getattr(data, array)) for count, array in _LENGTHS.items()
    )


def destination(data: Any, cls: type, node: Node, loader: Loader) -> tuple[Any, Any]:
    """The restored model, and the data to load into: made anew if the simulation lacks it."""
    model = loader.reference(node, "model")
    if model is None and not KNOWS_ITS_MODEL:
        if data is None:
            raise MismatchError(f"the simulation lacks this MjData, and {HOLD_THE_MODEL}")
        return None, data
    require(isinstance(model, mujoco.MjModel), "model", "is not an MjModel")
    fitting = data_for(model, data, cls)
    if fitting is None:
        raise MismatchError("in the snapshot this MjData belongs to another of the models")
    return model, fitting


def data_for(model: Any, data: Any, cls: Any) -> Any:
    """`data`, or a new `cls` if it is None or `model` is new. None if it is another model's."""
    if data is None or (model in remade and model_of(data) is not model):
        data = cls.__new__(cls)
        mujoco.MjData.__init__(data, model)
    if KNOWS_ITS_MODEL:
        return data if data.model is model else None
    if model_of(data) is not model:
        if not _fits(data, model):
            return None
        keep(_found, data, [None])[0] = model
    return data


def twin_data(twin: Any, data: Any, twins: Twins) -> tuple[Any, Any]:
    """As `destination`, without the tree. The data is None where that takes the tree."""
    model = twin_of(model_of(data), twins)
    return model, None if model is None else data_for(model, twin, type(data))


def twin_of(owner: Any, twins: Twins) -> Any:
    """The counterpart of an MjModel or MjData, or None if the snapshot does not hold it."""
    try:
        twins.state_of(owner)
    except KeyError:
        return None
    return twins[owner]
