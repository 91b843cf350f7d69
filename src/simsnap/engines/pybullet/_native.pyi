import enum
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

class Effect(enum.Enum):
    NONE = ...
    CHANGE = ...
    MOTOR = ...
    LASTING = ...
    LOAD = ...
    BODIES = ...
    SOFT_BODY = ...
    SOFT_QUERY = ...
    KINEMATICS = ...
    SETTING = ...
    PARAMETER = ...
    RENDERING = ...
    RESET = ...
    CONNECT = ...
    OBSOLETE = ...
    ESCAPE = ...
    START_LOG = ...
    UNWRAPPED = ...

class State:
    """A connection's heap, globals and journal at one moment."""

    gap: str | None  # Why the journal was given up.
    outline_gap: str | None
    has_soft_bodies: bool
    replay_because: str | None  # None until fields were tried, and empty if they suffice.
    fields: bytes  # As that trial read them.
    spans_resets: bool
    starts_midway: bool  # The journal begins in a world that was built before simsnap's import.
    search_path: bytes
    counters: tuple[int, int]  # See native/counters.hpp.
    def calls(self) -> bytes: ...
    def outline(self) -> bytes:
        """Those of the calls that build the world."""
    def rendering(self) -> bytes: ...
    def files(self, of_outline: bool = False) -> list[tuple[int, bytes, bytes]]:
        """Each file's position in `calls` or in `outline`, path and contents."""
    def view(self) -> Connection:
        """Put this state in its connection's heap. The live one is set aside until its next use."""
    def query(self, function: int, *args: Any) -> Any:
        """Call a getter on this state, after `view`."""

class Connection:
    """A DIRECT connection, open or closed."""

    id: int
    serial: int  # Unlike its id, never used again.
    is_open: bool
    calls_running: int
    escaped_by: str | None
    used_by_default: bool
    opened_early: bool  # Before simsnap was imported.
    lacks_blocks: bool  # It was, and cannot be saved until `inherit`.
    search_path: bytes
    client: int  # The address of its PhysicsDirect.
    def called_without_id(self) -> set[str]:
        """The functions that have changed it in calls without a `physicsClientId`."""
    def list_outside_blocks(self, leaks: Sequence[int]) -> list[int]:
        """The system's blocks that it owns. This destroys it, so call it in a forked process."""
    def inherit(self, blocks: Sequence[int]) -> None: ...
    def note_file_read_earlier(self, path: bytes, contents: bytes) -> None: ...
    def save(self) -> State: ...
    def restore(self, state: State) -> None: ...
    def resume(self) -> None:
        """Drop what `State.view` put in the heap."""
    def rebuild(self) -> None:
        """Start again from an empty world and an empty journal."""
    def heap(self) -> tuple[int, memoryview]:
        """The heap's address and bytes, which last as long as this object.

        Only those in use can be read. For a connection opened early, this is all of memory.
        """
    def allocate(self, size: int) -> int: ...
    def call_inside(self, function: int, six_arguments: Sequence[int]) -> int:
        """Call the function of Bullet's at that address, as the server would."""
    def holds(self, address: int) -> bool: ...

class Replay:
    """Makes calls that are not recorded, and builds the connection's journal by hand."""

    first_missing: bytes
    counters: tuple[int, int]  # Shared with no other connection until the next restore.
    def __init__(self, connection: Connection) -> None: ...
    def shelve(self, path: bytes, contents: bytes | None, noted: bool) -> None:
        """Let the calls open a file; with `noted`, enter it in the journal too."""
    def call(self, function: int, kwargs: dict[str, Any], record: bytes) -> Any:
        """`record`, unless empty, enters the outline if the call builds the world."""
    def change_settings(self, threshold: float, caching: int, search_path: bytes) -> None: ...
    def change_search_path(self, search_path: bytes) -> None: ...
    def note_counters(self) -> None:
        """Tell the journal that its calls leave the counters as they are now."""
    def append_to_outline(self, record: bytes) -> None: ...
    def append(self, calls: bytes) -> None: ...
    def note_rendering(self, argument_set: int, record: bytes) -> None: ...
    def note_spans_resets(self, spans: bool) -> None: ...
    def note_caches_files(self, caches: bool) -> None: ...
    def note_soft_body(self) -> None: ...

def install(
    module: ModuleType,
    effects: dict[str, Effect],
    outlined: dict[str, tuple[str, ...]],
    make_id: Callable[[int, Connection | None], int],
    on_reset: Callable[[Connection], None],
    journal_limit: int,
) -> None: ...
def symbols(module: ModuleType) -> dict[str, int]:
    """The address of each function and variable in the module's library, by mangled name."""

def string_size() -> int:
    """Of a std::string in PyBullet's library."""

def set_server_offset(offset: int) -> None:
    """Where a client's data has the pointer to its server. Needed before any save."""

def remote_resets() -> int:
    """How often a GUI or remote connection was opened or reset."""

def begin_restore() -> None:
    """The connections that are restored from now on go on sharing their counters."""

def spare_connection() -> Connection:
    """One to rebuild in. PyBullet has no id for it, and it cannot be saved."""

def connections() -> list[Connection]: ...
def open_ids() -> list[int]:
    """Of every kind of connection."""

def function_names() -> list[str]: ...
def signatures(function: int) -> list[tuple[str, list[str]]]:
    """Each argument format that a function tries, with its keywords."""
