"""MuJoCo's C library and headers, on any platform and however they were installed."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

#: The dtype of `mjtNum`.
NUMBER: np.dtype[Any] = mujoco.MjOption().gravity.dtype


def bindings_file() -> str:
    """The compiled module that calls the library."""
    return str(sys.modules[mujoco.mj_step.__module__].__file__)


@functools.cache
def library() -> ctypes.CDLL:
    """The library that the bindings have loaded."""
    # Windows finds a loaded library by its name. Elsewhere a module answers for what it links to.
    return ctypes.CDLL("mujoco.dll" if sys.platform == "win32" else bindings_file())


@functools.cache
def function(name: str, result: Any, *arguments: Any) -> Any:
    """A C function that the bindings lack. An error inside it would end the process."""
    return ctypes.CFUNCTYPE(result, *arguments)((name, library()))


def headers_folder() -> Path | None:
    """A wheel has the headers beside the bindings; conda and others have them in the prefix."""
    prefix = Path(sys.prefix)
    roots = (Path(bindings_file()).parent, prefix, prefix / "Library")
    folders = (root / "include" / "mujoco" for root in roots)
    return next((folder for folder in folders if (folder / "mjxmacro.h").is_file()), None)


@contextlib.contextmanager
def callbacks_paused() -> Iterator[None]:
    """Compiling takes a step, which the user's callbacks must not see."""
    names = [name.removeprefix("get_") for name in dir(mujoco) if name.startswith("get_mjcb_")]
    active = {name: each for name in names if (each := getattr(mujoco, f"get_{name}")())}
    for name in active:
        getattr(mujoco, f"set_{name}")(None)
    try:
        yield
    finally:
        for name, callback in active.items():
            getattr(mujoco, f"set_{name}")(callback)
