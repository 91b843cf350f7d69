"""Finds the state that a spec keeps in C++ objects, outside the structs that it shows.

`recompile` carries positions over by the addresses that the last compilation left in each joint,
and an attached element is compiled with the settings of the spec that it came from. No header
declares these, so each is looked for in a small spec in which its value is known.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines._kit.memory import read_word
from simsnap.engines.mujoco import layout
from simsnap.engines.mujoco.library import callbacks_paused
from simsnap.engines.mujoco.spec import memory
from simsnap.engines.mujoco.spec.layout import kinds
from simsnap.engines.mujoco.spec.memory import VECTOR, WORD, call, spec_address, target

import mujoco

_PROBE = """
<mujoco>
  <default><default class="a"><default class="inner"/></default><default class="c"/></default>
  <worldbody>
    <site name="s"/><site name="side" pos="0 0 3"/><geom name="round" size=".1" pos="0 0 1"/>
    <body mocap="true"/>
    <body name="one"><freejoint/><geom size="1"/></body>
    <body mocap="true"/>
    <body><joint name="j"/><joint name="k" axis="1 0 0"/><site name="t"/><geom size="1"/></body>
  </worldbody>
  <tendon>
    <spatial><site site="s"/><geom geom="round" sidesite="side"/><site site="t"/></spatial>
    <fixed><joint joint="j" coef="1.375"/></fixed>
  </tendon>
  <actuator>
    <motor joint="j"/><general joint="j" dyntype="filter"/>
    <general joint="k" dyntype="user" actdim="3"/><general joint="k" dyntype="filter"/>
  </actuator>
  <equality><joint joint1="j"/><joint joint1="k"/><joint joint1="k" joint2="j"/></equality>
  <sensor><jointpos joint="j"/><jointpos joint="k"/></sensor>
  {}
</mujoco>
"""
# The arrays of a model that compilation also leaves in the elements of each kind.
_COMPILED = {
    "bodies": ("body_mocapid",),
    "joints": ("jnt_qposadr", "jnt_dofadr"),
    "actuators": ("actuator_actadr", "actuator_actnum", "actuator_ctrladr"),
    "equalities": (),
    "sensors": (),
}
#: The integers that only newer versions keep. Early files lack them.
CARRIED = ("last_index", "history_start", "history_size")
#: That takes a way to delete a default class.
CAN_REBUILD_ATTACHED = hasattr(mujoco.MjSpec, "delete") or hasattr(mujoco.MjSpec, "detach_default")
_LARGEST_OBJECT = 1 << 15
#: C++ points to an element's object, which has a table of virtual functions before `element`.
OBJECT_START = -WORD


@dataclass(frozen=True)
class Offsets:
    """Each is counted from the address in a struct's field `element`."""

    # In any element.
    name: int
    frame: int
    compiler: int
    references: int
    #: By kind, the integers that compilation left.
    compiled: dict[str, dict[str, int]]
    # In a tendon, and in a step of its path.
    path: int
    coefficient: int
    side_site: int
    wrap_struct: int
    # In a default class.
    default_name: int
    default_parent: int
    default_id: int
    # In a spec. `lists` is empty if they are not kept up to date.
    lists: dict[str, int]
    defaults: int
    flags: dict[str, int]
    #: Keyframes that wait for a compilation are in a list in the spec, or each has a flag.
    pending_keys: int | None
    key_is_pending: int | None


def element(handle: Any) -> int:
    """The C++ object behind a handle."""
    return read_word(target(handle))


def _object(handle: Any) -> int:
    return element(handle) + OBJECT_START


def integer(address: int) -> ctypes.c_int:
    """The live integer at an address."""
    return ctypes.c_int.from_address(address)


def _find(
    what: str,
    holds: Callable[[int], object],
    step: int = WORD,
    start: int = 0,
    end: int = _LARGEST_OBJECT,
) -> int:
    found = next(filter(holds, range(start, end, step)), None)
    if found is None:
        raise Unconfirmed(f"its specs keep {what} in another way")
    return found


