"""`simsnap.copy`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any, TypeVar, cast

from simsnap.capture import exclusion
from simsnap.capture._native import Twins
from simsnap.capture.captured_snapshot import CapturedSnapshot
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.save import save
from simsnap.capture.twin.copy_rules import CopyRules
from simsnap.capture.twin.own_classes import OwnClasses, made_classes
from simsnap.capture.twin.tree_copy import copy_through_tree

Simulation = TypeVar("Simulation")


def copy(sim: Simulation, exclude: Iterable[str | type] = ()) -> Simulation:
    """Make an independent simulation that goes on bit for bit as `sim` does.

    The copy has its own engine objects, and outlives the original. It shares code and loggers.
    It shares no window or renderer, and what it writes to open files is dropped.

    Args:
        sim: Anything that `save` takes.
        exclude: Paths and classes, as for `save`. The copy shares what is there with `sim`.

    Returns:
        The copy. It takes any snapshot of `sim`, and `sim` takes any of its snapshots.

    Raises:
        UnsupportedError: Something in `sim` cannot be captured, or exists only once in a process,
            as the `random` module does. The message has its path.

    Examples:
        >>> import random, simsnap
        >>> sim = {"rng": random.Random(1)}
        >>> twin = simsnap.copy(sim)
        >>> twin["rng"].random() == sim["rng"].random()
        True
    """
    exclude = exclusion.as_tuple(exclude)
    snap = cast(CapturedSnapshot, save(sim, exclude))
    excluded = exclusion.find_again(sim, exclude)
    rules = CopyRules(snap._capture.expanded(), excluded)
    classes = made_classes(rules.capture)
    if classes and (own := OwnClasses(classes, rules)).parts:
        both = [sim, own.parts]
        snap = CapturedSnapshot(both, capture_graph(both, excluded), ())
        twin, parts = _copied(snap, CopyRules(snap._capture.expanded(), excluded), excluded)
        own.give_to(*parts)
        return cast(Simulation, twin)
    return cast(Simulation, _copied(snap, rules, excluded))


def _copied(snap: CapturedSnapshot, rules: CopyRules, excluded: exclusion.Exclusions) -> Any:
    twin: Any = None
    # The tree knows the cases that are not plain, and can explain a refusal.
    with contextlib.suppress(Exception):
        twin = Twins(rules.capture, rules).write()
    if twin is None:
        twin = copy_through_tree(snap, rules := CopyRules(rules.capture, excluded))
    rules.check_complete(twin)
    return twin
