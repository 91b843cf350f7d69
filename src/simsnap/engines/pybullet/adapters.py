"""The objects through which users hold a connection. Each refers to its world."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from simsnap.capture.adapter import Adapter, References
from simsnap.engines.pybullet import _native, connection_owners
from simsnap.engines.pybullet._native import Connection
from simsnap.engines.pybullet.hooks import ClientId
from simsnap.engines.pybullet.remote import RemoteAdapter, RemoteWorld, remote_world
from simsnap.engines.pybullet.world_adapter import WorldAdapter
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Node

import pybullet
from pybullet_utils.bullet_client import BulletClient

World = Connection | RemoteWorld


@dataclass(eq=False)
class UsedWorlds:
    """Those that the simulation's code reaches through the module."""

    worlds: list[World]
    #: The attributes that hold their ids as plain numbers: a `__dict__`, the name and the id.
    numbers: list[tuple[dict[str, Any], str, int]]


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
    def describe(self, obj: Any, state: Any, writer: Any) -> Node:
        return Node("", "")

    @staticmethod
    def _referring_to(world: World | None) -> tuple[None, References]:
        return None, {"world": world} if world else None


class _Id(_Holder):
    hidden = None

    def save(self, obj: ClientId) -> tuple[None, References]:
        return self._referring_to(world_of(obj))


class _Client(_Holder):
    hidden = frozenset({"_client", "_pid"})

    def save(self, obj: BulletClient) -> tuple[None, References]:
        world = world_of(obj._client)
        if type(obj._client) is int and isinstance(world, Connection):
            connection_owners.note_holder(world, obj)
        return self._referring_to(world)


class _Module(_Holder):
    """Stands for the connection that the simulation uses without holding its id."""

    hidden = None
    last = True

    def save(self, obj: Any, objects: Sequence[object] = ()) -> tuple[None, References]:
        return self._referring_to(world_of_module(objects))


class _Used(_Holder):
    hidden = None

    def save(self, obj: UsedWorlds) -> tuple[None, References]:
        return None, {f"world{place or ''}": each for place, each in enumerate(obj.worlds)}

    def attach(self, obj: UsedWorlds, node: Node, references: Any) -> None:
        """The saved instance's numbers would lead to its connections."""
        for attributes, name, number in obj.numbers:
            attributes[name] = number
