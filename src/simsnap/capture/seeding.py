"""Gives each generator in a simulation a fresh stream, for `restore(..., seed=)`."""

from __future__ import annotations

import hashlib
import numbers
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from simsnap.capture._native import Capture
from simsnap.capture.error_paths import located
from simsnap.capture.object_graph import ObjectGraph
from simsnap.model.errors import SnapshotError

import numpy as np


class Generator(NamedTuple):
    """An object whose adapter can seed it."""

    path: str
    #: The path as numbers, which are the same in every process.
    key: tuple[int, ...]
    obj: Any
    reseed: Callable[[Any, np.random.SeedSequence], None]


def check_seed(seed: Any) -> int:
    """The user's seed as a plain integer."""
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral) or seed < 0:
        raise SnapshotError(f"seed must be a whole number of at least 0, not {seed!r}")
    return int(seed)


def generators_in(capture: Capture) -> list[Generator]:
    """In the order of the walk."""
    return [
        Generator(entry.path, _key(entry.path), entry.obj, reseed)
        for entry in ObjectGraph(capture, complete=False).placed()
        if entry.adapted and (reseed := entry.rule.overridden("reseed"))
    ]


def reseed(generators: list[Generator], seed: int) -> None:
    """Each stream depends only on `seed` and on the generator's path."""
    for each in generators:
        try:
            each.reseed(each.obj, np.random.SeedSequence(seed, spawn_key=each.key))
        except Exception as error:
            raise located(error, each.path, "seeding")  # noqa: B904


def _key(path: str) -> tuple[int, ...]:
    return struct.unpack_from("<4I", hashlib.sha256(path.encode(errors="surrogatepass")).digest())
