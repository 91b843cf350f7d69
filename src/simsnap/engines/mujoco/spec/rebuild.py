"""Makes a spec fit a description: a new one, or the live one if deleting and writing will do."""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Collection, Mapping
from typing import Any

from simsnap.engines._kit.memory import read_word, write_word
from simsnap.engines.mujoco import layout
from simsnap.engines.mujoco.library import callbacks_paused
from simsnap.engines.mujoco.spec import hidden_layout, memory
from simsnap.engines.mujoco.spec.layout import default_members, kinds
from simsnap.engines.mujoco.spec.memory import call, encoded, target
from simsnap.engines.mujoco.spec.tables import (
    Addresses,
    Description,
    Reading,
    difference,
    fields,
    location,
    relations,
    same,
)
from simsnap.model.errors import UnsupportedError

import mujoco

# Older versions cannot delete a frame, and MuJoCo deletes plugin instances as it sees fit.
_NEVER_DELETED = ("frames", "plugins")
_SCAFFOLD = "simsnap scaffold/"


def build(saved: Description) -> tuple[Any, Reading]:
    """A new spec that equals the description, and a reading of it; or an UnsupportedError."""
    spec = mujoco.MjSpec()
    if saved.flag("is_attached"):
        # Its elements are its parent's. MuJoCo refuses to compile it, whatever it holds.
        flag = read_word(spec._address) + hidden_layout.offsets().flags["is_attached"]
        ctypes.c_bool.from_address(flag).value = True
        return spec, Reading(spec)
    if saved.obstacle:
        raise _refusal(saved.obstacle)
    rows = _add_rows(spec, saved)
    _relate(saved, rows)
    _write(spec, saved, rows, compiled=False)
    for table in saved.tables.values():
        named = {*table.get("plugin_name", ()), *table.get("plugin_plugin_name", ())}
        for plugin in named - {""}:
            spec.activate_plugin(plugin)
    for handle, config in zip(spec.plugins, saved.configs, strict=True):
        if config:
            handle.config = dict(config)
    if saved.flag("is_compiled"):
        _compile(spec)
        # Compiling may add or remove elements, and then the addresses would be stale.
        if any(len(getattr(spec, name)) != len(rows[name]) for name in kinds()):
            raise _refusal("compiling it adds or removes elements; save after `recompile`")
    _write(spec, saved, rows, compiled=True)
    built = Reading(spec)
    if column := difference(saved, built.description):
        raise _refusal(f"its {column} come out differently")
    return spec, built


def _refusal(reason: str) -> UnsupportedError:
    return UnsupportedError(
        f"this MjSpec has other elements than the saved one, which cannot be built again: {reason}"
    )


