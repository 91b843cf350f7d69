"""`pymunk.batch.Buffer`, whose numbers can be written to a space in a later step."""

from __future__ import annotations

import functools
import gc
from typing import Any, NamedTuple

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import damaged, data_of
from simsnap.engines.pymunk.decode import own_data
from simsnap.engines.pymunk.layout import VERSION
from simsnap.model.tree import Component, Node

import numpy as np
import pymunk.batch
from pymunk._chipmunk_cffi import ffi, lib

_DTYPES = {"float": np.float64, "int": np.uint64}
_ID = "body id "


class _Numbers(NamedTuple):
    """One of a buffer's two arrays: its own numbers, or the object that lends it their memory."""

    length: int
    own: bytes = b""
    lender: Any = None


class BufferAdapter(Adapter):
    hidden = frozenset({"_float_arr", "_int_arr", "_float_buf", "_int_buf"})
    fixed = False

    def save(self, obj: Any) -> tuple[dict[str, _Numbers], References]:
        state = {kind: _read(obj, kind) for kind in _DTYPES}
        return state, {f"{kind}_buf": numbers.lender for kind, numbers in state.items()}

    def restore(self, obj: Any, state: dict[str, _Numbers]) -> None:
        for kind, numbers in state.items():
            _write(obj, kind, numbers)

    def describe(self, obj: Any, state: dict[str, _Numbers], writer: Writer) -> Node:
        own = {kind: np.frombuffer(state[kind].own, _DTYPES[kind]).copy() for kind in state}
        # A body's id is an address, so it goes into the tree as a link.
        links = []
        for at, value in enumerate(own["int"].tolist()):
            if link := writer.link(f"{_ID}{at}", value):
                links.append(link)
                own["int"][at] = 0
        data = data_of({f"{kind}s": values for kind, values in own.items()})
        internal = {"layout": VERSION} | {f"{kind}_count": state[kind].length for kind in state}
        return Component("", "", data, tuple(links), internal=data_of(internal))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = obj if type(obj) is cls else _new_buffer(cls)
        data = own_data(node)
        own = {kind: data.array(f"{kind}s", _DTYPES[kind], (None,)).copy() for kind in _DTYPES}
        links = {link.name: link for link in node.links}
        for at in range(len(own["int"])):
            if link := links.get(f"{_ID}{at}"):
                own["int"][at] = loader.follow(link)[1]
        self.restore(obj, {kind: _Numbers(len(each), each.tobytes()) for kind, each in own.items()})
        return obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        for kind in _DTYPES:
            if (lender := references.get(f"{kind}_buf")) is not None:
                length = own_data(node).value(f"{kind}_count", int)
                if not 0 <= 8 * length <= memoryview(lender).nbytes:
                    raise damaged("a buffer has more numbers than its memory holds")
                _write(obj, kind, _Numbers(length, lender=lender))

    def transfer(self, twin: Any, obj: Any, state: dict[str, _Numbers], twins: Twins) -> Any:
        if state["int"].own:  # Only the tree can tell which of them are the ids of bodies.
            return NotImplemented
        twin = _new_buffer(type(obj)) if twin is None else twin
        lent = {kind: each._replace(lender=twins[each.lender]) for kind, each in state.items()}
        twins.after(functools.partial(self.restore, twin, lent))
        return twin


def _new_buffer(cls: type) -> Any:
    buffer: Any = object.__new__(cls)
    pymunk.batch.Buffer.__init__(buffer)
    return buffer


def _read(buffer: Any, kind: str) -> _Numbers:
    array, lender = getattr(buffer, f"_{kind}_arr"), getattr(buffer, f"_{kind}_buf", None)
    if lender is None:
        return _Numbers(array.num, ffi.buffer(array.arr, 8 * array.num)[:])
    if isinstance(lender, ffi.CData):  # From Pymunk 7.4 on, a view of the user's object.
        (lender,) = gc.get_referents(lender)
    return _Numbers(array.num, lender=lender)


def _write(buffer: Any, kind: str, numbers: _Numbers) -> None:
    array = getattr(buffer, f"_{kind}_arr")
    if numbers.lender is not None:
        getattr(pymunk.batch.Buffer, f"set_{kind}_buf")(buffer, numbers.lender)
    else:
        if getattr(buffer, f"_{kind}_buf", None) is not None or array.max < numbers.length:
            array = getattr(lib, f"pm{kind.title()}ArrayNew")(numbers.length)
            vars(buffer).update({f"_{kind}_arr": array, f"_{kind}_buf": None})
        ffi.memmove(array.arr, numbers.own, len(numbers.own))
    array.num = numbers.length
