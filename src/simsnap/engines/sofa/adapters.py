"""Saves and restores a scene: by its worker's memory, or across processes by fields or replay."""

from __future__ import annotations

import dataclasses
import hashlib
import re
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.engines._kit.nodes import check_layout, data_of
from simsnap.engines.sofa import records, upstream_json, wire
from simsnap.engines.sofa.compat import GATE
from simsnap.engines.sofa.history import History, Jump, read_text_pairs
from simsnap.engines.sofa.run import RAND, Identity, Run, check_identity
from simsnap.engines.sofa.saved_state import SavedState, check_replay
from simsnap.engines.sofa.scene import Scene
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import numpy as np


class SceneAdapter(Adapter):
    """The adapter for `Scene`."""

    hidden = frozenset({"_run"})

    def save(self, obj: Scene) -> tuple[SavedState, None]:
        return SavedState(obj._running()), None

    def restore(self, obj: Scene, state: SavedState) -> None:
        obj._run = state.resume()

    def engine(self, obj: Scene, state: SavedState | None) -> Engine:
        method = "replay" if state and state.for_file.replay_because else "fields"
        return GATE.engine(method)

    def describe(self, obj: Scene, state: SavedState, writer: Writer) -> Node:
        fields, reason = state.for_file
        identity = state.loaded.identity
        history = state.history if reason else state.history.outline()
        own = {
            "layout": records.LAYOUT,
            "replay because": reason or "",
            "loaded objects": tuple((path, each[0]) for path, each in identity.items()),
            "loaded digests": np.array([each[1] for each in identity.values()], np.int64),
            **history.describe(),
            "digest": _digest(fields, history, bool(reason)),
        }
        root = records.to_tree(fields)
        return dataclasses.replace(root, internal=data_of(own) + root.internal)

    def check(self, obj: Scene, node: Node) -> None:
        if upstream_json.is_foreign(node):
            return
        layout = check_layout(node, "SOFA", *range(1, records.LAYOUT + 1))
        live = obj._run.loaded.identity
        check_identity(_identity(node, live), live)
        by_replay = bool(node.value("replay because", str))
        digest = _digest(records.from_tree(node), History.read(node), by_replay, layout)
        if digest != node.value("digest", str):
            raise FormatError(
                "the scene's values were changed after they were saved, so they may not fit each "
                "other; restore the snapshot as it was written, then use `scene.set`"
            )

    def load(self, obj: Scene, cls: type, node: Node, loader: Loader) -> Any:
        if upstream_json.is_foreign(node):
            upstream_json.apply(node, obj)
            return obj
        fields, history = records.from_tree(node), History.read(node)
        layout = node.value("layout", int)
        direct = history.steps > 0 and not node.get("replay because")
        obj._run = (_write_fields if direct else _replay)(obj._run, fields, history, layout)
        return obj

    def blank(self, obj: Scene) -> Scene:
        loaded, twin = obj._run.loaded, object.__new__(type(obj))
        twin._run = Run(loaded.again(loaded.source._replace(writes_files=False)))
        return twin

    def reseed(self, obj: Scene, seed: np.random.SeedSequence) -> None:
        obj._running().set(RAND, wire.Value.of(np.int64(seed.generate_state(1)[0])))


def _replay(old: Run, fields: list[records.Record], history: History, layout: int) -> Run:
    run = Run.replay(old.loaded, history)
    check_replay(fields, run, layout)
    return run


def _write_fields(old: Run, fields: list[records.Record], history: History, layout: int) -> Run:
    opening = history.opening()
    reusable = old.history.complete and old.history.opening() == opening
    if reusable and old.primed and old.primed.restore():
        run = Run(old.loaded, History.of(1, opening), old.primed)
    else:
        run = Run.replay(old.loaded, History.of(1, opening))
    run.jump(Jump(history.steps, records.pack(fields, layout)), history.edited_objects)
    found = records.fetch(run.worker, shown=False, layout=layout)
    if path := records.first_difference(fields, found):
        raise MismatchError("this value cannot be written into the scene", path)
    return run


def _identity(node: Node, live: Identity) -> Identity:
    objects = read_text_pairs(node, "loaded objects")
    digests = node.array("loaded digests", np.int64, (len(objects),)).tolist()
    # Earlier files spell a byte that is not UTF-8 as an escape, such as `\xe9`.
    respelled = {re.sub("[\udc80-\udcff]", _as_escape, path): path for path in live}
    return {
        path if path in live else respelled.get(path, path): (kind, digest)
        for (path, kind), digest in zip(objects, digests, strict=True)
    }


def _as_escape(surrogate: re.Match[str]) -> str:
    return f"\\x{ord(surrogate[0]) & 0xFF:x}"


def _digest(
    fields: list[records.Record], history: History, by_replay: bool, layout: int = records.LAYOUT
) -> str:
    """SOFA checks no index or count, so a tree is only used as a whole, as it was saved."""
    digest = hashlib.sha256(wire.pack([history.steps, by_replay]))
    if layout > 1 or history.jump:
        digest.update(wire.pack([*(history.jump or ()), *sorted(history.edited_objects)]))
    for step, path, value in history.opening() + history.later_edits():
        digest.update(wire.pack([step, path, value.dtype, value.content]))
    for record in fields:
        digest.update(wire.pack([record.parent, record.classname]))
        for field in record.data + record.internal:
            digest.update(wire.pack([field.name, field.value.content]))
    return digest.hexdigest()
