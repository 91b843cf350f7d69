"""Restores a snapshot into a simulation other than the very objects that were saved."""

from __future__ import annotations

from collections import Counter
from typing import Any

from simsnap.capture import exclusion, unknown_objects
from simsnap.capture.captured_snapshot import CapturedSnapshot
from simsnap.capture.error_paths import located, warn_inexact
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.object_graph import ObjectGraph
from simsnap.capture.restore import check_float_mode, refuse_unless, roll_back
from simsnap.capture.tree.loader import TreeLoader
from simsnap.capture.tree.members import SavedTree
from simsnap.capture.tree.plan import Plan
from simsnap.capture.tree.writer import origin_of
from simsnap.model.errors import MismatchError
from simsnap.model.gc_pause import collection_paused
from simsnap.model.snapshot import Origin, Snapshot
from simsnap.model.tree import EXCLUDED, Datum, Node
from simsnap.platform import environment


@collection_paused()
def restore_tree(sim: Any, snap: Snapshot, force: bool) -> None:
    """Check everything, then write; undo it all if the writing fails."""
    tree = SavedTree(snap.root)
    excluded = [
        member.path
        for saved in tree.objects.values()
        for member in saved.members.values()
        if isinstance(member.item, Datum) and member.item.type == EXCLUDED
    ]
    places = exclusion.find(sim, excluded, must_exist=False)
    backup = capture_graph(sim, places)
    if backup.doubtful and unknown_objects.adopted(ObjectGraph(backup)):
        backup = capture_graph(sim, places)
    # Counted now, before simsnap's own description of the simulation refers to everything in it.
    outside = Counter(backup.outside_references())
    outside -= Counter(id(place.parent) for place in places.places)
    try:
        live = ObjectGraph(backup)
        if snap.origin.platform:
            now = origin_of(live, live=True)
            _check_origin(snap.origin, now, force)
            _warn_of_environment(snap.origin, now)
        else:
            tree = _foreign(snap.root, live)
        plan = Plan(tree, live, snap.origin.python, outside)
        for doubt in plan.doubts:
            refuse_unless(force, doubt.cause, doubt.path or "/")
        loader = TreeLoader(plan, isinstance(snap, CapturedSnapshot))
        borrowed = capture_graph(list(plan.destinations.borrowed.values()))
    except Exception as error:
        raise located(error, "/", "checking")  # noqa: B904
    for message in plan.warnings:
        warn_inexact(message)
    try:
        loader.run()
    except BaseException as error:
        roll_back(borrowed, error)
        roll_back(backup, error)
        raise


def _check_origin(saved: Origin, now: Origin, force: bool) -> None:
    if saved.platform != now.platform:
        refuse_unless(force, f"the snapshot is from {saved.platform} and this is {now.platform}")
    else:
        check_float_mode(saved.float_mode, force)
    for engine in saved.engines:
        builds = [
            (each.version, each.precision) for each in now.engines if each.name == engine.name
        ]
        if builds and (engine.version, engine.precision) not in builds:
            version, precision = builds[0]
            refuse_unless(
                force,
                f"the snapshot is from {engine.name} {engine.version} ({engine.precision} "
                f"precision) and this is {engine.name} {version} ({precision} precision)",
            )


def _warn_of_environment(saved: Origin, now: Origin) -> None:
    if found := environment.differences(saved, now):
        warn_inexact(f"{'; '.join(found)}. That may change results")


def _foreign(root: Node, live: ObjectGraph) -> SavedTree:
    """Another program's tree has no Python objects; only an engine can make sense of it."""
    if not live.root.rule.fixed:
        raise MismatchError(
            "the snapshot was not written by simsnap, so it fits only an engine's own scene, "
            f"not a {live.root.classname}"
        )
    tree = SavedTree(root)
    tree.root.classname = live.root.classname
    return tree
