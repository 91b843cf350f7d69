"""Takes a pandas object apart. The arrays among the parts are still the object's own memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from simsnap.capture.buffers import address_of
from simsnap.capture.naming import name_of
from simsnap.engines.pandas.parts import Array, Parts
from simsnap.model.errors import UnsupportedError

import numpy as np
import pandas as pd

MASKED = {
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
    "b": pd.arrays.BooleanArray,
}
SCALARS = (
    *(pd.Timestamp, pd.Timedelta, pd.Period, pd.Interval, type(pd.NA), type(pd.NaT)),
    *(pd.offsets.BaseOffset, pd.api.extensions.ExtensionDtype),
)


class Encoder:
    """Python objects, such as names and the cells of a column of objects, are left to the walk."""

    def __init__(self) -> None:
        #: The parts refer to these by index.
        self.objects: list[Any] = []

    def encode(self, obj: Any) -> Parts:
        if isinstance(obj, pd.DataFrame | pd.Series):
            return self._table(obj)
        if isinstance(obj, pd.Index):
            return self._index(obj)
        return self._scalar(obj) if isinstance(obj, SCALARS) else self._array(obj)

    def _object(self, obj: Any) -> int:
        self.objects.append(obj)
        return len(self.objects) - 1

    def _table(self, table: Any) -> Parts:
        if isinstance(table, pd.Series):
            parts: Parts = {"kind": "series", "values": self._array(_values(table))}
            parts["name"] = self._object(table.name)
        else:
            blocks = {str(start): self._array(block) for start, block in _blocks(table).items()}
            parts = {"kind": "frame", "blocks": blocks, "columns": self._index(table.columns)}
        return parts | {
            "index": self._index(table.index),
            "attrs": self._object(table.attrs),
            "allows duplicates": table.flags.allows_duplicate_labels,
        }

    def _index(self, index: Any) -> Parts:
        parts: Parts = {"names": self._object(tuple(index.names))}
        if isinstance(index, pd.RangeIndex):
            return parts | {"kind": "range", "range": (index.start, index.stop, index.step)}
        if isinstance(index, pd.MultiIndex):
            levels, codes = map(self._index, index.levels), map(Array.of, index.codes)
            return parts | {"kind": "levels", "levels": _listed(levels), "codes": _listed(codes)}
        if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None:
            parts["freq"] = self._scalar(index.freq)
        return parts | {"kind": "index", "values": self._array(_values(index))}

    def _array(self, array: Any) -> Parts:
        dtype = array.dtype
        if isinstance(dtype, np.dtype) and dtype.hasobject:
            return {"kind": "objects", "items": self._object(tuple(array))}
        if isinstance(array, np.ndarray):
            return {"kind": "numbers", "values": Array.of(array)}
        if isinstance(dtype, np.dtype) or type(array) is pd.arrays.NumpyExtensionArray:
            return {"kind": "wrapped", "values": self._array(array.to_numpy())}
        if isinstance(dtype, pd.StringDtype):
            strings = tuple(array.to_numpy(object, na_value=None))
            is_nan = dtype.na_value is not pd.NA
            return {"kind": "strings", "items": strings, "storage": dtype.storage, "nan": is_nan}
        if isinstance(dtype, pd.CategoricalDtype):
            parts = {"categories": self._index(array.categories), "ordered": bool(array.ordered)}
            return parts | {"kind": "categorical", "codes": Array.of(array.codes)}
        if isinstance(dtype, pd.DatetimeTZDtype):
            utc = Array.of(array.tz_convert(None).to_numpy())
            return {"kind": "times", "utc": utc, "zone": self._zone(array.tz)}
        if isinstance(dtype, pd.PeriodDtype):
            return {"kind": "periods", "ordinals": Array.of(array.asi8), "dtype": dtype.name}
        if isinstance(dtype, pd.IntervalDtype):
            ends = {"left": self._index(array.left), "right": self._index(array.right)}
            return ends | {"kind": "intervals", "closed": array.closed}
        if isinstance(dtype, pd.SparseDtype):
            fill, dense = self._object(array.fill_value), self._array(array.to_dense())
            return {"kind": "sparse", "dense": dense, "fill": fill, "index kind": array.kind}
        if type(array) in MASKED.values():
            values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
            return {"kind": "masked", "values": Array.of(values), "mask": Array.of(array.isna())}
        raise UnsupportedError(f"pandas data of dtype {dtype} cannot be captured; use astype first")

    def _scalar(self, value: Any) -> Parts:
        if value is pd.NA or value is pd.NaT:
            return {"kind": "missing", "is time": value is pd.NaT}
        if isinstance(value, pd.Timestamp):
            zone = self._zone(value.tz)
            return {"kind": "timestamp", "utc": value.asm8, "zone": zone, "fold": value.fold}
        if isinstance(value, pd.Timedelta):
            return {"kind": "timedelta", "value": value.asm8}
        if isinstance(value, pd.Period):
            return {"kind": "period", "ordinal": value.ordinal, "freq": self._scalar(value.freq)}
        if isinstance(value, pd.Interval):
            ends = self._object((value.left, value.right))
            return {"kind": "interval", "ends": ends, "closed": value.closed}
        if isinstance(value, pd.offsets.BaseOffset):
            return self._offset(value)
        return {"kind": "dtype", "example": self._array(pd.array([], dtype=value))}

    def _offset(self, offset: Any) -> Parts:
        cls = type(offset)
        # A calendar follows from the holidays and the mask of weekdays.
        options = {name: value for name, value in offset.kwds.items() if name != "calendar"}
        options |= {"n": offset.n, "normalize": offset.normalize}
        if getattr(pd.offsets, cls.__name__, None) is not cls or not _alike(cls(**options), offset):
            raise UnsupportedError(f"this {name_of(cls)} cannot be made again from its arguments")
        return {
            "kind": "offset",
            "class": cls.__name__,
            "options": self._object(tuple(options.items())),
        }

    def _zone(self, zone: Any) -> int:
        # pandas 2 uses pytz, whose zones it finds again by name.
        return self._object(getattr(zone, "zone", zone))


def _alike(made: Any, offset: Any) -> bool:
    """Equality overlooks a calendar that was given as such."""
    calendars = [getattr(each, "calendar", None) for each in (made, offset)]
    days = [each and (each.weekmask.tolist(), each.holidays.tolist()) for each in calendars]
    return bool(made == offset and days[0] == days[1])


def _values(holder: Any) -> Any:
    return holder.to_numpy() if isinstance(holder.dtype, np.dtype) else holder.array


def _blocks(frame: Any) -> dict[int, Any]:
    """By first column: each run of columns that lies in one array as that, and others alone."""
    runs: dict[int, list[Any]] = {}
    run: list[Any] = []
    for position in range(frame.shape[1]):
        column = _values(frame.iloc[:, position])
        if not (run and _continues(run, column)):
            run = runs[position] = []
        run.append(column)
    return {start: _joined(columns) for start, columns in runs.items()}


def _continues(run: list[Any], column: Any) -> bool:
    first = run[0]
    if not (type(first) is type(column) is np.ndarray) or first.dtype.hasobject or not first.size:
        return False
    if (first.dtype, first.strides) != (column.dtype, column.strides):
        return False
    step = address_of(column) - address_of(run[-1])
    is_regular = len(run) == 1 or step == address_of(run[1]) - address_of(first)
    return is_regular and step != 0 and memory_owner(first) is memory_owner(column)


def _joined(columns: list[Any]) -> Any:
    if len(columns) == 1:
        return columns[0]
    first, step = columns[0], address_of(columns[1]) - address_of(columns[0])
    shape, strides = (len(first), len(columns)), (first.strides[0], step)
    return np.lib.stride_tricks.as_strided(first, shape, strides)


def memory_owner(array: Any) -> Any:
    while getattr(array, "base", None) is not None:
        array = array.base
    return array


def _listed(items: Iterable[Any]) -> Parts:
    return {str(position): item for position, item in enumerate(items)}
