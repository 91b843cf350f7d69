"""Which builds of ALE's native vector environment can be captured.

It has a gate of its own, so that a release that changes it leaves single games their tier.
"""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.gate import NATIVE, CheckScene, Gate, Unconfirmed
from simsnap.engines.ale import compat

import numpy as np


def _confirm_native() -> None:
    if compat.GATE.tier() != NATIVE:
        raise Unconfirmed("its memory cannot be read, and it has no calls that give its state")


def _build() -> Any:
    from ale_py.vector_env import AtariVectorEnv

    games = AtariVectorEnv(
        compat.check_game().stem, 2, repeat_action_probability=0.5, max_num_frames_per_episode=50
    )
    games.reset(seed=3)
    return games.ale


def _step(games: Any, t: int) -> bytes:
    games.send([t * t // 7 % 4, t % 3], [1.0, 1.0])
    return b"".join(np.asarray(each).tobytes() for each in games.recv()[:4])


GATE = Gate(
    module=__name__,
    name="the native vector environment of ale",
    version=compat.VERSION,
    tiers={NATIVE: _confirm_native},
    tested=compat.GATE.tested,
    supported='ale-py 0.11 and 0.12 on Linux; elsewhere give make_vec vectorization_mode="sync"',
    scene=lambda: CheckScene(_build, _step),
    files=compat.compiled_files,
)
