"""Saves and restores a live scene through the bridge."""

from __future__ import annotations

import dataclasses
import hashlib

from simsnap.engines._kit.nodes import check_layout, data_of
from simsnap.engines.sofa import records, wire
from simsnap.engines.sofa.live import doubts, writing
from simsnap.engines.sofa.live.library import Top
from simsnap.engines.sofa.live.making import Scripts
from simsnap.engines.sofa.live.own_members import marked, own_part
from simsnap.engines.sofa.live.state import HeldState, Saved
from simsnap.model.errors import FormatError
from simsnap.model.tree import Node


def ready(state: HeldState) -> None:
    """Raise if some state was not saved, unless the restore is forced."""
    doubts.check_classes(state.saved)


def restore(state: HeldState) -> None:
    """Into the very objects that were saved."""
    writing.into_own(state)


def describe(state: HeldState) -> Node:
    """The tree."""
    root = records.to_tree(state.saved.records)
    own = data_of({"layout": records.LAYOUT, "digest": _digest(state.saved.records)})
    return marked(dataclasses.replace(root, internal=own + root.internal))


def check(node: Node) -> None:
    """Raise if an untrusted tree is not as it was written, or lacks some state."""
    check_layout(node, "SOFA", records.LAYOUT)
    found = records.from_tree(own_part(node))
    if _digest(found) != node.value("digest", str):
        raise FormatError(
            "the scene's values were changed after they were saved, so they may not fit each "
            "other; restore the snapshot as it was written, then set the Data"
        )
    doubts.check_classes(Saved.of(found))


def load(top: Top, node: Node, scripts: Scripts | None = None) -> None:
    """Into a scene that the same code built."""
    saved = Saved.of(records.from_tree(own_part(node)))
    writing.into_other(top, saved, scripts)


def _digest(found: list[records.Record]) -> str:
    digest = hashlib.sha256()
    for record in found:
        digest.update(wire.pack([record.parent, record.classname]))
        for field in record.data + record.internal:
            digest.update(wire.pack([field.name, field.value.content]))
    return digest.hexdigest()
