"""Resets and steps, whose signatures changed between gym 0.21 and 0.26."""

from __future__ import annotations

from typing import Any

import numpy as np

_RESULTS = {
    4: ("observation", "reward", "terminated", "info"),
    5: ("observation", "reward", "terminated", "truncated", "info"),
    # Suites for safe learning add a cost.
    6: ("observation", "reward", "cost", "terminated", "truncated", "info"),
}


def reset_with_seed(env: Any, seed: int) -> None:
    """Seed the environment and start an episode."""
    try:
        env.reset(seed=seed)
    except TypeError as error:
        if "seed" not in str(error) or not hasattr(env, "seed"):
            raise
        env.seed(seed)
        env.reset()


def named(result: tuple[Any, ...]) -> dict[str, Any]:
    """What `env.step` returned, by name."""
    return dict(zip(_RESULTS[len(result)], result, strict=True))


def has_ended(result: dict[str, Any]) -> bool:
    """Whether a step ended the episode: for all agents, if each has a flag of its own."""
    return _all(result["terminated"]) or _all(result.get("truncated", False))


def _all(flags: Any) -> bool:
    return flags if type(flags) is bool else bool(np.all(flags))
