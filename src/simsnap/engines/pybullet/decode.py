"""Reads a world's journal and fields from a tree. Nothing in it is trusted."""

from __future__ import annotations

import os

from simsnap.engines._kit.nodes import check_layout, component, damaged, require
from simsnap.engines.pybullet.history import LAYOUTS, History
from simsnap.engines.pybullet.journal_records import LONGEST_TEXT
from simsnap.engines.pybullet.model_files import ModelFile, digest_of, may_carry
from simsnap.model.tree import Node

import numpy as np


def read_history(world: Node) -> History:
    node = component(world, "journal")
    layout = check_layout(node, "PyBullet", *LAYOUTS)
    parts = [part for part in world.components if part.name == "fields"]
    tables = {each.name: each.value for part in parts for each in part.internal}
    require(all(type(each) is np.ndarray for each in tables.values()), "a table", "is no array")
    history = History(
        node.array("calls", np.uint8, (None,)).tobytes(),
        node.value("rendering", bytes),
        tuple(map(_read_file, node.components)),
        node.value("search_path", bytes),
        node.value("spans_resets", bool),
        tables,
        tuple(node.array("counters", np.int32, (2,)).tolist()) if layout > 2 else None,
        layout > 2 and node.value("starts_midway", bool),
    )
    # JSON files have no checksum of their own.
    require(history.digest == node.value("sha256", str), "PyBullet's journal", "has changed")
    require(len(history.search_path) <= LONGEST_TEXT, "search_path", "is too long")
    return history


def _read_file(node: Node) -> ModelFile:
    path, digest = node.value("path", str), node.value("sha256", str)
    carried = node.value("contents", (bytes, type(None)))
    if carried is not None and not (digest_of(carried) == digest and may_carry(path, carried)):
        raise damaged(f"the copy of {path!r} has changed")
    try:
        os.fsencode(path)
    except UnicodeError:
        raise damaged(f"{path!r} is not a path") from None
    return ModelFile(node.value("position", int), path, node.value("size", int), digest, carried)
