"""Objects that never change. A snapshot keeps a reference; a tree keeps a value or a name."""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable
from typing import Any

from simsnap.capture import catalog
from simsnap.capture.naming import module_of, name_of
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Datum

import numpy as np

NAMED, ENUM = "name", "enum"
_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})


def is_scalar_class(cls: type) -> bool:
    """Whether a datum holds instances as they are."""
    # A row of a structured array is a view, and can be written to.
    is_numpy_s = issubclass(cls, np.generic) and not issubclass(cls, np.void)
    return cls in _SCALARS or (is_numpy_s and module_of(cls) == "numpy")


def is_constant_class(cls: type) -> bool:
    """Whether instances have no state to restore."""
    return is_scalar_class(cls) or catalog.is_code(cls) or _is_enum(cls) or _codec(cls) is not None


def describe(name: str, value: Any) -> Datum:
    """The datum for a constant that is not a scalar."""
    cls = type(value)
    if _is_enum(cls):
        is_flag = isinstance(value, enum.Flag) or not isinstance(value, enum.Enum)
        return Datum(name, ENUM, (name_of(cls), int(value.value) if is_flag else value.name))
    if kind := _codec(cls):
        return Datum(name, kind, _CODECS[kind][0](value))
    is_alias = module_of(cls) in ("typing", "types") or value is ... or value is NotImplemented
    return Datum(name, NAMED, repr(value) if is_alias else name_of(value))


def rebuild(datum: Datum) -> Any:
    """The value of a datum that `describe` made by value rather than by name."""
    if datum.type not in _CODECS:
        raise FormatError(f"{datum.type!r} is not a type of value that simsnap knows")
    return _CODECS[datum.type][1](datum.value)


def _is_enum(cls: type) -> bool:
    # pybind11's enumerations do not derive from Enum.
    return issubclass(cls, enum.Enum) or "__entries" in vars(cls)


def _codec(cls: type) -> str | None:
    if issubclass(cls, np.dtype):
        return "dtype"
    module = module_of(cls).partition(".")[0]
    kind = cls.__name__ if module == "builtins" else f"{module}.{cls.__name__}"
    return kind if kind in _CODECS else None


def _standard(module: str) -> Any:
    # `module` is always a literal below; importing them all up front would slow `import simsnap`.
    __import__(module)
    return sys.modules[module]


def _plain(value: Any) -> Any:
    if not is_scalar_class(type(value)):
        raise UnsupportedError(f"a slice of {name_of(type(value))} cannot be written")
    return value


def _dtype_to_value(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype:
        return ("array", _dtype_to_value(dtype.subdtype[0]), dtype.subdtype[1])
    if dtype.fields is None or dtype.names is None:
        # The code of a dtype from another library, such as bfloat16, is that of plain bytes.
        return "T" if dtype.kind == "T" else dtype.name if dtype.isbuiltin == 2 else dtype.str
    fields = [(name, *dtype.fields[name][:2]) for name in dtype.names]
    return ("struct", dtype.itemsize, *((n, _dtype_to_value(t), at) for n, t, at in fields))


def _dtype_from_value(value: Any) -> np.dtype[Any]:
    if isinstance(value, str):
        return np.dtype(value)
    if value[0] == "array":
        return np.dtype((_dtype_from_value(value[1]), value[2]))
    fields = value[2:]
    return np.dtype(
        {
            "names": [name for name, _, _ in fields],
            "formats": [_dtype_from_value(kind) for _, kind, _ in fields],
            "offsets": [offset for _, _, offset in fields],
            "itemsize": value[1],
        }
    )


def _moment_to_value(moment: Any) -> tuple[Any, ...]:
    zone = moment.tzinfo
    written = moment.isoformat(), moment.fold, getattr(zone, "key", None)
    if _codec(type(zone)) == "datetime.timezone":
        return (*written, _zone_to_value(zone))
    # A time that pytz has localized keeps its offset, which the text has.
    if zone is not None and written[2] is None and not module_of(type(zone)).startswith("pytz"):
        raise UnsupportedError(f"a time in a {name_of(type(zone))} cannot be written; use zoneinfo")
    return written


def _moment_from_value(kind: str, value: Any) -> Any:
    text, fold, key, *fixed = value
    moment = getattr(_standard("datetime"), kind).fromisoformat(text).replace(fold=fold)
    if fixed:
        return moment.replace(tzinfo=_zone_from_value(*fixed))
    return moment.replace(tzinfo=_standard("zoneinfo").ZoneInfo(key)) if key else moment


def _zone_to_value(zone: Any) -> tuple[Any, ...]:
    offset, *name = zone.__getinitargs__()
    return (offset.days, offset.seconds, offset.microseconds), *name


def _zone_from_value(value: Any) -> Any:
    datetime = _standard("datetime")
    return datetime.timezone(datetime.timedelta(*value[0]), *value[1:])


_CODECS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "dtype": (_dtype_to_value, _dtype_from_value),
    "range": (lambda r: (r.start, r.stop, r.step), lambda v: range(*v)),
    "slice": (lambda s: tuple(map(_plain, (s.start, s.stop, s.step))), lambda v: slice(*v)),
    "decimal.Decimal": (str, lambda v: _standard("decimal").Decimal(v)),
    "fractions.Fraction": (
        lambda f: (f.numerator, f.denominator),
        lambda v: _standard("fractions").Fraction(int(v[0]), int(v[1])),
    ),
    "datetime.date": (str, lambda v: _standard("datetime").date.fromisoformat(v)),
    "datetime.time": (_moment_to_value, lambda v: _moment_from_value("time", v)),
    "datetime.datetime": (_moment_to_value, lambda v: _moment_from_value("datetime", v)),
    "datetime.timedelta": (
        lambda d: (d.days, d.seconds, d.microseconds),
        lambda v: _standard("datetime").timedelta(*v),
    ),
    "datetime.timezone": (_zone_to_value, _zone_from_value),
    "zoneinfo.ZoneInfo": (lambda z: z.key, lambda v: _standard("zoneinfo").ZoneInfo(v)),
    "pathlib.WindowsPath": (str, lambda v: _standard("pathlib").WindowsPath(v)),
    "pathlib.PureWindowsPath": (str, lambda v: _standard("pathlib").PureWindowsPath(v)),
    "pathlib.PosixPath": (str, lambda v: _standard("pathlib").PosixPath(v)),
    "pathlib.PurePosixPath": (str, lambda v: _standard("pathlib").PurePosixPath(v)),
    "re.Pattern": (lambda p: (p.pattern, p.flags), lambda v: _standard("re").compile(*v)),
    "uuid.UUID": (str, lambda v: _standard("uuid").UUID(v)),
    "_struct.Struct": (lambda s: s.format, lambda v: _standard("struct").Struct(v)),
}
