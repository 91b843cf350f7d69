"""Large model data, such as meshes, which a file may leave out because every build has it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from simsnap.model import paths
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Datum, Node

import numpy as np
import xxhash

#: The type of the datum that stands in for an asset. Its value is (hash, size in bytes).
LEFT_OUT = "asset left out"
# An internal datum of the root, so that a restore need not search the tree.
_NOTE = "file:without assets"
_SMALLEST = 1024


class Asset(Datum):
    """An array, bytes or text that a new build of the same simulation has too.

    An adapter's `describe` gives `Asset.of(name, value)` in place of `Datum.of(name, value)`.
    Its `check` and `load` always find the value there, even if the file left it out.
    """

    __slots__ = ("_stand_in",)
    _stand_in: Datum

    def stand_in(self) -> Datum:
        """What a file without assets holds in its place. It is computed once."""
        if not hasattr(self, "_stand_in"):
            object.__setattr__(self, "_stand_in", Datum(self.name, LEFT_OUT, _hashed(self.value)))
        return self._stand_in


def _hashed(value: Any) -> tuple[str, int]:
    if isinstance(value, np.ndarray):
        kind, content = f"{value.dtype.str}{value.shape}", value.ravel().view(np.uint8).data
    elif isinstance(value, str):
        kind, content = "str", memoryview(value.encode(errors="surrogatepass"))
    else:
        kind, content = "bytes", memoryview(value)
    digest = xxhash.xxh3_128(kind.encode())
    digest.update(content)
    return digest.hexdigest(), len(content)


def is_large_asset(datum: object) -> bool:
    """Whether a file without assets leaves it out. A file may have marked any value."""
    value = datum.value if isinstance(datum, Asset) else None
    if isinstance(value, np.ndarray):
        return value.nbytes >= _SMALLEST
    return isinstance(value, str | bytes) and len(value) >= _SMALLEST


def are_left_out(root: Node) -> bool:
    """Whether the tree has only the hashes of its assets."""
    return any(datum.name == _NOTE for datum in root.internal)


def leave_out(root: Node) -> Node:
    """The tree with a hash in place of each large asset."""
    lean: Node = _mapped(root, is_large_asset, Asset.stand_in)
    if lean is root or are_left_out(lean):
        return lean
    return replace(lean, internal=(*lean.internal, Datum.of(_NOTE, True)))


def put_back(root: Node, build: Node) -> Node:
    """The tree with the assets that it lacks, taken from anywhere in the tree of a live `build`."""
    at_hand = {each.stand_in().value: each for _, each in _data(build) if is_large_asset(each)}
    for path, datum in _data(root):
        if datum.type != LEFT_OUT:
            continue
        if type(datum.value) is not tuple or tuple(map(type, datum.value)) != (str, int):
            raise FormatError("an asset that is left out lacks its hash", path)
        if datum.value not in at_hand:
            raise MismatchError(
                "the snapshot was written with assets=False, and this asset differs from the "
                "simulation's; build it from the same model files, or use a file with assets",
                path,
            )
    whole = _mapped(
        root,
        lambda datum: datum.type == LEFT_OUT,
        lambda datum: replace(at_hand[datum.value], name=datum.name),
    )
    return _without_note(whole)


def comparable(a: Node, b: Node) -> tuple[Node, Node]:
    """Both trees without assets if either is, so that an asset equals its hash."""
    if are_left_out(a) or are_left_out(b):
        return _without_note(leave_out(a)), _without_note(leave_out(b))
    return a, b


def _without_note(root: Node) -> Node:
    return replace(root, internal=tuple(each for each in root.internal if each.name != _NOTE))


def _data(root: Node) -> Iterator[tuple[str, Any]]:
    for path, node in paths.walk(root):
        for datum in node.data + node.internal:
            yield f"{path}.{datum.name}", datum


def _mapped(node: Any, chosen: Callable[[Datum], bool], change: Callable[[Any], Datum]) -> Any:
    """`node` with the chosen data changed. What has none of them is shared, not copied."""
    changed = {}
    for group in ("data", "internal", "components", "children"):
        before = getattr(node, group)
        if group in ("data", "internal"):
            after = tuple([change(each) if chosen(each) else each for each in before])
        else:
            after = tuple([_mapped(each, chosen, change) for each in before])
        if after != before:
            changed[group] = after
    return replace(node, **changed) if changed else node
