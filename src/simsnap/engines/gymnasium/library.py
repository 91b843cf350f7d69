"""Gymnasium and gym have the same classes, so these are told by name. Neither is imported here."""

from __future__ import annotations

import importlib

from simsnap.capture.naming import module_of
from simsnap.engines._kit.gate import Gate

#: Each library's module with its gate, the preferred library first.
LIBRARIES = {"gymnasium": "compat", "gym": "gym_compat"}


def class_names(cls: type) -> frozenset[str]:
    """The names of the libraries' own classes among the bases of `cls`."""
    return frozenset(base.__name__ for base in cls.__mro__ if _package(base) in LIBRARIES)


def library_of(cls: type) -> str:
    """The library that a class derives from."""
    packages = set(map(_package, cls.__mro__))
    return next(library for library in LIBRARIES if library in packages)


def gate_of(library: str) -> Gate:
    """The version gate of one library."""
    gate: Gate = importlib.import_module(f"{__package__}.{LIBRARIES[library]}").GATE
    return gate


def _package(cls: type) -> str:
    return module_of(cls).partition(".")[0]
