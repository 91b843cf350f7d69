"""What a tree may bring into a simulation that does not hold it."""

from __future__ import annotations

import _weakref
import builtins
import contextlib
import functools
import importlib
import math
import operator
import sys
from typing import Any

from simsnap.capture.naming import is_library_module, is_standard_module, name_of

import numpy as np

PLAIN_STANDARD_MODULES = {"builtins", "collections", "queue", "weakref", "_weakrefset"}
PLAIN_STANDARD_CLASSES = {"types:SimpleNamespace", "argparse:Namespace"}
HARMLESS_METHODS_OF = {"list", "dict", "set", "collections:deque", "_random:Random"}
_HARMLESS = {
    _weakref: "_remove_dead_weakref",
    builtins: "abs all any bool complex dict float frozenset int len list max min object round "
    "set sorted str sum tuple",
    operator: "add sub mul truediv floordiv mod neg eq ne lt le gt ge",
    np: "array clip dot max mean median min ones std sum zeros",
}


# What a run may come to hold although the build never imports it. A tree only chooses among these.
_IMPORTED_ON_DEMAND = (
    "pygame",
    "xml.etree.ElementTree",
    "lxml.etree",
    "scipy.sparse",
    "scipy.spatial",
    "pandas",
    "PIL.Image",
)
# These libraries can unpickle, compile or start programs, so only their parts that compute count.
_TRUSTED_PARTS = {
    "numpy": (),
    "simsnap": (),
    "pandas": (),
    "torch": ("torch.nn.", "torch.optim.", "torch.distributions."),
    "jax": ("jax.nn.", "jax.numpy.", "jax._src.nn."),
}


def is_trusted(packages: set[str], module: str) -> bool:
    """Whether a tree may name a module's code, in a simulation that is made of `packages`."""
    if is_standard_module(module):
        return module in PLAIN_STANDARD_MODULES - {"builtins"}
    top = module.partition(".")[0]
    is_trusted_part = f"{module}.".startswith(_TRUSTED_PARTS.get(top, ""))
    return not is_library_module(module) or (top in packages and is_trusted_part)


def import_on_demand(module: str) -> bool:
    """Import the library of `module` if it is one of those above."""
    for known in _IMPORTED_ON_DEMAND:
        if module == known or module.startswith(f"{known}."):
            with contextlib.suppress(ImportError):
                return bool(importlib.import_module(known))
    return False


@functools.cache
def harmless() -> dict[str, Any]:
    """Functions and classes that only compute, by name."""
    values = [getattr(home, name) for home, names in _HARMLESS.items() for name in names.split()]
    values += [math, *(each for each in vars(math).values() if isinstance(each, type(abs)))]
    values += [each for each in vars(np).values() if isinstance(each, np.ufunc)]
    values += [np.ndarray, *np.sctypeDict.values(), sys.modules["collections"].deque]
    # NumPy 1 calls these two otherwise.
    renamed = {"numpy:amax": np.max, "numpy:max": np.max, "numpy:amin": np.min, "numpy:min": np.min}
    return (
        renamed
        | {name_of(value): value for value in values}
        | {repr(value): value for value in (..., NotImplemented)}
    )
