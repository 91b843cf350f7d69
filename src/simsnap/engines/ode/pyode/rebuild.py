"""Restores a PyODE world from a tree, and gives each ODE object the wrapper that it needs."""

from __future__ import annotations

from typing import Any

from simsnap.capture.naming import name_of, split
from simsnap.capture.tree_access import Copying
from simsnap.engines.ode import _native
from simsnap.engines.ode.copying import Copy, outside_pointers
from simsnap.engines.ode.decode import Tables
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.layout.common import GEOMS, MESH_DATA, SPACES
from simsnap.engines.ode.layout.joints import JOINTS
from simsnap.engines.ode.pairing import Pointers
from simsnap.engines.ode.pyode import wrappers
from simsnap.engines.ode.pyode.wrappers import set_fields
from simsnap.engines.ode.rebuild import Rebuild
from simsnap.model.errors import FormatError, UnsupportedError


def _by_address(objects: list[Any]) -> dict[int, Any]:
    """Joints in groups are left out: their handles change, and a load makes them anew."""
    return {
        _native.handle_of(each): each
        for each in objects
        if wrappers.owns_object(each) and not wrappers.is_grouped(each)
    }


def classes_of(objects: list[Any]) -> dict[int, str]:
    """The wrappers' class names, by address. A script's module has another name when imported."""
    return {
        address: split(name_of(type(each)))[1] for address, each in _by_address(objects).items()
    }


def load(
    tables: Tables, world: Any, now: Inventory, inside: list[Any], held: dict[int, Any]
) -> Load:
    """`inside` are the simulation's objects; `held` the wrappers that the world leads to."""
    _check_wrappable(tables)
    classes = classes_of(inside)
    rebuild = Rebuild(tables, now, _anchors(tables, now, classes), _moved(tables), classes)
    for _, _, group in now.objects(["group"]):
        wrappers.disown_joints(held[group])
    return Load(world, tables, rebuild.run(), held | _by_address(inside))


def copy(tables: Tables, world: Any, original: Inventory, copying: Copying) -> Load:
    """`world` is a wrapper without an object. All the worlds of one copy share their wrappers."""
    _check_wrappable(tables)
    # A heightfield's wrapper points it at its own source of heights later.
    pointers = _moved(tables) | {
        (number, name): pointer
        for (number, name), pointer in outside_pointers(tables, original).items()
        if tables.kinds[number] == "heightfield_data" and tables.nodes[number].get("wrapper")
    }
    so_far: Copy = copying.notes.setdefault(tables.library, Copy())
    addresses = so_far.make(tables, original, pointers, copying, {})
    wrappers.set_handle(world, addresses[tables.roots[0]])
    shared = copying.notes.setdefault(Load, {})
    shared[_native.handle_of(world)] = world
    made = copying.notes[id(world)] = _CopyLoad(world, tables, addresses, shared)
    return made


def _moved(tables: Tables) -> Pointers:
    return {
        (number, "moved_callback"): wrappers.moved_callback()
        for number in tables.numbers.get("body", ())
        if tables.nodes[number].get("moved_callback") is not None
    }


def _anchors(tables: Tables, now: Inventory, classes: dict[int, str]) -> dict[int, int]:
    """The world, and the spaces and groups that the two simulations list at one place."""
    kinds = {address: kind for kind, _, address in now.objects()}
    if not tables.roots or tables.roots[0] not in tables.numbers.get("world", ()):
        raise FormatError("the snapshot of a world does not begin with that world")
    return {
        number: address
        for number, address in zip(tables.roots, now.state.roots, strict=False)
        if number >= 0 and tables.kinds[number] == kinds.get(address)
        if kinds[address] in ("world", "group", *SPACES)
        if kinds[address] == "world" or tables.nodes[number].get("wrapper") == classes[address]
    }


