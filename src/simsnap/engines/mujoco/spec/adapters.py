"""The adapters of MjSpec and of the handles into it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.memory import live_bytes
from simsnap.engines._kit.nodes import find_link
from simsnap.engines.mujoco import layout
from simsnap.engines.mujoco.compat import GATE
from simsnap.engines.mujoco.spec import decode, encode, rebuild
from simsnap.engines.mujoco.spec.memory import target
from simsnap.engines.mujoco.spec.tables import Description, struct_of
from simsnap.engines.mujoco.spec.tracker import SpecState, tracker_of
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Node

import mujoco
import numpy as np


def _spec_in_state(spec: Any, saved: Description) -> Any:
    """`spec`, changed to fit the description; or a new one, if it is None."""
    if spec is None:
        return rebuild.build(saved)[0]
    if spec.modelfiledir:  # Where the assets are may differ between machines.
        settings = saved.tables["spec"] | {"modelfiledir": (spec.modelfiledir,)}
        saved = replace(saved, tables={**saved.tables, "spec": settings})
    tracker_of(spec).load(spec, saved)
    return spec


class SpecAdapter(Adapter):
    """One that the simulation lacks is made."""

    fixed = False

    def save(self, obj: Any) -> tuple[SpecState, References]:
        return tracker_of(obj).save(obj), None

    def held_by(self, obj: Any, state: SpecState, capture: Any) -> None:
        state.captures[capture] = None

    def ready(self, obj: Any, state: SpecState) -> None:
        tracker_of(obj).prepare(obj, state)

    def restore(self, obj: Any, state: SpecState) -> None:
        tracker_of(obj).restore(obj, state)

    def engine(self, obj: Any, state: Any) -> Engine:
        return GATE.engine()

    def transfer(self, twin: Any, obj: Any, state: SpecState, twins: Twins) -> Any:
        return _spec_in_state(twin, state.description)

    def describe(self, obj: Any, state: SpecState, writer: Writer) -> Node:
        return encode.spec_node(state.description)

    def check(self, obj: Any, node: Node) -> None:
        decode.read_spec(node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return _spec_in_state(obj, decode.read_spec(node))

    def addresses(self, obj: Any, state: SpecState) -> Mapping[int, str | None]:
        rows = state.handles.addresses
        return {
            rows[table][row] + offset: f"{table}/{row}/{offset}"
            for (table, row, offset), _ in state.handles.placed
        }

    def locate(self, obj: Any, part: str) -> int:
        parts = self.addresses(obj, tracker_of(obj).save(obj))
        return {name: address for address, name in parts.items()}[part]

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        return self.saved_arrays(obj, tracker_of(obj).save(obj))

    def saved_arrays(self, obj: Any, state: SpecState) -> Mapping[str, np.ndarray]:
        found = state.handles
        return {
            f"{table}/{row}": live_bytes(
                found.addresses[table][row], layout.struct(struct_of(table)).itemsize, handle
            )
            for (table, row, _), handle in reversed(found.placed)  # The first never moved.
            if table != "defaults"
        }


class HandleAdapter(Adapter):
    """`spec.body("arm")`, `spec.option` and the like, whose state is their spec's."""

    fixed = False

    def save(self, obj: Any) -> tuple[int, References]:
        return target(obj), None

    def describe(self, obj: Any, state: int, writer: Writer) -> Node:
        link = writer.link("element", state)
        return Component("", type(obj).__name__, links=(link,) if link else ())

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        link = find_link(node, "element")
        if link is None:
            if obj is None:
                raise MismatchError(
                    f"this {cls.__name__} was not part of any MjSpec in `sim`: put its spec "
                    "there, or drop it once it is deleted"
                )
            return obj
        spec, address = loader.follow(link)
        placed = (
            tracker_of(spec).save(spec).handles.placed if isinstance(spec, mujoco.MjSpec) else ()
        )
        found = next((h for _, h in placed if type(h) is cls and target(h) == address), None)
        if found is None:
            raise FormatError(f"{link.value} is not a {cls.__name__}")
        return found
