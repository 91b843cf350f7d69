"""Reads a journal's calls, which native/record.hpp writes. Nothing in them is trusted."""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple

from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.call_effects import EFFECTS
from simsnap.model.errors import FormatError

import msgpack

# Records that are no function of PyBullet's.
SETTINGS, CARRIED, BODIES, SKIPPED, NEXT_CONSTRAINT, FIELDS, COUNTERS = range(-1, -8, -1)
_OWN_RECORDS = {
    SETTINGS: ("settings", "dis", ["threshold", "caching", "search_path"]),
    # What outlasted a resetSimulation.
    CARRIED: (
        "carried",
        "diiiiii",
        ["time_step", "substeps", "real_time", "textures", "names", "contact_order", "caching"],
    ),
    # The ids that the next call gives its bodies, and two counters after it.
    BODIES: ("bodies", "Nii", ["ids", "textures", "names"]),
    # What is left of loads whose bodies were removed: ids for textures, and the counter of names.
    SKIPPED: ("skipped", "Ni", ["textures", "names"]),
    NEXT_CONSTRAINT: ("next constraint", "i", ["id"]),
    # Where the run was restored from fields: the name and the bytes of each table.
    FIELDS: ("fields", "T", ["tables"]),
    # The process-wide counters, as the next call found them.
    COUNTERS: ("counters", "ii", ["names", "contact_order"]),
}

# PyBullet copies paths into buffers of 1,024 bytes.
LONGEST_TEXT = 1000


class Call(NamedTuple):
    """One record. `outcome` is the id that it returned, False if it raised, or else None."""

    start: int
    end: int
    function: int
    name: str
    arguments: dict[str, Any]
    outcome: int | None
    argument_set: int


class _Single(list[Any]):
    """An array of one item, which PyBullet takes as a sequence or as a number."""

    def __float__(self) -> float:
        return float(self[0])

    def __index__(self) -> int:
        return int(self[0])


@functools.cache
def function_numbers() -> dict[str, int]:
    """Each function's place in PyBullet's method table."""
    return {name: number for number, name in enumerate(_native.function_names())}


def own_record(function: int, *arguments: object) -> bytes:
    places = [each for pair in enumerate(arguments) for each in pair]
    record: bytes = msgpack.packb([function, 0, None, *places])
    return record


def ids_in(value: Any) -> list[int]:
    """The ids in what a call returned: none, one or a sequence."""
    return list(value) if isinstance(value, list) else [] if value is None else [value]


def read_calls(data: bytes, effects: Container[str], start: int = 0) -> Iterator[Call]:
    """The calls from byte `start` on. Each must have one of `effects`, and fit its signature."""
    unpacker = msgpack.Unpacker(
        max_buffer_size=len(data) + 1,
        strict_map_key=False,
        object_pairs_hook=_single,
        unicode_errors="surrogateescape",
    )
    unpacker.feed(memoryview(data)[start:])
    position = start
    while position < len(data):
        try:
            function, variant, outcome, *rest = unpacker.unpack()
            name, effect, parameters = _signature(function, variant)
            if effect is not None and effect not in effects:
                raise ValueError(f"{name} is not allowed in a journal")
            if outcome is not None and not isinstance(outcome, int):
                raise ValueError(f"{name} has a wrong outcome")
            arguments, argument_set = {}, 0
            for place, value in zip(rest[::2], rest[1::2], strict=True):
                keyword, fits = parameters.get(place, ("an argument", None))
                if fits is None or not fits(value):
                    raise ValueError(f"{keyword} of {name} is wrong")
                arguments[keyword] = value
                argument_set |= 1 << place
            if effect is None and len(arguments) != len(parameters):
                raise ValueError(f"the {name} record is incomplete")
        except (ValueError, TypeError, msgpack.UnpackException) as error:
            raise FormatError(
                f"PyBullet's journal is damaged at byte {position}: {error}; use another snapshot"
            ) from None
        end = start + unpacker.tell()
        yield Call(position, end, function, name, arguments, outcome, argument_set)
        position = end


_Parameters = dict[int, tuple[str, Callable[[Any], bool]]]


@functools.lru_cache(maxsize=None, typed=True)
def _signature(function: int, variant: int) -> tuple[str, str | None, _Parameters]:
    names = _native.function_names()
    if function in _OWN_RECORDS:
        name, letters, keywords = _OWN_RECORDS[function]
        effect = None
    elif 0 <= function < len(names):
        name, effect = names[function], EFFECTS[names[function]]
        signatures = _native.signatures(function)
        if not 0 <= variant < len(signatures):
            raise ValueError(f"{name} has no signature {variant}")
        letters, keywords = signatures[variant]
    else:
        raise ValueError(f"there is no function {function}")
    parameters = {
        place: (keyword, _is_text if name == "addUserData" and letter == "s" else _FITS[letter])
        for place, (keyword, letter) in enumerate(
            zip(keywords, letters.replace("|", ""), strict=False)
        )
        if keyword != "physicsClientId"
    }
    return name, effect, parameters


def _single(pairs: Any) -> _Single:
    ((_, items),) = pairs
    if type(items) is not list or len(items) != 1:
        raise ValueError("an array of one item has another length")
    return _Single(items)


def _is_text(value: Any) -> bool:
    return type(value) is str and "\0" not in value


def _is_path(value: Any) -> bool:
    return _is_text(value) and len(value.encode(errors="surrogateescape")) <= LONGEST_TEXT


def _is_integer(value: Any) -> bool:
    if type(value) is _Single:
        value = value[0]
    return type(value) is int and -(2**31) <= value < 2**31


def _is_number(value: Any) -> bool:
    return type(value) in (float, int) or (type(value) is _Single and _is_plain(value, 4))


def _is_plain(value: Any, depth: int = 4) -> bool:
    if isinstance(value, list):
        return depth > 0 and all(
            type(each) is float or _is_plain(each, depth - 1) for each in value
        )
    return value is None or type(value) in (float, int) or _is_path(value)


def _is_ids(value: Any) -> bool:
    return all(type(each) is int and _is_integer(each) for each in ids_in(value))


def _is_tables(value: Any) -> bool:
    return type(value) is list and all(
        type(each) is list and list(map(type, each)) == [str, bytes] for each in value
    )


_FITS: dict[str, Callable[[Any], bool]] = {
    "i": _is_integer,
    "d": _is_number,
    "f": _is_number,
    "s": _is_path,
    "O": _is_plain,
    "N": _is_ids,
    "T": _is_tables,
}
