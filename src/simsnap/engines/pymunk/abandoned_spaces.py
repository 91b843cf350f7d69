"""Keeps the spaces of an abandoned future from calling back into a restored run.

When the collector frees a space, Pymunk calls `separate` for all shapes that touch in it. A reset
that a restore undid leaves such a space behind, and its callbacks are those of the restored run.
Nothing leads from a snapshot to that space, so all spaces that exist at the restore are made to go
without callbacks. The user sees the same as if the collector had never got to them.
"""

from __future__ import annotations

import functools
import gc
import sys
import weakref
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

from simsnap.engines.pymunk import _native
from simsnap.engines.pymunk.layout import address_of

import pymunk
from pymunk._chipmunk_cffi import ffi

# Pymunk keeps no list of spaces. Each makes a function of this code to free it, so the code's
# references count the spaces. A build that frees them in another way fails here, in its self-check.
(_FREEING_CODE,) = (
    each.__code__ for each in gc.get_referents(pymunk.Space()._space) if type(each) is FunctionType
)
_silenced: dict[int, weakref.ref[Any]] = {}
_other_references: int | None = None


def silence_abandoned(handlers: Iterable[tuple[Any, Any]]) -> None:
    """Call this in a restore of a space with these handlers, before the collector can run."""
    global _other_references
    if all(handler.separate is None for _, handler in handlers):
        return
    references = sys.getrefcount(_FREEING_CODE)
    if references - len(_silenced) == _other_references:
        return  # No space is new, which spares a search of all objects.
    classes = tuple(_subclasses(pymunk.Space))
    spaces = [each for each in gc.get_referrers(*classes) if type(each) in classes]
    pointers = [vars(space).get("_space") for space in spaces]
    for pointer in pointers:
        if isinstance(pointer, ffi.CData) and (address := address_of(pointer)) not in _silenced:
            # The collector calls this before it runs any finalizer.
            _silenced[address] = weakref.ref(pointer, functools.partial(_silence, address))
    # Another thread may be making or freeing a space.
    is_settled = None not in pointers and references == sys.getrefcount(_FREEING_CODE)
    _other_references = references - len(_silenced) if is_settled else None


def _silence(address: int, reference: object) -> None:
    _silenced.pop(address, None)
    _native.mute_separations(address)


def _subclasses(cls: Any) -> Iterator[type]:
    yield cls
    for each in cls.__subclasses__():
        yield from _subclasses(each)
