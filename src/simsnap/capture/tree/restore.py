"""Restores a snapshot into a simulation other than the very objects that were saved."""

from __future__ import annotations

from collections import Counter
from typing import Any

from simsnap.capture import exclusion, unknown_objects
from simsnap.capture._native import Capture
from simsnap.capture.error_paths import located, warn_inexact
from simsnap.capture.inexact import check_float_mode, refuse_unless
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.object_graph import ObjectGraph
from simsnap.capture.tree.loader import TreeLoader
from simsnap.capture.tree.members import SavedTree
from simsnap.capture.tree.plan import Plan
from simsnap.capture.tree.writer import origin_of, write_tree
from simsnap.model import assets
from simsnap.model.errors import MismatchError
from simsnap.model.snapshot import Origin, Snapshot
from simsnap.model.tree import Node
from simsnap.platform import environment


class ThroughTree:
    """A method of restoring; see `capture/restore.py`. A trusted tree was never in a file."""

    def __init__(self, sim: Any, snap: Snapshot, force: bool, is_trusted: bool) -> None:
        self._snap, self._force, self._is_trusted = snap, force, is_trusted
        self._tree = SavedTree(snap.root)
        self.exclude: tuple[str | type, ...] = tuple(self._tree.excluded_paths())
        places = exclusion.find_again(sim, self.exclude)
        # The backup is taken first, since it also describes the simulation to the checks.
        self._backup = capture_graph(sim, places)
        if self._backup.doubtful and unknown_objects.adopted(ObjectGraph(self._backup)):
            self._backup = capture_graph(sim, places)
        # Counted now, before simsnap's own description refers to everything in the simulation.
        self._outside = Counter(self._backup.expanded().outside_references())
        self._outside -= Counter(id(place.parent) for place in places.places)

    def check(self) -> None:
        tree, origin = self._tree, self._snap.origin
        try:
            live = ObjectGraph(self._backup)
            if origin.platform:
                now = origin_of(live, live=True)
                _check_origin(origin, now, self._force)
                _warn_of_environment(origin, now)
            else:
                tree = _foreign(self._snap.root, live)
            if assets.are_left_out(self._snap.root):
                build = write_tree(self._backup, for_file=True)[0]
                tree = SavedTree(assets.put_back(self._snap.root, build))
            self._plan = Plan(tree, live, origin.python, self._outside)
            for doubt in self._plan.doubts:
                refuse_unless(self._force, doubt.cause, doubt.path or "/")
            self._loader = TreeLoader(self._plan, self._is_trusted)
        except Exception as error:
            raise located(error, "/", "checking")  # noqa: B904
        for message in self._plan.warnings:
            warn_inexact(message)

    def back_up(self) -> list[Capture]:
        return [capture_graph(list(self._plan.destinations.borrowed.values())), self._backup]

    def write(self) -> None:
        self._loader.run()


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
