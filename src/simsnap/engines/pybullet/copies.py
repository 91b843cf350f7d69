"""Opens the connections of copies, and refuses a copy whose calls would reach the original."""

from __future__ import annotations

import weakref

from simsnap.engines.pybullet import _native, connection_owners
from simsnap.engines.pybullet._native import Connection
from simsnap.engines.pybullet.hooks import ClientId
from simsnap.engines.pybullet.journal_records import function_numbers
from simsnap.model.errors import UnsupportedError

import pybullet

#: A connection's note that the code of the simulation which was saved last leaves out its id.
WITHOUT_ID = "used without its id"


def refusal(cause: str) -> UnsupportedError:
    """For a copy that would share a world with its original."""
    return UnsupportedError(
        f"{cause}, so a copy would move the original's world; use a BulletClient, or keep the id "
        "that `connect` returned in an attribute and pass it to every call as `physicsClientId`"
    )


def open_for_copy(original: Connection) -> Connection:
    """An empty connection. It closes when the last id or object that holds it is dropped."""
    if original.called_without_id(function_numbers()["stepSimulation"]):
        raise refusal("stepSimulation is called without an id, on PyBullet's default connection")
    if cause := original.notes.get(WITHOUT_ID):
        raise refusal(cause)
    client = pybullet.connect(pybullet.DIRECT)
    if client < 0:
        raise UnsupportedError("PyBullet has no free client id for a copy; drop some copies first")
    connection: Connection | None = client.connection
    if connection is None:
        pybullet.disconnect(client)
        raise UnsupportedError(f"PyBullet cannot hold a copy, since {_native.why_no_heap()}")
    connection_owners.forget(connection)
    weakref.finalize(connection, _disconnect, connection.serial).atexit = False
    return connection


def id_for(connection: Connection | None) -> ClientId:
    """It keeps the connection open. A copy of a closed client has the id of none."""
    client = ClientId(connection.id if connection else -1)
    client.connection = connection
    return client


def keep_open(connection: Connection, holder: object) -> None:
    """For an object that has the id of a copy's connection only as a plain number."""
    weakref.finalize(holder, id_for, connection).atexit = False


def _disconnect(serial: int) -> None:
    # If the user has closed it, its id may be another's by now.
    if (client := _native.id_with_serial(serial)) is not None:
        pybullet.disconnect(client)
