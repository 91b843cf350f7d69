"""ALE's own recipe, which forgets the sticky action, the screens and more."""

from __future__ import annotations

from typing import Any

from simsnap.targets.target import Recipe

import ale_py

RECIPE = Recipe(
    "cloneState, restoreState",
    lambda ale: ale.cloneState(include_rng=True),
    lambda ale, state: ale.restoreState(state),
)


def recipe_for(sim: Any) -> Recipe | None:
    """The recipe, if `sim` is an ALEInterface."""
    return RECIPE if isinstance(sim, ale_py.ALEInterface) else None
