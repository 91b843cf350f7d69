"""The version gate of SOFA. `install.find` takes only known series; this proves their releases."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path

from simsnap.engines._kit.gate import NATIVE, CheckScene, Gate
from simsnap.engines.sofa import series
from simsnap.engines.sofa.build import bridge
from simsnap.engines.sofa.scene import Scene, load


def _step(scene: Scene, t: int) -> bytes:
    scene.set("/block/push.totalForce", [9 * math.sin(t / 5), 9 * math.cos(t / 7), 0, 0, 0, 0])
    scene.step()
    return bytes(scene.data("/block/dofs.position").tobytes())


GATE = Gate(
    module=__name__,
    name="SOFA",
    version=bridge().install.version,
    # The bridge is compiled against the build's own headers.
    tiers={NATIVE: bridge},
    tested=series.TESTED,
    supported=f"SOFA {series.NAMES} in double precision, as conda-forge builds it",
    scene=lambda: CheckScene(partial(load, Path(__file__).with_name("check.scn")), _step),
    files=lambda: map(str, bridge().command),
)
