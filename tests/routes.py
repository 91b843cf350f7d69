"""The ways in which a state gets back, for tests of values rather than of runs."""

import types
import warnings
from dataclasses import replace

import simsnap
from simsnap.formats import dumps, loads
from simsnap.model.tree import Datum

import pytest


def through_file(snap):
    return loads(dumps(snap))


def _in_memory(sim, disturb, build):
    snap = simsnap.save(sim)
    disturb(sim)
    simsnap.restore(sim, snap)
    return sim


def _into_built(convert):
    def route(sim, disturb, build):
        snap = simsnap.save(sim)
        disturb(sim)
        other = build()
        simsnap.restore(other, convert(snap))
        return other

    return route


def _copied(sim, disturb, build):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*draws on the global generator")
        twin = simsnap.copy(sim, exclude=[types.ModuleType])
    disturb(sim)
    return twin


_ROUTES = {
    "memory": _in_memory,
    "instance": _into_built(lambda snap: snap),
    "file": _into_built(through_file),
    "copy": _copied,
}
#: `route(sim, disturb, build)` saves `sim`, disturbs it, and returns what has the saved state.
routes = pytest.mark.parametrize("route", _ROUTES.values(), ids=_ROUTES)


def edited(snap, path, **values):
    """The snapshot, as a file would be if some data of the node at `path` were changed."""

    def edit(node, names):
        if names:
            inside = (edit(n, names[1:]) if n.name == names[0] else n for n in node.children)
            return replace(node, children=tuple(inside))
        groups = {
            group: tuple(
                Datum.of(each.name, values[each.name]) if each.name in values else each
                for each in getattr(node, group)
            )
            for group in ("data", "internal")
        }
        return replace(node, **groups)

    return through_file(simsnap.Snapshot(edit(snap.root, path.split("/")[1:]), snap.origin))
