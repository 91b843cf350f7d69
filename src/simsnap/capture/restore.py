"""`simsnap.restore`: check, back up, write, and roll back if the writing fails."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Callable
from typing import Any, Protocol, cast

from simsnap.capture import exclusion, former_walk, repeats, seeding
from simsnap.capture._native import Capture
from simsnap.capture.adapter import NeedsTree, Replaced
from simsnap.capture.captured_snapshot import CapturedSnapshot
from simsnap.capture.inexact import FORCED
from simsnap.capture.live.in_place import InPlace
from simsnap.capture.live.walk import add_error_path, capture_graph
from simsnap.model.errors import SnapshotError, add_note
from simsnap.model.gc_pause import collection_paused
from simsnap.model.snapshot import Snapshot


class Method(Protocol):
    """One way to bring a snapshot's state into a simulation."""

    #: What the snapshot leaves out.
    exclude: tuple[str | type, ...]

    def check(self) -> None:
        """Raise if the snapshot does not fit. Changes nothing."""

    def back_up(self) -> list[Capture]:
        """What to restore, in this order, if `write` fails."""

    def write(self) -> None:
        """Change the simulation."""


def restore(sim: Any, snap: Snapshot, *, force: bool = False, seed: int | None = None) -> None:
    """Put a simulation back as it was at a snapshot, in place.

    Args:
        sim: The simulation that was saved, or another one that the same code built.
        snap: From `save` or `read`. It can be restored any number of times, in any order.
        force: Go on with a warning, and without the promise of exactness, when the snapshot is
            from another engine version, platform or floating-point mode.
        seed: Seed every random generator in the simulation anew, for another future from the
            same state. One seed gives the same future in any process.

    Returns:
        Nothing. References that you held at the save are valid again.

    Raises:
        MismatchError: The snapshot is of another simulation, engine version or platform.
        FormatError: The snapshot came from a damaged file.
        SnapshotError: Any other failure. After every error, `sim` is as it was before the call.

    Examples:
        >>> import simsnap
        >>> sim = {"position": [0.0]}
        >>> snap = simsnap.save(sim)
        >>> sim["position"][0] = 5.0
        >>> simsnap.restore(sim, snap)
        >>> sim
        {'position': [0.0]}
    """
    is_own = type(snap) is CapturedSnapshot and (snap._sim is sim or snap._has_parts_of(sim))
    # The usual restore needs no backup and no warning, and stays in native code.
    if is_own and seed is None and snap._capture.restore_plainly():  # type: ignore[attr-defined]
        return
    if not isinstance(snap, Snapshot):
        raise SnapshotError(
            f"restore(sim, snap) needs a Snapshot, not a {type(snap).__name__}; "
            "get one from simsnap.save or simsnap.read"
        )
    if force != FORCED.get():
        context = contextvars.copy_context()
        context.run(FORCED.set, force)
        return context.run(restore, sim, snap, force=force, seed=seed)
    seed = None if seed is None else seeding.check_seed(seed)
    own = cast(CapturedSnapshot, snap) if is_own else repeats.equivalent(sim, snap)
    if own is not None:
        method = InPlace(sim, own._capture, own._exclude, force, needs_backup=seed is not None)

        def reseed() -> None:
            if seed is not None:
                seeding.reseed(own._generators(), seed)

        with contextlib.suppress(Replaced if is_own else SnapshotError):
            return _carry_out(method, reseed)
    into_twin, through_tree = _other_methods()
    if isinstance(snap, CapturedSnapshot) and not is_own:
        try:
            return _into_other(sim, snap, into_twin(sim, snap._capture, snap._exclude), seed)
        except NeedsTree as failure:
            # A note says that the rollback failed, and then nothing more may be tried.
            if hasattr(failure, "__notes__"):
                raise
    is_trusted = isinstance(snap, CapturedSnapshot)

    def from_tree(repeatable: Snapshot | None) -> None:
        _into_other(sim, repeatable, through_tree(sim, snap, force, is_trusted), seed)

    with collection_paused():
        try:
            with former_walk.as_written(snap.root):
                from_tree(None if force else snap)
        except SnapshotError as failure:
            is_final = is_trusted or hasattr(failure, "__notes__")
            if is_final or not former_walk.try_without_adapters(snap, lambda: from_tree(None)):
                raise


def _carry_out(method: Method, then: Callable[[], object]) -> None:
    """Every restore takes these steps. If `then` fails, the restore is undone too."""
    method.check()
    backups = method.back_up()
    try:
        method.write()
        then()
    except BaseException as failure:
        for backup in backups:
            _roll_back(backup, failure)
        raise


def _into_other(sim: Any, repeatable: Snapshot | None, method: Method, seed: int | None) -> None:
    def finish() -> None:
        if repeatable is not None:
            repeats.note(sim, repeatable, method.exclude)
        if seed is not None:
            now = capture_graph(sim, exclusion.find_again(sim, method.exclude))
            seeding.reseed(seeding.generators_in(now), seed)

    _carry_out(method, finish)


@functools.cache
def _other_methods() -> tuple[Callable[..., Method], Callable[..., Method]]:
    """Imported at first use, to keep `import simsnap` short."""
    from simsnap.capture.tree.restore import ThroughTree
    from simsnap.capture.twin.restore import IntoTwin

    return IntoTwin, ThroughTree


def _roll_back(backup: Capture, failure: BaseException) -> None:
    try:
        backup.restore()
    except Exception as error:
        cause = add_error_path(error, backup, "restoring")
        add_note(failure, f"Undoing the restore failed too: {cause}")
