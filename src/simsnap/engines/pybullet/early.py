"""Connections that were opened before `import simsnap`, as in a notebook.

What such a connection allocated until then is in the system's heap. To learn which blocks those
are, a forked process disconnects and notes what that frees. Snapshots then copy them too.
"""

from __future__ import annotations

import ctypes
import weakref
from array import array
from collections.abc import Iterator

from simsnap.engines.pybullet._native import Connection, State
from simsnap.engines.pybullet.fields.inventory import SOLVER, WORLD
from simsnap.engines.pybullet.fields.memory import string_growth
from simsnap.engines.pybullet.fields.server import Server
from simsnap.engines.pybullet.trial import BeforeCall, try_in_child
from simsnap.model.errors import FormatError, UnsupportedError

_DEFORMABLE_SOLVER, _REDUCED_SOLVER, _RAY_THREADS = 4248, 4256, 4928
_INNER_SOLVER = 1424
_BUILT_IN_PLUGINS = 4
_FILE_CACHE, _FILE_SIZE = 24632, 8

#: The first state that is known of a world whose journal does not tell how it was built.
first_states: weakref.WeakKeyDictionary[Connection, State] = weakref.WeakKeyDictionary()
# No id refers to these, and their first states must last while they are open.
_open: list[Connection] = []


def inherit_blocks(connection: Connection) -> None:
    """Make the connection ready for its first save."""
    server = Server(connection)
    if server.plugin_pool().in_use().sum() > _BUILT_IN_PLUGINS:
        raise UnsupportedError(
            f"loadPlugin gave PyBullet's client {connection.id} state outside the engine; "
            "use another connection for plugins"
        )
    try:
        blocks = try_in_child(lambda before_call: _list_blocks(server, before_call))
    except (FormatError, OSError):
        raise UnsupportedError(
            f"PyBullet's client {connection.id} connected before simsnap was imported, and a "
            "forked process failed to list its memory; import simsnap first"
        ) from None
    connection.inherit(array("Q", blocks).tolist())
    for path, contents in _cached_files(server):
        connection.note_file_read_earlier(path, contents)
    _open[:] = [*(each for each in _open if each.is_open), connection]
    first_states[connection] = connection.save()


def _list_blocks(server: Server, before_call: BeforeCall) -> bytes:
    before_call()
    # Those threads do not exist here, and the destructor would wait for them.
    server.memory.set_pointer(server.late_data + _RAY_THREADS, 0)
    return array("Q", set(server.memory.connection.list_outside_blocks(_leaks(server)))).tobytes()


def _leaks(server: Server) -> list[int]:
    """The objects that a step changes, but that PyBullet never frees."""
    memory = server.memory
    solver, world = (memory.pointer(server.data + each) for each in (SOLVER, WORLD))
    if memory.class_of(solver) == "btMultiBodyMLCPConstraintSolver":
        return [memory.pointer(solver + _INNER_SOLVER)]
    is_deformable = memory.class_of(world) == "btDeformableMultiBodyDynamicsWorld"
    if is_deformable and not memory.pointer(server.data + _DEFORMABLE_SOLVER):
        return [memory.pointer(server.data + _REDUCED_SOLVER)]
    return []


def _cached_files(server: Server) -> Iterator[tuple[bytes, bytes]]:
    """PyBullet does not open these again, so the journal would never see them."""
    memory = server.memory
    files = memory.call("_ZN15b3PluginManager18getFileIOInterfaceEv", server.plugins)
    if not files or memory.class_of(files) != "WrapperFileIO":
        return
    paths = memory.map_keys(files + _FILE_CACHE, 16 + string_growth())
    for path, value in zip(paths, memory.map_values(files + _FILE_CACHE, 8), strict=True):
        file = memory.pointer(value)
        contents = ctypes.string_at(memory.pointer(file), memory.integer(file + _FILE_SIZE))
        yield ctypes.string_at(memory.pointer(path)), contents