class Load:
    """The ODE objects have been changed; their wrappers follow as the tree asks for them."""

    def __init__(
        self, world: Any, tables: Tables, addresses: list[int], known: dict[int, Any]
    ) -> None:
        self._world, self._tables, self._addresses, self._wrappers = world, tables, addresses, known
        self.by_path = dict(zip(tables.paths(), addresses, strict=True))
        self._numbers = {address: number for number, address in enumerate(addresses)}
        self._grouped: list[Any] = []

    def wrapper(self, address: int, cls: type) -> Any:
        """The wrapper of an object that the tree has as a `cls`."""
        number = self._numbers[address]
        kind = self._tables.kinds[number]
        base, found = wrappers.class_for(kind), self._wrappers.get(address)
        if base is None or not issubclass(cls, base) or type(found) not in (cls, type(None)):
            raise FormatError(f"a {name_of(cls)} cannot stand for this {kind}")
        if found is None:
            found = self._wrappers[address] = wrappers.wrap(cls, kind, address)
            if kind in JOINTS and self._tables.value(number, "group") >= 0:
                self._grouped.append(found)
        return found

    def finish(self) -> None:
        """Make each wrapper hold the others that its ODE object needs."""
        tables, home = self._tables, _native.handle_of(self._world)
        orphans = {
            at: each for at, each in wrappers.orphans.pop(home, {}).items() if at in self._numbers
        }
        for number, kind in enumerate(tables.kinds):
            address, cls = self._addresses[number], wrappers.class_for(kind)
            if kind in ("body", *GEOMS, *MESH_DATA) and cls and self._wrappers.get(address) is None:
                orphans[address] = self.wrapper(address, cls)
        if orphans:
            wrappers.orphans[home] = orphans
        for number, kind in enumerate(tables.kinds):
            if (wrapper := self._wrappers.get(self._addresses[number])) is not None:
                set_fields(wrapper, self._held(number, kind, self._addresses[number] in orphans))
        groups = tables.lists(JOINTS, "group", "world_rank")
        for group in tables.numbers.get("group", ()):
            joints = [self._at(joint) for joint in reversed(groups.get(group, ()))]
            if (wrapper := self._at(group)) is not None:
                set_fields(wrapper, {"joints": [each for each in joints if each is not None]})

    def _at(self, number: int) -> Any:
        return None if number < 0 else self._wrappers.get(self._addresses[number])

    def _held(self, number: int, kind: str, is_orphan: bool) -> dict[str, Any]:
        # PyODE keeps the space that a geom was made in, which need not be the one that it is in.
        names = ("world", "body", "inner", "data", *(["space"] if is_orphan else []))
        table = self._tables.columns[kind]
        held = {name: self._at(self._tables.value(number, name)) for name in names if name in table}
        if kind in JOINTS:
            for index in (0, 1):
                body = self._tables.library.call("dJointGetBody", self._addresses[number], index)
                held[f"body{index + 1}"] = self._wrappers.get(body)
        return held

    def abandon(self) -> None:
        """The load has failed, and the joints that it put in groups are about to go."""
        for joint in self._grouped:
            wrappers.disown(joint)


class _CopyLoad(Load):
    """A copy that fails has no backup to undo it; it is only dropped."""

    def finish(self) -> None:
        super().finish()
        self._grouped.clear()
        wrappers.note_copy(self._world)

    def __del__(self) -> None:
        self.abandon()


def _check_wrappable(tables: Tables) -> None:
    for kind, numbers in tables.numbers.items():
        if kind != "world" and wrappers.class_for(kind) is None:
            raise FormatError(f"the snapshot has a {kind}, which this PyODE cannot hold")
        if kind == "group" and not all(tables.nodes[each].get("wrapper") for each in numbers):
            raise UnsupportedError(
                "the world had joints in a JointGroup outside the simulation, which cannot be "
                "told from others here; put the group in the simulation and save again"
            )
        if kind in (*SPACES, "transform") and tables.columns[kind]["cleanup"].any():
            raise FormatError(f"a {kind} would destroy geoms that PyODE owns")