def _find_string(what: str, owner: int, text: str) -> int:
    """A short string has its characters inside itself."""
    raw = text.encode() + b"\0"
    at = _find(what, lambda at: ctypes.string_at(owner + at, len(raw)) == raw, step=1)
    nearby = max(0, at // WORD * WORD - VECTOR)
    return _find(what, lambda n: call("mjs_getString", owner + n) == owner + at, start=nearby)


def _find_list(what: str, owner: int, items: Sequence[int], end: int = _LARGEST_OBJECT) -> int:
    def holds(at: int) -> bool:
        first, last, room = (read_word(owner + at + index * WORD) for index in range(3))
        is_vector = last - first == len(items) * WORD and 0 <= room - last < 1024 and first >> 16
        return bool(is_vector) and set(memory.pointers_in(owner + at, [])) == set(items)

    return _find(what, holds, end=end)


def _find_flag(what: str, owner: int, change: Callable[[], object], start: int, size: int) -> int:
    before = ctypes.string_at(owner + start, size)
    change()
    changes = list(zip(before, ctypes.string_at(owner + start, size), strict=True))
    return start + _find(what, lambda at: changes[at] == (0, 1), step=1, end=size)


def origin(address: int) -> int:
    """The mjSpec whose compiler settings an element uses, or 0."""
    settings = read_word(address + offsets().compiler)
    return settings and settings - layout.offset(layout.struct("mjSpec"), "compiler")


def delete(spec: Any, handle: Any) -> None:
    """Remove an element, by whichever call this version has."""
    if hasattr(spec, "delete"):
        spec.delete(handle)
    elif isinstance(handle, mujoco.MjsBody):
        spec.detach_body(handle)
    elif isinstance(handle, mujoco.MjsDefault):
        spec.detach_default(handle)
    else:
        handle.delete()


def _compiled(start: int) -> dict[str, dict[str, int]]:
    spec, fresh = (mujoco.MjSpec.from_string(_PROBE.format("")) for _ in range(2))
    delayed = [each for each in (*spec.actuators, *spec.sensors) if hasattr(each, "nsample")]
    for index, each in enumerate(delayed):
        each.nsample = 5 + index
    model = spec.compile()

    def column(of: Any, kind: str, at: int) -> list[int]:
        return [integer(element(each) + at).value for each in getattr(of, kind)]

    def find(kind: str, name: str) -> int:
        values = getattr(model, name).tolist()
        return _find(name, lambda at: column(spec, kind, at) == values, 4, start)

    found = {
        kind: {name: find(kind, name) for name in names if hasattr(model, name)}
        for kind, names in _COMPILED.items()
    }
    for kind, columns in found.items():
        first = getattr(spec, kind)[0]
        others = [
            at
            for at in range(start, target(first) - element(first), 4)
            if at not in columns.values()
        ]
        for name, values in _carried(model, kind, len(getattr(spec, kind))).items():
            unset = [0 if name == "history_size" else -1] * len(values)
            fitting = (
                at
                for at in others
                if (column(spec, kind, at), column(fresh, kind, at)) == (values, unset)
            )
            columns |= {f"{name}{number}": at for number, at in enumerate(fitting)}
    return found


def _carried(model: Any, kind: str, count: int) -> dict[str, list[int]]:
    """Newer versions carry over applied forces, active equalities and delay buffers by these."""
    values = {"last_index": list(range(count))}
    if hasattr(model, starts := f"{kind[:-1]}_historyadr"):
        values["history_start"] = getattr(model, starts).tolist()
        ends = [*model.actuator_historyadr, *model.sensor_historyadr, model.nhistory]
        values["history_size"] = [ends[ends.index(at) + 1] - at for at in values["history_start"]]
    return values


def _lists(size: int) -> dict[str, int]:
    """Empty unless adding an element shows at once in its list."""
    spec = mujoco.MjSpec()
    owner, found = read_word(spec._address), {}
    for name, kind in kinds().items():
        holder = target(spec.worldbody) if kind.in_body else spec._address
        made = [read_word(call(kind.adder, holder, None)) + OBJECT_START for _ in range(3)]
        world = [_object(spec.worldbody)] if name == "bodies" else []
        try:
            found[name] = _find_list(name, owner, world + made, end=size)
        except Unconfirmed:
            return {}
    return found


def _copy_flag(spec: Any) -> int:
    def follows(at: int) -> bool:
        seen = []
        for value in (False, True, False):
            spec.copy_during_attach = value
            seen.append(ctypes.string_at(owner + at, 1))
        return seen == [b"\0", b"\1", b"\0"]

    owner = read_word(spec_address(spec))
    return _find("copy_during_attach", follows, step=4)


def _pending_keys(last: int) -> dict[str, int | None]:
    """What deleting a body changes if there are keyframes, and compiling changes back."""
    keys = '<keyframe><key name="k" qpos="0 0 0 1 0 0 0 1 1"/></keyframe>'
    spec = mujoco.MjSpec.from_string(_PROBE.format(keys))
    vector = read_word(spec._address) + last - VECTOR
    is_filled = []
    contents: list[bytes] = []
    for change in (spec.compile, lambda: delete(spec, spec.bodies[2]), spec.compile):
        change()
        is_filled.append(read_word(vector) != read_word(vector + WORD))
        contents += (ctypes.string_at(element(k), target(k) - element(k)) for k in spec.keys)
    if is_filled == [False, True, False]:
        return {"pending_keys": last - VECTOR, "key_is_pending": None}
    history = list(zip(*contents, strict=True))
    flag = _find("pending keyframes", lambda at: history[at] == (0, 1, 0), 4, end=len(history))
    return {"pending_keys": None, "key_is_pending": flag}


def _paths() -> dict[str, int]:
    spec = mujoco.MjSpec()
    tendon = spec.add_tendon()
    around, pulley = tendon.wrap_geom("round", "side"), tendon.wrap_pulley(2.625)
    divisor = struct.pack("d", 2.625)
    return {
        "path": _find_list("paths", element(tendon), [_object(around), _object(pulley)]),
        "coefficient": _find(
            "paths", lambda n: ctypes.string_at(element(pulley) + n, 8) == divisor
        ),
        "side_site": _find_string("paths", element(around), "side"),
        "wrap_struct": target(around) - element(around),
    }


def _defaults(spec: Any) -> dict[str, int]:
    main, outer, inner, other = (element(spec.find_default(n)) for n in ("main", "a", "inner", "c"))
    return {
        "defaults": _find_list("defaults", read_word(spec._address), (main, outer, inner, other)),
        "default_parent": _find("defaults", lambda at: read_word(inner + at) == outer),
        "default_id": _find(
            "defaults",
            lambda at: (integer(inner + at).value, integer(other + at).value) == (2, 3),
            4,
        ),
        "default_name": _find_string("defaults", inner, "inner"),
    }


@functools.cache
@callbacks_paused()
def offsets() -> Offsets:
    """Raises Unconfirmed unless everything is found."""
    spec, parent = mujoco.MjSpec.from_string(_PROBE.format("")), mujoco.MjSpec()
    if spec_address(spec) != spec._address:
        raise Unconfirmed("its bindings keep their pointers in another way")
    owner, header = read_word(spec._address), layout.struct("mjsElement").itemsize
    flags = {"is_compiled": _find_flag("compilation", owner, spec.compile, header, 64)}
    flags["copy_during_attach"] = last = _copy_flag(spec)

    geom, frame = element(spec.geoms[0]), spec.worldbody.add_frame()
    spec.geoms[0].set_frame(frame)
    settings = spec._address + layout.offset(layout.struct("mjSpec"), "compiler")
    compiler = _find("compiler settings", lambda at: read_word(geom + at) == settings)
    spec.compile()
    found: dict[str, Any] = {
        "name": _find_string("names", geom, "round"),
        "frame": _find("frames", lambda at: read_word(geom + at) == _object(frame)),
        "compiled": _compiled(start=compiler + WORD),
        "lists": _lists(last),
        **_pending_keys(last // WORD * WORD),
        **_paths(),
        **_defaults(spec),
    }
    # Attaching sets a flag, and makes two specs share the elements that are not in a body.
    motor = element(spec.actuators[0])
    ones = [at for at in range(compiler, compiler + 4 * WORD, 4) if integer(motor + at).value == 1]
    # Some versions free the shared elements twice, so these two are never freed.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((spec, parent)))
    attach = functools.partial(parent.attach, spec, frame=parent.worldbody.add_frame())
    with contextlib.suppress(Unconfirmed):  # MuJoCo 3.3.0 has no such flag.
        flags["is_attached"] = _find_flag("attachment", owner, attach, last, WORD)
    shared = _find("references", lambda at: at in ones and integer(motor + at).value == 2, step=4)
    return Offsets(compiler=compiler, references=shared, flags=flags, **found)
