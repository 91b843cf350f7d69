"""Edits a snapshot's tree, to take some handling away or to damage it."""

from dataclasses import replace

from simsnap import Snapshot
from simsnap.model.tree import Datum

import numpy as np


def edited(snap, path, value):
    """`snap` with another value at a path such as `/ode/body.force`."""
    place, _, name = path.rpartition(".")

    def change(data):
        return tuple(Datum.of(name, value) if each.name == name else each for each in data)

    def descend(node, names):
        if not names:
            assert any(each.name == name for each in node.data + node.internal), path
            return replace(node, data=change(node.data), internal=change(node.internal))
        below = [
            tuple(descend(each, names[1:]) if each.name == names[0] else each for each in group)
            for group in (node.components, node.children)
        ]
        return replace(node, components=below[0], children=below[1])

    return Snapshot(descend(snap.root, place.strip("/").split("/")), snap.origin)


def with_item(snap, path, index, value):
    changed = np.array(snap[path])
    changed[index] = value
    return edited(snap, path, changed)