def _compile(spec: Any) -> None:
    """It numbers the elements, for `bind` and `recompile`. The user has seen its warnings."""
    try:
        with callbacks_paused(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise _refusal(f"it does not compile ({' '.join(str(error).split())})") from error


def _add_rows(spec: Any, saved: Description) -> Addresses:
    tables = saved.tables
    rows = {"spec": [spec._address], "origins": _add_origins(spec, saved.count("origins"))}
    classes = rows["defaults"] = [call("mjs_getSpecDefault", spec._address)]
    for row in range(1, saved.count("defaults")):
        # Attaching can give two classes one name, which adding refuses.
        parent = classes[max(tables["defaults"]["parent"][row], 0)]
        name = tables["defaults"]["name"][row]
        added = call("mjs_addDefault", spec._address, encoded(name), parent)
        classes.append(added or call("mjs_addDefault", spec._address, b"%d/" % row, parent))
    for name, (offset, _) in default_members().items():
        rows[name] = [read_word(each + offset) for each in classes]
    for name, kind in kinds().items():
        rows[name] = [target(spec.worldbody)] if name == "bodies" else []
        for row in range(len(rows[name]), saved.count(name)):
            owner = rows["bodies"][tables[name]["parent"][row]] if kind.in_body else spec._address
            rows[name].append(call(kind.adder, owner, None))
    tendons = (rows["tendons"][row] for row in tables["wraps"]["tendon"])
    rows["wraps"] = [call("mjs_wrapSite", tendon, b"") for tendon in tendons]
    return rows


def _add_origins(spec: Any, count: int) -> list[int]:
    """Empty specs, attached so that `spec` knows them and keeps them alive."""
    origins = []
    spec.copy_during_attach = True
    # All are alive at once, since some versions tell them apart by their addresses.
    for empty in [mujoco.MjSpec() for _ in range(count)]:
        scaffold = spec.worldbody.add_body()
        frame = spec.attach(empty, prefix=_SCAFFOLD, frame=scaffold.add_frame())
        origins.append(hidden_layout.origin(hidden_layout.element(frame)))
        hidden_layout.delete(spec, scaffold)
        brought = spec.find_default(f"{_SCAFFOLD}main")
        # Before MuJoCo 4 it keeps the number that it had in its origin, and cannot be deleted.
        hidden_layout.integer(
            hidden_layout.element(brought) + hidden_layout.offsets().default_id
        ).value = 1
        hidden_layout.delete(spec, brought)
    return origins


def _relate(saved: Description, rows: Addresses) -> None:
    settings = layout.offset(layout.struct("mjSpec"), "compiler")
    for name, table in saved.tables.items():
        plugins = {leaf.name: leaf.offset for leaf in fields(name) if leaf.is_plugin}
        for column, other in relations(name).items():
            for struct, row in zip(rows[name], table[column].tolist(), strict=True):
                if row < 0:
                    continue
                related = rows[other][row]
                if column == "frame":
                    call("mjs_setFrame", read_word(struct), related)
                elif column == "default":
                    call("mjs_setDefault", read_word(struct), related)
                elif column == "origin":
                    write_word(
                        read_word(struct) + hidden_layout.offsets().compiler, related + settings
                    )
                elif column in plugins:
                    write_word(struct + plugins[column], read_word(related))


def _write(spec: Any, saved: Description, rows: Addresses, *, compiled: bool) -> None:
    """Write each value that differs; what compiling leaves only if `compiled`."""
    for name, table in saved.tables.items():
        left_by_compiling = ("is_compiled", *hidden_layout.offsets().compiled.get(name, ()))
        for leaf in fields(name):
            if leaf.is_plugin or leaf.name not in table:
                continue
            if leaf.name in left_by_compiling and not compiled:
                continue
            for struct, value in zip(rows[name], table[leaf.name], strict=True):
                address = location(leaf, struct)
                if not isinstance(leaf.kind, str):
                    ctypes.memmove(address, value.tobytes(), leaf.kind.itemsize)
                elif memory.read(leaf.kind, address, []) != value:
                    memory.write(leaf.kind, address, value)
    spec.assets.clear()
    spec.assets.update(saved.assets)
    spec.override_assets = saved.override_assets


def amend(
    spec: Any, live: Reading, saved: Description, kept: Mapping[str, Collection[int]]
) -> Reading | None:
    """Delete all but the `kept` elements, and write the values. None if that was not enough."""
    extra = [
        (name, handle)
        for name in kinds()
        for handle in getattr(spec, name)
        if target(handle) not in kept[name]
    ]
    if extra and not _delete(spec, live, extra):
        return None
    now = Reading(spec) if extra else live
    if not same_elements(saved, now.description):
        return None
    is_renamed = any(saved.tables[n]["name"] != now.description.tables[n]["name"] for n in kinds())
    _write(spec, saved, now.addresses, compiled=False)
    if saved.flag("is_compiled") and (extra or is_renamed):
        _compile(spec)
        if not same_elements(saved, (now := Reading(spec)).description):
            return None
        _write(spec, saved, now.addresses, compiled=False)
    amended = Reading(spec)
    return None if difference(saved, amended.description) else amended


def same_elements(one: Description, other: Description) -> bool:
    """Whether they have as many elements of each kind, related in the same way."""
    return one.flag("is_attached") == other.flag("is_attached") and all(
        one.count(name) == other.count(name)
        and all(same(table[column], other.tables[name][column]) for column in relations(name))
        for name, table in one.tables.items()
    )


def only_values_differ(one: Description, other: Description) -> bool:
    """Whether `amend` can turn one into the other by writing, with no compiling."""
    return (
        same_elements(one, other)
        and (one.configs, one.obstacle) == (other.configs, other.obstacle)
        and all(
            same(table[leaf.name], other.tables[name][leaf.name])
            for name, table in one.tables.items()
            for leaf in fields(name)
            if leaf.is_hidden or leaf.name == "name" or str(leaf.kind).endswith("VecVec")
        )
    )


def _delete(spec: Any, live: Reading, extra: list[tuple[str, Any]]) -> bool:
    """Those in a body go with it, and last, since MuJoCo then removes whatever names them."""
    bodies = {target(handle) for name, handle in extra if name == "bodies"}
    parts = ((n, h) for n, h in extra if kinds()[n].in_body)
    outermost = [
        (n, h) for n, h in parts if call("mjs_getParent", hidden_layout.element(h)) not in bodies
    ]
    ordered = [*((n, h) for n, h in extra if not kinds()[n].in_body), *outermost]
    is_safe = not live.description.obstacle and not live.description.flag("is_attached")
    if not is_safe or any(name in _NEVER_DELETED for name, _ in ordered):
        return False
    try:
        for _, handle in ordered:
            hidden_layout.delete(spec, handle)
    except ValueError:
        return False
    return True
