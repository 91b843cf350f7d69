"""`simsnap.restore`: check, back up, write, and roll back if the writing fails."""

from __future__ import annotations

from typing import Any, Protocol

from simsnap.capture._native import Capture
from simsnap.capture.adapter import Replaced
from simsnap.capture.captured_snapshot import CapturedSnapshot
from simsnap.capture.live.in_place import InPlace
from simsnap.capture.live.walk import add_error_path
from simsnap.model.errors import SnapshotError, add_note
from simsnap.model.gc_pause import collection_paused
from simsnap.model.snapshot import Snapshot


class Method(Protocol):
    """One way to bring a snapshot's state into a simulation."""

    def check(self) -> None:
        """Raise if the snapshot does not fit. Changes nothing."""

    def back_up(self) -> list[Capture]:
        """What to restore, in this order, if `write` fails."""

    def write(self) -> None:
        """Change the simulation."""


def restore(sim: Any, snap: Snapshot, *, force: bool = False) -> None:
    """Put a simulation back as it was at a snapshot, in place.

    Args:
        sim: The simulation that was saved, or another one that the same code built.
        snap: From `save` or `read`. It can be restored any number of times, in any order.
        force: Go on with a warning, and without the promise of exactness, when the snapshot is
            from another engine version, platform or floating-point mode.

    Returns:
        Nothing. References that you held at the save are valid again.

    Raises:
        MismatchError: The snapshot is of another simulation, engine version or platform.
        FormatError: The snapshot came from a damaged file.
        SnapshotError: Any other failure. After every error, `sim` is as it was before the call.

    Example:
        >>> import simsnap
        >>> sim = {"position": [0.0]}
        >>> snap = simsnap.save(sim)
        >>> sim["position"][0] = 5.0
        >>> simsnap.restore(sim, snap)
        >>> sim
        {'position': [0.0]}
    """
    if type(snap) is CapturedSnapshot and (snap._sim is sim or snap._has_parts_of(sim)):
        # The usual restore needs no backup and no warning, and stays in native code.
        if snap._capture.restore_plainly():
            return
        try:
            return _carry_out(InPlace(sim, snap._capture, snap._exclude, force))
        except Replaced:
            pass
    if not isinstance(snap, Snapshot):
        raise SnapshotError(
            f"restore(sim, snap) needs a Snapshot, not a {type(snap).__name__}; "
            "get one from simsnap.save or simsnap.read"
        )
    # Imported here to keep `import simsnap` short.
    from simsnap.capture.tree.restore import ThroughTree

    with collection_paused():
        _carry_out(ThroughTree(sim, snap, force, is_trusted=type(snap) is CapturedSnapshot))


def _carry_out(method: Method) -> None:
    method.check()
    backups = method.back_up()
    try:
        method.write()
    except BaseException as failure:
        for backup in backups:
            _roll_back(backup, failure)
        raise


def _roll_back(backup: Capture, failure: BaseException) -> None:
    try:
        backup.restore()
    except Exception as error:
        cause = add_error_path(error, backup, "restoring")
        add_note(failure, f"Undoing the restore failed too: {cause}")
