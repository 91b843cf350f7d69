"""Tables of plain numbers: how they lie in Bullet's objects, and how a file's are checked."""

from __future__ import annotations

from collections.abc import Mapping

from simsnap.model.errors import FormatError

import numpy as np

#: One-dimensional arrays by name.
Tables = dict[str, np.ndarray]

INDEX = np.dtype("<i4")
NUMBER = np.dtype("<f8")

_SCALARS: dict[str, np.dtype] = {"d": NUMBER, "i": INDEX, "u": np.dtype("<u8"), "b": np.dtype("?")}
_VECTOR_BYTES = 32


class Layout:
    """The members of one of Bullet's classes that are state.

    Each is written `offset:name:kind`. A kind is `d`, `i`, `u` or `b` for a double, an int, an
    unsigned long or a bool, or `v` for a vector, with a count after it if there are several: a
    matrix is `v3` and a transform `v4`. A vector's fourth number is padding, and is left alone.
    A member marked `=` is only compared, since building the world sets it.
    """

    def __init__(self, members: str) -> None:
        self._members = members
        columns, places, written, flags = [], [], [], []
        for member in members.split():
            offset, name, kind = member.lstrip("=").split(":")
            count = int(kind[1:] or 1)
            scalar = _SCALARS.get(kind[0], NUMBER)
            shape: tuple[int, ...] = (count,) if count > 1 else ()
            if kind[0] == "v":
                shape += (3,)
                own = [_VECTOR_BYTES * each + byte for each in range(count) for byte in range(24)]
            else:
                own = list(range(count * scalar.itemsize))
            columns.append((name, scalar, shape))
            places += [int(offset) + byte for byte in own]
            written += [not member.startswith("=")] * len(own)
            flags += [kind[0] == "b"] * len(own)
        self.dtype = np.dtype(columns)
        #: For each byte of a row: where it is in the object, and what it is.
        self.places, self.written, self.flags = map(np.array, (places, written, flags))

    def extended(self, members: str) -> Layout:
        """The layout of a derived class."""
        return Layout(f"{self._members} {members}")


class Given:
    """Tables from a file. Nothing in them is trusted."""

    def __init__(self, tables: Mapping[str, np.ndarray]) -> None:
        self._tables = tables

    def array(self, name: str, dtype: np.dtype, count: int | None = None) -> np.ndarray:
        table = self._tables.get(name)
        # A journal holds its tables as bytes.
        if table is None or table.dtype not in (dtype, np.uint8) or table.nbytes % dtype.itemsize:
            raise damaged(name, "is missing or has the wrong type")
        array = np.frombuffer(table.tobytes(), dtype)
        if count not in (None, len(array)):
            raise damaged(name, f"has {len(array)} rows, but the world needs {count}")
        return array

    def rows(self, name: str, layout: Layout, count: int | None = None) -> np.ndarray:
        rows = self.array(name, layout.dtype, count)
        if (bytes_of(rows)[:, layout.flags] > 1).any():
            raise damaged(name, "has a flag that is neither true nor false")
        return rows

    def require_same_bits(self, name: str, built: np.ndarray, column: str, but: int) -> None:
        """Some flags tell Bullet what class an object has."""
        if ((self.array(name, built.dtype, len(built))[column] ^ built[column]) & ~but).any():
            raise damaged(name, f"has {column} that no call can set")

    def fill(self, name: str, buffers: list[np.ndarray]) -> None:
        """Spread a table of numbers over live arrays."""
        numbers = self.array(name, NUMBER, sum(map(len, buffers)))
        for buffer in buffers:
            buffer[:], numbers = numbers[: len(buffer)], numbers[len(buffer) :]

    def indices(self, name: str, low: int, end: int, count: int | None = None) -> list[int]:
        return within(name, self.array(name, INDEX, count), low, end)

    def order(self, name: str, items: list[int]) -> list[int]:
        """All of `items`, in the order that the table gives."""
        order = self.indices(name, 0, len(items), len(items))
        require_distinct(name, order)
        return [items[index] for index in order]


def within(name: str, values: np.ndarray, low: int, end: int) -> list[int]:
    if ((values < low) | (values >= end)).any():
        raise damaged(name, f"has a value outside {low} to {end - 1}")
    found: list[int] = values.tolist()
    return found


def require_distinct(name: str, values: list[int]) -> None:
    if len(set(values)) != len(values):
        raise damaged(name, "names something twice")


def damaged(name: str, how: str) -> FormatError:
    return FormatError(f"PyBullet's table {name!r} {how}; use another snapshot")


def bytes_of(rows: np.ndarray) -> np.ndarray:
    return rows.view(np.uint8).reshape(len(rows), rows.dtype.itemsize)


def indices(values: object) -> np.ndarray:
    return np.array(values, INDEX)
