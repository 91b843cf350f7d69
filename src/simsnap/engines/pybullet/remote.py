"""Worlds behind a GUI, shared-memory or network connection.

Their server runs in another thread or process, so a snapshot has only what the client's calls can
read and set. That is never everything, so saving and restoring warn.
"""

from __future__ import annotations

import contextlib
import functools
import os
from typing import NamedTuple

from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.capture.error_paths import warn_inexact
from simsnap.engines.pybullet import _native, remote_state
from simsnap.engines.pybullet.compat import GATE
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import pybullet


class RemoteWorld:
    """Stands for the world of the client with this id."""

    def __init__(self, client: int) -> None:
        self.id = client


remote_world = functools.cache(RemoteWorld)


class _ServerState:
    """What `saveState` keeps in a GUI's server: exact poses, and the contact points."""

    def __init__(self, client: int) -> None:
        self._client, self._made_in = client, self._era()
        self._id = pybullet.saveState(client)

    @staticmethod
    def _era() -> tuple[int, int]:
        """After a reset, its id may be that of a state of the user's."""
        return os.getpid(), _native.remote_resets()

    def restore(self) -> None:
        if self._made_in == self._era():
            with contextlib.suppress(pybullet.error):
                pybullet.restoreState(self._id, physicsClientId=self._client)

    def __del__(self) -> None:
        with contextlib.suppress(Exception):  # It may have disconnected, or Python be exiting.
            if self._made_in == self._era():
                pybullet.removeState(self._id, self._client)


class _State(NamedTuple):
    world: remote_state.World
    on_server: _ServerState | None


class RemoteAdapter(Adapter):
    hidden = None
    fallible = True

    def save(self, obj: RemoteWorld) -> tuple[_State, None]:
        _warn(obj)
        is_gui = pybullet.getConnectionInfo(obj.id)["connectionMethod"] == pybullet.GUI
        return _State(remote_state.read(obj.id), _ServerState(obj.id) if is_gui else None), None

    def ready(self, obj: RemoteWorld, state: _State) -> None:
        _require_fit(obj, state.world)

    def restore(self, obj: RemoteWorld, state: _State) -> None:
        remote_state.write_structure(obj.id, state.world)
        remote_state.write_motion(obj.id, state.world)
        if state.on_server:
            state.on_server.restore()
            # It matches bodies by their order, which replacing one may have changed.
            if not remote_state.has_motion(obj.id, state.world):
                remote_state.write_motion(obj.id, state.world)

    def engine(self, obj: RemoteWorld, state: _State | None) -> Engine:
        return GATE.engine("client calls")

    def describe(self, obj: RemoteWorld, state: _State, writer: Writer) -> Node:
        return remote_state.to_node(state.world)

    def check(self, obj: RemoteWorld, node: Node) -> None:
        _require_fit(obj, remote_state.from_node(node))

    def load(self, obj: RemoteWorld, cls: type, node: Node, loader: Loader) -> RemoteWorld:
        self.restore(obj, _State(remote_state.from_node(node), None))
        return obj

    def blank(self, obj: RemoteWorld) -> RemoteWorld:
        raise UnsupportedError(
            f"PyBullet's client {obj.id} is a GUI, shared-memory or network connection, which "
            "cannot be copied; connect with pybullet.DIRECT"
        )


def _require_fit(obj: RemoteWorld, world: remote_state.World) -> None:
    if not pybullet.isConnected(obj.id):
        raise MismatchError(f"PyBullet's client {obj.id} has disconnected; connect again first")
    if missing := remote_state.first_missing(obj.id, world):
        raise MismatchError(
            f"{missing} is no longer in the world, and PyBullet's client {obj.id} cannot make it "
            "again; load it first, or connect with pybullet.DIRECT"
        )
    _warn(obj)


def _warn(obj: RemoteWorld) -> None:
    warn_inexact(
        f"PyBullet's client {obj.id} is a GUI, shared-memory or network connection, which cannot "
        "read motor targets, pending forces, sleep timers, soft bodies or the order of contacts. "
        "A restored run may not go on exactly; connect with pybullet.DIRECT for that"
    )
