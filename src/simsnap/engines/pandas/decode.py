"""Builds a pandas object from its parts, with constructors that check what they are given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from simsnap.capture.builtin.base import checked_tuple
from simsnap.engines._kit.nodes import brief, damaged, require
from simsnap.engines.pandas.compat import NO_COPY
from simsnap.engines.pandas.encode import MASKED
from simsnap.engines.pandas.parts import Parts

import numpy as np
import pandas as pd


def decode(parts: Parts, objects: Sequence[Any]) -> Any:
    """A new index, array or scalar."""

    def inner(name: str) -> Any:
        return decode(parts[name], objects)

    match parts["kind"]:
        case "range":
            return pd.RangeIndex(*parts["range"], name=objects[parts["names"]][0])
        case "levels":
            levels = [decode(each, objects) for each in parts["levels"].values()]
            codes = [each.make() for each in parts["codes"].values()]
            return pd.MultiIndex(levels, codes, names=objects[parts["names"]])
        case "index":
            values, [name] = inner("values"), objects[parts["names"]]
            index = pd.Index(values, dtype=values.dtype, name=name, copy=False, tupleize_cols=False)
            return type(index)(index, freq=inner("freq")) if "freq" in parts else index
        case "objects":
            items = checked_tuple(objects[parts["items"]])
            return np.fromiter(items, object, len(items))
        case "numbers":
            return parts["values"].make()
        case "wrapped":
            return _series(inner("values")).array
        case "strings":
            options = {"na_value": np.nan} if parts["nan"] else {}
            return pd.array(parts["items"], pd.StringDtype(parts["storage"], **options))
        case "categorical":
            codes = parts["codes"].make()
            return pd.Categorical.from_codes(codes, inner("categories"), parts["ordered"])
        case "times":
            times = pd.DatetimeIndex(parts["utc"].make()).tz_localize("UTC")
            return times.tz_convert(objects[parts["zone"]]).array.copy()
        case "periods":
            return pd.arrays.PeriodArray(parts["ordinals"].make(), pd.PeriodDtype(parts["dtype"]))
        case "intervals":
            ends = inner("left"), inner("right")
            return pd.arrays.IntervalArray.from_arrays(*ends, parts["closed"], copy=True)
        case "sparse":
            options = {"fill_value": objects[parts["fill"]], "kind": parts["index kind"]}
            return pd.arrays.SparseArray(inner("dense"), **options)
        case "masked":
            values = parts["values"].make()
            return MASKED[values.dtype.kind](values, parts["mask"].make())
        case "missing":
            return pd.NaT if parts["is time"] else pd.NA
        case "timestamp":
            time, zone = pd.Timestamp(parts["utc"]), objects[parts["zone"]]
            if zone is not None:
                return time.tz_localize("UTC").tz_convert(zone)
            return time.replace(fold=1) if parts["fold"] else time
        case "timedelta":
            return pd.Timedelta(parts["value"])
        case "period":
            return pd.Period(ordinal=parts["ordinal"], freq=inner("freq"))
        case "interval":
            return pd.Interval(*checked_tuple(objects[parts["ends"]]), closed=parts["closed"])
        case "offset":
            cls = getattr(pd.offsets, parts["class"], None)
            is_offset = isinstance(cls, type) and issubclass(cls, pd.offsets.BaseOffset)
            require(is_offset, brief(parts["class"]), "is not one of pandas' offsets")
            return cls(**dict(map(checked_tuple, checked_tuple(objects[parts["options"]]))))  # type: ignore[misc]
        case "dtype":
            return inner("example").dtype
    raise damaged(f"{brief(parts['kind'])} is not a kind of pandas object")


def fill(table: Any, parts: Parts, objects: Sequence[Any], kept: Mapping[str, Any]) -> None:
    """Make `table` the saved frame or series. `kept` has frames to use for some of the blocks."""
    index = decode(parts["index"], objects)
    if isinstance(table, pd.Series):
        made = _series(decode(parts["values"], objects)).set_axis(index, **NO_COPY)
        pd.Series.__init__(table, made, name=objects[parts["name"]], copy=False)
    else:
        blocks = [
            kept[start] if start in kept else _frame(decode(block, objects))
            for start, block in parts["blocks"].items()
        ]
        made = pd.concat(blocks, axis=1, **NO_COPY) if blocks else pd.DataFrame(index=index)
        made.index, made.columns = index, decode(parts["columns"], objects)
        pd.DataFrame.__init__(table, made, copy=False)
    table.flags.allows_duplicate_labels = parts["allows duplicates"]


def _series(values: Any) -> Any:
    return pd.Series(values, dtype=values.dtype, copy=False)


def _frame(block: Any) -> Any:
    return pd.DataFrame(block, copy=False) if block.ndim == 2 else _series(block).to_frame()
