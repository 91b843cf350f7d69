"""Which arrays share memory, and how, so that views stay views in another process."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from simsnap.capture._native import Kind
from simsnap.capture.buffers import address_of
from simsnap.capture.object_graph import Entry, ObjectGraph
from simsnap.capture.tree.module_constants import ModuleConstants
from simsnap.model.unread import UnreadArray

import numpy as np

# Whose memory an array is in: an engine's, a module's, another array's, or a buffer of its own
# (which it may share with arrays that overlap it).
ENGINE, HOME, VIEW, OWN = "engine", "home", "view", "own"
_PRIORITY = {ENGINE: 0, HOME: 1, VIEW: 2}


class Placement(NamedTuple):
    """Where an array's elements are. Absent for a plain, writeable array in C order."""

    path: str
    within: str
    #: The path of the engine or array, the home, or the path of the first array in the buffer.
    owner: str
    #: The name of the engine's array.
    name: str
    offset: int
    strides: tuple[int, ...]
    #: The size of a buffer of its own.
    span: int
    writeable: bool


class _Extent(NamedTuple):
    low: int
    high: int
    contiguous: bool
    within: str
    owner: str
    name: str = ""
    entry: Entry | None = None


def placements(graph: ObjectGraph, module_constants: ModuleConstants) -> dict[str, Placement]:
    """The placement of each array that needs one, by path."""
    arrays = [
        entry for entry in graph.placed() if entry.is_array and all(entry.state.contents.shape)
    ]
    has_views = any(entry.obj.base is not None for entry in arrays)
    # Without views, no two overlap, and only an array of an unusual layout needs a placement.
    extents = [_extent_of(entry) for entry in arrays if has_views or not _is_usual(entry)]
    if has_views:
        extents += _outside(
            graph, module_constants, any(_is_foreign(entry.obj) for entry in arrays)
        )
    found = {p.path: p for cluster in _clusters(extents) for p in _place(cluster)}
    return {entry.path: found[entry.path] for entry in arrays if entry.path in found}


def _is_usual(entry: Entry) -> bool:
    contents, _, strides, writeable = entry.state
    return bool(writeable and strides == _c_strides(contents.shape, contents.dtype.itemsize))


def _extent_of(entry: Entry) -> _Extent:
    contents, address, strides, _ = entry.state
    return _extent(contents, address, strides, VIEW, entry.path)._replace(entry=entry)


def _is_foreign(array: object) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return array is not None


def _outside(
    graph: ObjectGraph, module_constants: ModuleConstants, ask_engines: bool
) -> Iterator[_Extent]:
    for entry in graph.placed() if ask_engines else ():
        has_state = entry.adapted or entry.rule.kind == Kind.BUFFER
        if has_state and entry.rule.adapter and entry.rule.overridden("arrays"):
            for name, array in entry.rule.adapter.saved_arrays(entry.obj, entry.state).items():
                yield _extent(array, address_of(array), array.strides, ENGINE, entry.path, name)
    for home, array in module_constants.objects.items():
        if type(array) is np.ndarray and id(array) not in graph.by_id and array.base is None:
            yield _extent(array, address_of(array), array.strides, HOME, home)


def _extent(
    like: np.ndarray | UnreadArray,
    address: int,
    strides: tuple[int, ...],
    within: str,
    owner: str,
    name: str = "",
) -> _Extent:
    reach = [(length - 1) * stride for length, stride in zip(like.shape, strides, strict=True)]
    low = address + sum(each for each in reach if each < 0)
    itemsize = like.dtype.itemsize
    high = address + sum(each for each in reach if each > 0) + itemsize if all(like.shape) else low
    c_order = _c_strides(like.shape, itemsize)
    f_order = _c_strides(like.shape[::-1], itemsize)[::-1]
    contiguous = any(_same_strides(like.shape, strides, order) for order in (c_order, f_order))
    return _Extent(low, high, contiguous, within, owner, name)


