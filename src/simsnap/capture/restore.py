"""`simsnap.restore`."""

from __future__ import annotations

from typing import Any

from simsnap.capture import _native, exclusion
from simsnap.capture._native import Capture
from simsnap.capture.adapter import Replaced
from simsnap.capture.captured_snapshot import CapturedSnapshot
from simsnap.capture.error_paths import warn_inexact
from simsnap.capture.live.walk import add_error_path, capture_graph
from simsnap.model.errors import MismatchError, SnapshotError, add_note
from simsnap.model.snapshot import Snapshot


def restore(sim: Any, snap: Snapshot, *, force: bool = False) -> None:
    """Put `sim` back as it was at `snap`, in place. On an error, `sim` is left as it was.

    `force` goes on, without the promise of exactness, when the snapshot is from another engine
    version, platform or floating-point mode.
    """
    if isinstance(snap, CapturedSnapshot) and (snap._sim is sim or _same_parts(snap, sim)):
        try:
            return None if snap._capture.restore_plainly() else _restore_objects(sim, snap, force)
        except Replaced:
            pass
    if not isinstance(snap, Snapshot):
        raise SnapshotError(
            f"restore(sim, snap) needs a Snapshot, not a {type(snap).__name__}; "
            "get one from simsnap.save or simsnap.read"
        )
    from simsnap.capture.tree.restore import restore_tree

    restore_tree(sim, snap, force)


def refuse_unless(force: bool, difference: str, path: str = "/") -> None:
    """Refuse a restore that could not be exact, or warn if it is forced."""
    if not force:
        raise MismatchError(f"{difference}; force=True (--force) goes on, but not exactly", path)
    warn_inexact(f"{difference}; the run may not go on exactly")


def check_float_mode(saved: str, force: bool) -> None:
    """Refuse to go on under another floating-point mode than the saved one."""
    now = _native.describe_float_mode(_native.float_mode())
    if saved != now:
        refuse_unless(force, f"the floating-point mode was '{saved}' at the save and is '{now}'")


def _restore_objects(sim: Any, snap: CapturedSnapshot, force: bool) -> None:
    capture = snap._capture
    if capture.float_mode != _native.float_mode():
        check_float_mode(_native.describe_float_mode(capture.float_mode), force)
    try:
        capture.ready()
    except Exception as error:
        raise add_error_path(error, capture, "restoring")  # noqa: B904
    backup = None
    if capture.fallible:
        backup = capture_graph(sim, exclusion.find(sim, snap._exclude, must_exist=False))
    try:
        capture.restore()
    except BaseException as error:
        failure = (
            add_error_path(error, capture, "restoring") if isinstance(error, Exception) else error
        )
        # Without a backup nothing can fail, so this was an interrupt: finish, then pass it on.
        roll_back(backup or capture, failure)
        raise failure from failure.__cause__


def roll_back(backup: Capture, failure: BaseException) -> None:
    """Undo a restore that failed."""
    try:
        backup.restore()
    except Exception as error:
        add_note(
            failure, f"Undoing the restore failed too: {add_error_path(error, backup, 'restoring')}"
        )


def _same_parts(snap: CapturedSnapshot, sim: Any) -> bool:
    """Whether `sim` is the saved container written out again, as `[env, agent]` is each time."""
    saved = snap._sim
    if type(saved) is not type(sim) or type(sim) not in (dict, list, tuple) or not sim:
        return False
    items = [each for pair in sim.items() for each in pair] if type(sim) is dict else sim
    return snap._capture.root_holds(tuple(items))
