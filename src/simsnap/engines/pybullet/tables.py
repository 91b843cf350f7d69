"""A world's fields as NumPy tables for the tree, and as bytes for the native code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from simsnap.engines._kit.nodes import damaged
from simsnap.engines.pybullet import _native, layout

import numpy as np

#: One-dimensional arrays by name.
Tables = dict[str, np.ndarray]
#: The bytes of every table, in the order of `DTYPES`.
Fields = Sequence[bytes]

_SCALARS = {"d": "<f8", "v": "<f8", "i": "<i4", "u": "<u8", "b": "?"}
_VECTOR_BYTES = 32


def _define_rows(table: str, members: str) -> np.dtype:
    """Tell the native code where each byte of a row is in its object."""
    columns, places, written, flags = [], [], [], []
    for member in members.split():
        offset, name, kind = member.lstrip("=").split(":")
        count, scalar = int(kind[1:] or 1), np.dtype(_SCALARS[kind[0]])
        shape: tuple[int, ...] = (count,) if count > 1 else ()
        if kind[0] == "v":
            shape += (3,)
            own = [_VECTOR_BYTES * each + byte for each in range(count) for byte in range(24)]
        else:
            own = list(range(count * scalar.itemsize))
        columns.append((name, scalar, shape))
        places += [int(offset) + byte for byte in own]
        written += [int(not member.startswith("="))] * len(own)
        flags += [int(kind[0] == "b")] * len(own)
    _native.define_table(table, places, written, flags)
    return np.dtype(columns) if name else scalar


DTYPES = {
    name: _define_rows(name, members)
    for names, members in layout.TABLES.items()
    for name in names.split(", ")
}
_CONSTRAINTS = "constraints on the server"
_PLACE_OF_CONSTRAINTS = list(DTYPES).index(_CONSTRAINTS)


def tables_of(fields: Fields) -> Tables:
    pairs = zip(DTYPES.items(), fields, strict=True)
    return {name: np.frombuffer(data, dtype) for (name, dtype), data in pairs}


def fields_of(tables: Mapping[str, np.ndarray]) -> Fields:
    """The tables are untrusted. The native code checks their contents as it writes them."""
    for name, dtype in DTYPES.items():
        table = tables.get(name)
        # A journal holds its tables as bytes.
        if table is None or table.dtype not in (dtype, np.uint8) or table.nbytes % dtype.itemsize:
            raise damaged(f"PyBullet's table {name!r} is missing or has the wrong type")
    return [tables[name].tobytes() for name in DTYPES]


def constraint_ids(fields: Fields) -> set[int]:
    """Of the user's constraints."""
    rows = np.frombuffer(fields[_PLACE_OF_CONSTRAINTS], DTYPES[_CONSTRAINTS])
    return set(rows["user_constraint_unique_id"].tolist())
