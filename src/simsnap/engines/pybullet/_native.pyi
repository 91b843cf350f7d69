from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

class Tape:
    gap: str | None  # Why it was given up.
    version: int  # Only its copies have the same, until one of them changes.
    def read(self) -> bytes: ...
    def append(self, records: bytes) -> None: ...

class Journal:
    """See native/journal.hpp."""

    calls: Tape
    building: Tape
    starts_midway: bool
    spans_resets: bool
    caches_files: bool
    has_soft_bodies: bool
    def rendering(self) -> bytes: ...
    def note_rendering(self, argument_set: int, record: bytes) -> None: ...
    def files(self, of_building: bool = False) -> list[tuple[int, bytes, bytes]]:
        """Each file's position in `calls` or in `building`, path and contents."""

class State:
    """A connection's heap, globals and journal at one moment."""

    journal: Journal
    search_path: bytes
    counters: tuple[int, int]  # See native/globals.hpp.
    kinds_of_calls: int  # See native/connection.hpp.
    notes: dict[str, Any]  # Its connection's.
    def first_paths(self) -> set[bytes]:
        """Of the files that its connection had read before its first step."""
    def query(self, function: int, *args: Any) -> Any:
        """Call a getter on this state. The live one is set aside until its next use."""
    def read_fields(self, steps: int = 0) -> Sequence[bytes]:
        """The tables, as they are this many steps later. Raises Unreachable."""
    def try_own_fields(self) -> None:
        """Raise unless its fields can be written back into this very state."""

class Unreachable(Exception):
    """The world has something that fields do not cover. The text completes "replay because"."""

class Connection:
    """A DIRECT connection, open or closed."""

    id: int
    journal: Journal
    serial: int  # Unlike its id, never used again.
    is_open: bool
    calls_running: int
    escaped_by: str | None
    used_by_default: bool
    opened_early: bool  # Before simsnap was imported.
    lacks_blocks: bool  # It was, and cannot be saved until `adopt_early`.
    search_path: bytes
    notes: dict[str, Any]  # For what Python knows of it. They are dropped when it disconnects.
    def called_without_id(self, function: int) -> bool:
        """Whether the function has changed it in a call without a `physicsClientId`."""
    def read_without_id(self, function: int) -> bool: ...
    def take_over(self, state: State, fields: Sequence[bytes]) -> None:
        """Use up what `state.read_fields` gave, and take the state's journal and settings too."""
    def take_counters(self, state: State) -> None: ...
    def adopt_early(self) -> None:
        """List the memory and the files that it had before simsnap was imported."""
    def save(self) -> State: ...
    def restore(self, state: State) -> None: ...
    def resume(self) -> None:
        """Drop what `State.query` put in the heap."""
    def rebuild(self) -> None:
        """Start again from an empty world and an empty journal."""
    def holds(self, address: int) -> bool: ...

class Replay:
    """Makes calls that are not recorded, and builds the connection's journal by hand."""

    first_missing: bytes
    counters: tuple[int, int]  # Shared with no other connection until the next restore.
    def __init__(self, connection: Connection) -> None: ...
    def shelve(self, path: bytes, contents: bytes | None, noted: bool) -> None:
        """Let the calls open a file; with `noted`, enter it in the journal too."""
    def call(self, function: int, kwargs: dict[str, Any], record: bytes) -> Any:
        """`record`, unless empty, enters the building calls if the call builds the world."""
    def write_fields(self, fields: Sequence[bytes]) -> None:
        """Write untrusted tables into a world that has only been built. An error breaks it."""
    def set_next_bodies(self, ids: Sequence[int]) -> None: ...
    def set_next_constraint(self, number: int) -> None: ...
    def repeat_textures(self, originals: Sequence[int]) -> None:
        """Give out one more id for each of these textures."""
    def change_settings(self, threshold: float, caching: int, search_path: bytes) -> None: ...
    def change_search_path(self, search_path: bytes) -> None: ...
    def note_counters(self) -> None:
        """Tell the journal that its calls leave the counters as they are now."""

def install(
    module: ModuleType,
    effects: dict[str, str],
    builders: dict[str, tuple[str, ...]],
    make_id: Callable[[int, Connection | None], int],
    on_reset: Callable[[Connection], None],
    journal_limit: int,
) -> None: ...
def define_table(name: str, places: list[int], written: list[int], flags: list[int]) -> None:
    """See native/fields/tables.hpp."""

def why_no_heap() -> str:
    """The cause and the remedy, for a DIRECT client that has no `Connection`."""

def remote_resets() -> int:
    """How often a GUI or remote connection was opened or reset."""

def begin_restore() -> None:
    """The connections that are restored from now on go on sharing their counters."""

def connections() -> list[Connection]: ...
def id_with_serial(serial: int) -> int | None:
    """Of the connection with that serial, if it is open."""

def open_ids() -> list[int]:
    """Of every kind of connection."""

def function_names() -> list[str]: ...
def signatures(function: int) -> list[tuple[str, list[str]]]:
    """Each argument format that a function tries, with its keywords."""
