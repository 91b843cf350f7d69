"""One emulator's fields from an untrusted tree."""

from __future__ import annotations

from collections.abc import Iterable

from simsnap.engines._kit.nodes import require_within
from simsnap.engines.ale._native import Emulator, State
from simsnap.engines.ale.encode import NUMBERS, SCREEN_WIDTH, arrays_of
from simsnap.engines.ale.scene_match import require_method, require_same_game
from simsnap.engines.ale.validate import validate
from simsnap.model.tree import Node

import numpy as np

#: A field, the name of its datum, its dtype and its shape.
_Form = tuple[str, str, np.dtype, tuple[int | None, ...]]
_forms: dict[str, list[_Form]] = {}


def check(emulator: Emulator, node: Node, modes: Iterable[int] = ()) -> None:
    """Raise unless the emulator can run from `node`, in its present mode or one of `modes`."""
    require_method(node, is_journal=False)
    require_same_game(emulator.identity(), node.value("game", (str, type(None))))
    if live := emulator.save():
        validate(_read(node, live), live, modes)


def load(emulator: Emulator, node: Node) -> None:
    """Write a node that passed `check`."""
    if live := emulator.save():
        emulator.write(live.identity, b"".join(a.tobytes() for a in _read(node, live).values()))


def _read(node: Node, live: State) -> dict[str, np.ndarray]:
    if live.identity not in _forms:
        _forms[live.identity] = [_form(*each) for each in arrays_of(live).items()]
    # As `node.get` finds them.
    values = {datum.name: datum.value for datum in (*node.data, *node.internal)[::-1]}
    fields = {}
    for field, name, dtype, shape in _forms[live.identity]:
        value = values.get(name)
        if name in NUMBERS:
            limits = np.iinfo(dtype)
            require_within(name, node.value(name, int), limits.min, limits.max + 1)
            value = np.array([value], dtype)
        elif type(value) is not np.ndarray or value.dtype != dtype or value.shape != shape:
            value = node.array(name, dtype, shape)
        fields[field] = value
    return fields


def _form(field: str, like: np.ndarray) -> _Form:
    name = field.removeprefix("env.")
    if name == "screen":
        return field, name, like.dtype, (like.size // SCREEN_WIDTH, SCREEN_WIDTH)
    if name not in ("ram", *NUMBERS):
        name = field.replace(".", "_")
    return field, name, like.dtype, (None if field == "sound.writes" else like.size,)
