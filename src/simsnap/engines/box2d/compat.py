"""Which builds of Box2D can be captured: `box2d` and `box2d-py` both install the module `Box2D`."""

from __future__ import annotations

import sys

from simsnap.engines._kit.gate import NATIVE, Gate, scene_in

import Box2D


def _confirm_native() -> None:
    from simsnap.engines.box2d.layout_check import confirm_build

    confirm_build()


GATE = Gate(
    module=__name__,
    name="box2d",
    version=str(getattr(Box2D, "__version__", "of no stated version")),
    tiers={NATIVE: _confirm_native},
    # pip compiles box2d-py with the user's own SWIG and compiler, so no build of it is tested.
    tested={"2.3.10"} if "swig_runtime_data4" in sys.modules else (),
    supported="box2d 2.3.10 and box2d-py 2.3.5 and 2.3.8, on 64-bit Linux",
    scene=scene_in(f"{__package__}.check_scene"),
    files=lambda: [Box2D.Box2D.__file__, Box2D._Box2D.__file__],
    precision="single",
)
