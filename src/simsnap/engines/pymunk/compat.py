"""Which builds of Pymunk simsnap can capture."""

from __future__ import annotations

from importlib import metadata
from pathlib import Path

from simsnap.engines._kit.gate import NATIVE, Gate, confirm, scene_in

import pymunk

_PACKAGE = Path(pymunk.__file__).parent
_TESTED = frozenset(
    {"6.2.1", "6.11.0", "6.11.1", "7.0.0", "7.0.1", "7.1.0", "7.2.0", "7.3.0", "7.3.1", "7.4.0"}
)


def _version() -> str:
    # `pymunk.version` is wrong in some releases: that of 7.0.0 is "2.0.0".
    installed = metadata.distributions(name="pymunk", path=[str(_PACKAGE.parent)])
    return next((each.version for each in installed), pymunk.version)


def _confirm() -> None:
    confirm(hasattr(pymunk, "_chipmunk"), "it binds Chipmunk in another way than Pymunk 6 and 7 do")
    from simsnap.engines.pymunk.layout_check import confirm_layout

    confirm_layout()


GATE = Gate(
    module=__name__,
    name="pymunk",
    version=_version(),
    tiers={NATIVE: _confirm},
    tested=_TESTED,
    supported="Pymunk 6.2 to 7.4",
    scene=scene_in(f"{__package__}.check_scene"),
    files=lambda: sorted(map(str, _PACKAGE.glob("_chipmunk.*"))),
)
