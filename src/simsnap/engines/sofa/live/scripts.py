"""The components written in Python, during a restore: they are kept quiet, and made if need be."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from simsnap.engines.sofa.live import wrappers
from simsnap.engines.sofa.live.library import Top
from simsnap.engines.sofa.records import Field
from simsnap.model.errors import MismatchError

import numpy as np

# SOFA's names of types, in the words of `addData`.
_TYPE_NAMES = {"d": "double", "f": "float", "i": "int", "RigidCoord3d": "Rigid3d::Coord"}


# What SOFA calls, besides the handlers of events.
_CALLBACKS = ("update", "addForce", "addDForce", "apply", "applyJ", "applyJT", "applyConstrainsJT")


@contextlib.contextmanager
def muted(scripts: Iterable[Any]) -> Iterator[None]:
    """Writing a scene applies its mappings and may step it, which is not to run the user's code."""
    kept = [(each, dict(vars(each))) for each in scripts]
    for each, _ in kept:
        events = (name for name in dir(type(each)) if re.fullmatch(r"on\w*Event", name))
        silence = dict.fromkeys((*_CALLBACKS, *events), lambda *_: None)
        vars(each).update(silence, addKToMatrix=lambda *_: np.zeros((0, 3)))
    try:
        yield
    finally:
        for each, attributes in kept:
            vars(each).clear()
            vars(each).update(attributes)


class Scripts(contextlib.ExitStack):
    """For one restore. `find_class` gives the class that a snapshot names."""

    def __init__(self, root: Any, top: Top, find_class: Callable[[str], type]) -> None:
        super().__init__()
        self._root, self._top, self._find_class = root, top, find_class

    def make(self, class_name: str) -> int | None:
        """Without its own `__init__`: the restore gives it its attributes."""
        cls: Any = self._find_class(class_name)
        base = next((c for c in cls.__mro__ if c.__module__ == "Sofa.Core"), object)
        # Engines and mappings are wired up by their `__init__`.
        if not base.__name__.startswith(("Controller", "ForceField")):
            return None
        made = base.__new__(cls)
        base.__init__(made)
        self.enter_context(muted([made]))
        # This is what keeps the Python half alive for as long as the C++ half.
        self._root.addObject(made)
        return wrappers.top_of(made, self._top.library).address

    def add_data(self, address: int, field: Field) -> None:
        """With no value yet."""
        objects = (obj for _, obj in wrappers.below(self._root))
        owner = next(o for o in objects if wrappers.top_of(o, self._top.library).address == address)
        kind = re.sub(r"\w+", lambda word: _TYPE_NAMES.get(word[0], word[0]), field.type)
        try:
            owner.addData(
                field.name, type=kind.replace("vector<Rigid3d::Coord>", "Rigid3d::VecCoord")
            )
        except TypeError:
            raise MismatchError(
                f"'{owner.getName()}' lacks the Data '{field.name}', and `addData` does not know "
                f"its type {field.type}; add it before restoring"
            ) from None
