"""SOFA, against every Data as text.

SOFA's liver and chainAll are timed when SIMSNAP_SOFA_SCENES names a folder that has SOFA's
`examples` and `share`, as its source tree does. The default is `shared/sofa` beside the checkout.
"""

import dataclasses
import os
from pathlib import Path

from simsnap.targets.sofa.target import target

from benchmarks.row import Row

_ROOT = Path(__file__).resolve().parents[2]


def row(name, scene, search_paths=()):
    named = dataclasses.replace(target(str(scene), search_paths), name=f"SOFA, {name}")
    return Row(named, charted=True, warm_up=20)


def demos():
    folder = Path(os.environ.get("SIMSNAP_SOFA_SCENES") or _ROOT.parent / "shared/sofa")
    scenes = [folder / f"examples/Demos/{name}.scn" for name in ("liver", "chainAll")]
    return [row(scene.stem, scene, [folder / "share"]) for scene in scenes if scene.is_file()]


ROWS = [*demos(), row("a slab being cut", _ROOT / "examples/sofa_slab.scn")]
