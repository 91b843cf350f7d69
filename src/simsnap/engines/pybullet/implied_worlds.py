"""Which connections a simulation's code uses by calling the module, without holding them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from types import FunctionType, ModuleType
from typing import Any

from simsnap.capture.global_use import Uses, uses_of
from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet._native import Connection
from simsnap.engines.pybullet.adapters import Number, UsedWorlds, id_of, world_of, world_of_module
from simsnap.engines.pybullet.call_effects import ON_A_WORLD
from simsnap.engines.pybullet.call_sites import DEFAULT, UNKNOWN, Source, calls_in
from simsnap.engines.pybullet.copies import WITHOUT_ID
from simsnap.engines.pybullet.hooks import ClientId
from simsnap.engines.pybullet.journal_records import function_numbers
from simsnap.model.errors import UnsupportedError

import pybullet

_USUAL_NAMES = {"pybullet", "p", "pb"}

_Site = tuple[Source, frozenset[str], dict[str, Any]]


def used_worlds(names: set[str], users: Sequence[object], held: Sequence[object]) -> object | None:
    """The worlds that calls of the functions `names` reach, except those in `held`."""
    held_ids = {client for client in map(id_of, held) if client is not None}
    numbers: dict[tuple[int, str], Number] = {}
    clients: list[int | None] = []
    unclear: list[object] = []
    shared_because = None
    for user in users:
        for source, functions, namespace in _sites(uses_of(user), frozenset(names)):
            if source is DEFAULT and held_ids and not _reaches_first_client(user, functions):
                continue
            client, holder = _value(source, user, namespace)
            clients.append(client)
            if client is None:
                unclear.append(user)
            if client is None or client < 0:
                continue
            if holder is not None:
                name = source.attributes[-1]
                numbers[id(holder), name] = Number(holder, name, client, world_of(client))
            if holder is None or source.is_global:
                shared_because = _with_fixed_id(user, functions, source)
    has_module = any(each is pybullet for each in held)
    known = [each for each in dict.fromkeys(clients) if each is not None]
    if clients and not (known or held_ids or has_module):
        known = _only_client(users[0])
        shared_because = f"the code of {_name_of(users[0])} does not tell where it keeps its id"
    worlds = [world for each in known if each not in held_ids and (world := world_of(each))]
    stands_for_them = len(_native.open_ids()) == 1 or (known == [0] and not numbers)
    if worlds and has_module and stands_for_them and [world_of_module(held)] == worlds:
        return None
    if worlds or any(each.world for each in numbers.values()):
        shared_because = shared_because or _with_hidden_number(unclear, list(numbers.values()))
        return UsedWorlds(worlds, list(numbers.values()), shared_because)
    for world in map(world_of, known if shared_because else ()):
        if isinstance(world, Connection):
            world.notes[WITHOUT_ID] = shared_because
    return None


def _with_fixed_id(user: object, functions: frozenset[str], source: Source) -> str:
    how = "without an id" if source is DEFAULT else "with an id that is no attribute of its own"
    return f"{_name_of(user)} calls pybullet.{min(functions)} {how}"


def _with_hidden_number(unclear: list[object], numbers: list[Number]) -> str | None:
    """Where ids are plain numbers, code that cannot be followed may have one more of them."""
    clients = {each.client for each in numbers}
    for user in unclear:
        if type(user).__dictoffset__ and not any(each.holder is user for each in numbers):
            for name, value in object.__getattribute__(user, "__dict__").items():
                if type(value) is int and value in clients:
                    return f"{_name_of(user)}.{name} may be a connection's id as a plain number"
    return None


def _name_of(user: Any) -> str:
    return str((user if isinstance(user, FunctionType | ModuleType) else type(user)).__name__)


@functools.lru_cache(maxsize=1024)
def _sites(uses: Uses, names: frozenset[str]) -> list[_Site]:
    """Each source of an id in the code, with the functions that get it and the code's globals."""
    sites: list[_Site] = []
    unplaced = set(names & uses.calls["pybullet"])
    for code, namespace in uses.callers.items():
        aliases = {name for name, value in list(namespace.items()) if _is_pybullet_s(name, value)}
        if "pybullet" in code.co_names or code.co_freevars:
            aliases |= _USUAL_NAMES  # A function may have imported it.
        calls = [each for each in calls_in(code, frozenset(aliases)) if each[0] in names]
        unplaced -= {function for function, _ in calls}
        for source in {source for _, source in calls}:
            functions = frozenset(function for function, each in calls if each == source)
            sites.append((source, functions, namespace))
    if unplaced:
        sites.append((UNKNOWN, frozenset(unplaced), {}))
    return sites


def _is_pybullet_s(name: str, value: object) -> bool:
    return value is pybullet or (name in ON_A_WORLD and value is vars(pybullet).get(name))


def _reaches_first_client(user: object, functions: frozenset[str]) -> bool:
    """Code that holds a connection often has calls without an id that never run, as for a GUI."""
    first = next((each for each in _native.connections() if each.id == 0), None)
    if first is None:
        return "stepSimulation" in functions
    numbers = function_numbers()
    # Reading it does not make it a part of the simulation, but a copy must not read the original.
    if read := frozenset(each for each in functions if first.read_without_id(numbers[each])):
        first.notes[WITHOUT_ID] = _with_fixed_id(user, read, DEFAULT)
    if "stepSimulation" in functions:
        return first.used_by_default or first.opened_early
    return any(first.called_without_id(numbers[each]) for each in functions)


def _value(source: Source, user: object, namespace: dict[str, Any]) -> tuple[int | None, object]:
    """The id, and the object whose `__dict__` has it as a plain number. Runs no code of the user's.

    The id is -1 if there is nothing to capture, and None if it cannot be told.
    """
    if not source.is_global and source.variable != "self":
        return source.number, None
    value = namespace.get(source.variable or "") if source.is_global else user
    holder = home = None
    for name in source.attributes:
        home = next((each for each in _namespaces(value) if name in each), {name: UNKNOWN})
        holder, value = value, home[name]
    if type(value) is int or (type(value) is ClientId and source.is_global):
        return value, holder if type(home) is dict and type(value) is int else None
    # The simulation holds a ClientId of its own, unless that is excluded.
    return -1 if home and (value is None or type(value) is ClientId) else None, None


def _namespaces(value: object) -> Iterator[Any]:
    if type(value).__dictoffset__:
        yield object.__getattribute__(value, "__dict__")
    yield from map(vars, type(value).__mro__)


def _only_client(user: Any) -> list[int]:
    clients = _native.open_ids()
    if len(clients) > 1:
        raise UnsupportedError(
            f"{_name_of(user)} calls PyBullet, which has {len(clients)} connections, "
            "and its code does not tell which it uses; put the id that `connect` returned in the "
            "simulation"
        )
    return clients
