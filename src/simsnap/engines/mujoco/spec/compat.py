"""The gate for MjSpec, apart from MuJoCo's so that a change to specs stops nobody who has none."""

from __future__ import annotations

from simsnap.engines._kit.gate import NATIVE, Gate, Unconfirmed, scene_in
from simsnap.engines.mujoco import compat, layout_check, library
from simsnap.engines.mujoco.spec import hidden_layout

import mujoco


def _confirm() -> None:
    if not hasattr(mujoco.MjSpec, "_address"):
        raise Unconfirmed("its bindings do not show enough of a spec")
    layout_check.confirm()
    hidden_layout.offsets()


GATE = Gate(
    module=__name__,
    name="MjSpec",
    version=compat.GATE.version,
    tiers={NATIVE: _confirm},
    tested=("3.3.7", "3.5.0", "3.10.0", "3.17.0", "4.2.0"),
    supported=(
        "MuJoCo 3.3.0 and later. If the run never edits the spec, pass exclude=[mujoco.MjSpec]"
    ),
    scene=scene_in(f"{__package__}.check_scene"),
    files=lambda: [library.bindings_file()],
)
