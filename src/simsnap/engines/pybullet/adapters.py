"""The objects through which users hold a connection. Each refers to its world."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.protocols import Twins
from simsnap.engines.pybullet import _native, connection_owners, copies
from simsnap.engines.pybullet._native import Connection
from simsnap.engines.pybullet.hooks import ClientId
from simsnap.engines.pybullet.remote import RemoteAdapter, RemoteWorld, remote_world
from simsnap.engines.pybullet.world_adapter import WorldAdapter
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Node

import pybullet
from pybullet_utils.bullet_client import BulletClient

World = Connection | RemoteWorld


class Number(NamedTuple):
    """An attribute that holds a connection's id as a plain number."""

    holder: object
    name: str
    client: int
    world: World | None


@dataclass(eq=False)
class UsedWorlds:
    """Those that the simulation's code reaches through the module, and that it does not hold."""

    worlds: list[World]
    numbers: list[Number]
    #: Why the code of a copy would reach the same worlds, if it would.
    shared_because: str | None = None


def adapter_for(subject: object) -> Adapter | None:
    if subject is pybullet:
        return _Module()
    if subject is Connection:
        return WorldAdapter()
    if subject is RemoteWorld:
        return RemoteAdapter()
    if subject is UsedWorlds:
        return _Used()
    if subject is ClientId:
        return _Id()
    if isinstance(subject, type) and issubclass(subject, BulletClient):
        return _Client()
    return None


def world_of(client: int) -> World | None:
    """The world of the open connection with this id, if any. Raises if it cannot be captured."""
    if isinstance(client, ClientId) and client.connection:
        return client.connection if client.connection.is_open else None
    for connection in _native.connections():
        if connection.id == client and not isinstance(client, ClientId):
            return connection
    info = pybullet.getConnectionInfo(client)
    if not info["isConnected"]:
        return None
    if info["connectionMethod"] != pybullet.DIRECT:
        return remote_world(int(client))
    raise UnsupportedError(
        f"PyBullet's client {client} cannot be captured, since {_native.why_no_heap()}"
    )


def id_of(holder: object) -> int | None:
    """The id that a BulletClient or a ClientId stands for."""
    if isinstance(holder, BulletClient):
        client: int = holder._client
        return client
    return holder if isinstance(holder, ClientId) else None


def world_of_module(objects: Sequence[object]) -> World | None:
    """The one that the module stands for in a simulation with these adapted objects."""
    if any(isinstance(each, ClientId | UsedWorlds) for each in objects):
        return None
    for connection in _native.connections():
        if connection.id == 0 and connection.used_by_default:
            return connection
    if any(isinstance(each, BulletClient) for each in objects):
        return None
    clients = _native.open_ids()
    if len(clients) > 1:
        raise UnsupportedError(
            f"PyBullet has {len(clients)} connections, and the module does not tell which "
            "is meant; put the id that `connect` returned in the simulation"
        )
    return world_of(clients[0]) if clients else None


class _Holder(Adapter):
    """Its state is its world."""

    def describe(self, obj: Any, state: Any, writer: Any) -> Node:
        return Node("", "")

    @staticmethod
    def _referring_to(world: World | None) -> tuple[World | None, References]:
        return world, {"world": world} if world else None


class _Id(_Holder):
    hidden = None

    def save(self, obj: ClientId) -> tuple[World | None, References]:
        return self._referring_to(world_of(obj))

    def blank(self, obj: ClientId) -> None:
        """`load` makes it, once its connection is open."""

    def load(self, obj: ClientId | None, cls: type, node: Node, loader: Loader) -> ClientId:
        return copies.id_for(_world_in(loader.references(node))) if obj is None else obj

    def transfer(self, twin: Any, obj: ClientId, state: World | None, twins: Twins) -> Any:
        return copies.id_for(twins[state]) if twin is None else twin


class _Client(_Holder):
    hidden = frozenset({"_client", "_pid"})

    def save(self, obj: BulletClient) -> tuple[World | None, References]:
        world = world_of(obj._client)
        if type(obj._client) is int and isinstance(world, Connection):
            connection_owners.note_holder(world, obj)
        return self._referring_to(world)

    def blank(self, obj: BulletClient) -> BulletClient:
        client = object.__new__(type(obj))
        vars(client).update(_client=-1, _pid=os.getpid())
        return client

    def attach(self, obj: BulletClient, node: Node, references: Any) -> None:
        if obj._client == -1 and (world := _world_in(references)):
            obj._client = copies.id_for(world)

    def transfer(self, twin: Any, obj: BulletClient, state: World | None, twins: Twins) -> Any:
        if twin is None:
            twin = self.blank(obj)
            twin._client = copies.id_for(twins[state])
        return twin


class _Module(_Holder):
    """Stands for the connection that the simulation uses without holding its id."""

    hidden = None
    last = True

    def save(self, obj: Any, objects: Sequence[object] = ()) -> tuple[World | None, References]:
        return self._referring_to(world_of_module(objects))

    def blank(self, obj: Any) -> None:
        """`load` can tell whether it stands for a world."""

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if obj is None and (node.children or node.links):
            raise copies.refusal(
                "the pybullet module stands for a connection, and exists only once"
            )
        return pybullet

    def transfer(self, twin: Any, obj: Any, state: World | None, twins: Twins) -> Any:
        return NotImplemented if twin is None and state else obj


class _Used(_Holder):
    hidden = None

    def save(self, obj: UsedWorlds) -> tuple[None, References]:
        return None, {f"world{place or ''}": each for place, each in enumerate(obj.worlds)}

    def blank(self, obj: UsedWorlds) -> UsedWorlds:
        if obj.shared_because:
            raise copies.refusal(obj.shared_because)
        return UsedWorlds([], obj.numbers)

    def load(self, obj: UsedWorlds, cls: type, node: Node, loader: Loader) -> UsedWorlds:
        if copying := loader.copying:
            copied = set(map(id, copying.originals()))
            for number in obj.numbers:
                if id(number.holder) not in copied:
                    name = f"{type(number.holder).__name__}.{number.name}"
                    raise copies.refusal(f"PyBullet's id is in {name}, which the copy would share")
            obj.numbers = [_copied(each, copying.twin) for each in obj.numbers]
        return obj

    def attach(self, obj: UsedWorlds, node: Node | None, references: Any) -> None:
        """The saved instance's numbers would lead to its connections."""
        for number in obj.numbers:
            vars(number.holder)[number.name] = number.client

    def transfer(self, twin: Any, obj: UsedWorlds, state: None, twins: Twins) -> Any:
        if twin is None:
            twin = self.blank(obj)
            for number in obj.numbers:
                twins.state_of(number.holder)  # The tree explains one that was not captured.
            twin.numbers = [_copied(each, twins.__getitem__) for each in obj.numbers]
        twins.after(lambda: self.attach(twin, None, None))
        return twin


def _world_in(references: Any) -> Connection | None:
    return references.get("world") if references else None


def _copied(number: Number, twin_of: Callable[[Any], Any]) -> Number:
    holder, world = twin_of(number.holder), number.world and twin_of(number.world)
    if world:
        copies.keep_open(world, holder)
    return Number(holder, number.name, world.id if world else -1, world)
