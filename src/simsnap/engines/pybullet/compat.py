"""Which builds of PyBullet can be captured."""

from __future__ import annotations

from importlib import metadata

from simsnap.engines._kit.gate import NATIVE, Gate, confirm, scene_in
from simsnap.engines.pybullet import hooks

import pybullet

# A build that pip compiled here depends on the compiler, so it must pass the self-check.
_IS_PUBLISHED_WHEEL = not hooks.problem and "manylinux" in str(
    metadata.distribution("pybullet").read_text("WHEEL")
)

GATE = Gate(
    module=__name__,
    name="PyBullet",
    version=hooks.version,
    tiers={NATIVE: lambda: confirm(not hooks.problem, str(hooks.problem))},
    tested=("3.2.6", "3.2.7") if _IS_PUBLISHED_WHEEL else (),
    supported="PyBullet 3.2.5 to 3.2.7, as pip installs or compiles it",
    scene=scene_in(f"{__package__}.check_scene"),
    files=lambda: [pybullet.__file__],
)
