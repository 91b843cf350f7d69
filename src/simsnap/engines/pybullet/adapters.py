"""The objects through which users hold a connection. Each refers to its world."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from simsnap.capture.adapter import Adapter, References
from simsnap.engines.pybullet import _native, hooks
from simsnap.engines.pybullet._native import Connection
from simsnap.engines.pybullet.hooks import ClientId
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Node

import pybullet
from pybullet_utils.bullet_client import BulletClient

_MOST_CLIENTS = 1024


def adapter_for(subject: object) -> Adapter | None:
    if subject is pybullet:
        return _Module()
    if subject is Connection:
        from simsnap.engines.pybullet.world import WorldAdapter

        return WorldAdapter()
    if subject is ClientId:
        return _Id()
    if isinstance(subject, type) and issubclass(subject, BulletClient):
        return _Client()
    return None


def connection_of(client: int) -> Connection | None:
    """The open connection with this id, if any. Raises if it cannot be captured."""
    if isinstance(client, ClientId) and client.connection:
        return client.connection if client.connection.is_open else None
    for connection in _native.connections():
        if connection.id == client and not isinstance(client, ClientId):
            return connection
    info = pybullet.getConnectionInfo(client)
    if not info["isConnected"]:
        return None
    if info["connectionMethod"] != pybullet.DIRECT:
        raise UnsupportedError(
            f"PyBullet's client {client} is a GUI, shared-memory or remote connection, whose world "
            "is in another thread or process; connect with pybullet.DIRECT"
        )
    raise UnsupportedError(
        hooks.problem
        or f"PyBullet's client {client} connected before simsnap was imported, or when no "
        "addresses were left for its heap; import simsnap first"
    )


class _Holder(Adapter):
    def describe(self, obj: Any, state: Any, writer: Any) -> Node:
        return Node("", "")

    @staticmethod
    def _referring_to(connection: Connection | None) -> tuple[None, References]:
        return None, {"world": connection} if connection else None


class _Id(_Holder):
    hidden = None

    def save(self, obj: ClientId) -> tuple[None, References]:
        return self._referring_to(connection_of(obj))


class _Client(_Holder):
    hidden = frozenset({"_client", "_pid"})

    def save(self, obj: BulletClient) -> tuple[None, References]:
        return self._referring_to(connection_of(obj._client))


class _Module(_Holder):
    """Stands for the connection that the simulation uses without holding its id."""

    hidden = None
    last = True

    def save(self, obj: Any, objects: Sequence[object] = ()) -> tuple[None, References]:
        if any(isinstance(each, ClientId) for each in objects):
            return None, None
        has_client = any(isinstance(each, BulletClient) for each in objects)
        connections = _native.connections()
        for connection in connections:
            if connection.id == 0 and connection.used_by_default:
                return self._referring_to(connection)
        if has_client:
            return None, None
        for client in (0,) if connections else range(_MOST_CLIENTS):
            connection_of(client)
        if len(connections) > 1:
            raise UnsupportedError(
                f"PyBullet has {len(connections)} connections, and the module does not tell which "
                "is meant; put the id that `connect` returned in the simulation"
            )
        return self._referring_to(connections[0] if connections else None)