def _c_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    strides = []
    for length in reversed(shape):
        strides.append(itemsize)
        itemsize *= length
    return tuple(reversed(strides))


def _same_strides(shape: tuple[int, ...], a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    return all(length == 1 or x == y for length, x, y in zip(shape, a, b, strict=True))


def _clusters(extents: list[_Extent]) -> Iterator[list[_Extent]]:
    cluster: list[_Extent] = []
    high = 0
    for extent in sorted(extents, key=lambda each: each.low):
        if cluster and extent.low >= high:
            yield cluster
            cluster = []
        cluster.append(extent)
        high = max(high, extent.high)
    yield cluster


def _place(cluster: list[_Extent]) -> Iterator[Placement]:
    bases: list[_Extent] = []
    tops: list[_Extent] = []
    for extent in sorted(cluster, key=_rank):
        base = next((b for b in bases if b.low <= extent.low and extent.high <= b.high), None)
        if extent.entry and base:
            yield _placement(extent, base.within, base.owner, base.name, base.low, 0)
            continue
        if extent.contiguous:
            bases.append(extent)
        if extent.entry:
            tops.append(extent)
    if not tops:
        return
    low, high = min(top.low for top in tops), max(top.high for top in tops)
    for top in tops:
        assert top.entry is not None
        contents, _, strides, writeable = top.entry.state
        c_order = _c_strides(contents.shape, contents.dtype.itemsize)
        is_plain = _same_strides(contents.shape, strides, c_order)
        # torch picks how to convolve an image by the stride of its channels, even of a single one.
        if len(strides) > 2:
            is_plain &= all(own in (0, usual) for own, usual in zip(strides, c_order, strict=True))
        if len(tops) > 1 or not writeable or not is_plain:
            yield _placement(top, OWN, tops[0].owner, "", low, high - low)


def _rank(extent: _Extent) -> tuple[int, int, bool]:
    is_view = extent.entry is not None and extent.entry.obj.base is not None
    return _PRIORITY[extent.within], extent.low - extent.high, is_view


def _placement(of: _Extent, within: str, owner: str, name: str, start: int, span: int) -> Placement:
    assert of.entry is not None
    _, address, strides, writeable = of.entry.state
    return Placement(of.entry.path, within, owner, name, address - start, strides, span, writeable)


class ObjectView(NamedTuple):
    """Where an array of objects lies in memory that it shares. All numbers count elements."""

    #: The path of the array that has all the memory, or else of the first that has some.
    owner: str
    start: int
    steps: tuple[int, ...]
    #: The size of the memory if no array has all of it; else 0.
    span: int


def views_of_objects(graph: ObjectGraph) -> dict[int, ObjectView]:
    """By id, each array of objects that overlaps another of the capture's."""
    extents = [
        _extent(e.obj, address_of(e.obj), e.obj.strides, VIEW, e.path)._replace(entry=e)
        for e in graph.placed()
        if e.rule.kind == Kind.ARRAY and e.adapted and e.obj.dtype == object and e.obj.size
    ]
    views = {}
    for cluster in (each for each in _clusters(extents) if len(each) > 1):
        entries: list[Any] = [each.entry for each in sorted(cluster, key=_rank)]
        first, low = entries[0].obj, cluster[0].low
        span = (max(each.high for each in cluster) - low) // first.itemsize
        has_all = first.flags.c_contiguous and first.size == span
        for view in (entry.obj for entry in entries[has_all:]):
            start = (address_of(view) - low) // view.itemsize
            steps = tuple(stride // view.itemsize for stride in view.strides)
            views[id(view)] = ObjectView(entries[0].path, start, steps, 0 if has_all else span)
    return views


def view_in(memory: np.ndarray, like: np.ndarray | UnreadArray, placement: Placement) -> np.ndarray:
    """The array that `placement` describes. NumPy checks that it lies within `memory`."""
    raw = memory.reshape(-1, order="A").view(np.uint8)
    return np.ndarray(like.shape, like.dtype, raw, placement.offset, placement.strides)
