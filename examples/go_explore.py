"""Explores an Atari game with Go-Explore (Ecoffet et al., "First return, then explore", 2021).

An archive keeps one snapshot for each cell, which is a coarse picture of the screen. Each round
returns to a rarely seen cell and plays on at random from there. A snapshot includes the generator
behind ALE's sticky actions, so the best actions give the same score when played from the start.

    python examples/go_explore.py [ROUNDS] [GAME]
"""

import math
import random
import sys
from dataclasses import dataclass

import simsnap

import ale_py
import gymnasium

STEPS_PER_ROUND, REPEAT_PROBABILITY = 100, 0.95
ROWS, COLUMNS, SHADES = 10, 8, 8


@dataclass
class Cell:
    """The best way to it so far: that with the highest score, and then the fewest actions."""

    snap: simsnap.Snapshot
    score: float
    actions: bytes
    #: In how many rounds it was seen.
    visits: int = 0


def cell_of(screen):
    blocks = screen[: len(screen) // ROWS * ROWS].reshape(ROWS, -1, COLUMNS, 160 // COLUMNS)
    return (blocks.mean(axis=(1, 3)) * SHADES / 256).astype("u1").tobytes()


def explore(env, archive, rng):
    """One round, which ends early if a life is lost."""
    cells = list(archive.values())
    [start] = rng.choices(cells, [1 / math.sqrt(cell.visits + 1) for cell in cells])
    simsnap.restore(env, start.snap)
    score, actions, lives = start.score, start.actions, env.unwrapped.ale.lives()
    action, seen = None, set()
    for _ in range(STEPS_PER_ROUND):
        if action is None or rng.random() > REPEAT_PROBABILITY:
            action = rng.randrange(env.action_space.n)
        screen, reward, terminated, truncated, info = env.step(action)
        if terminated or truncated or info["lives"] < lives:
            break
        score, actions, key = score + reward, actions + bytes([action]), cell_of(screen)
        known = archive.get(key)
        if known is None or (score, -len(actions)) > (known.score, -len(known.actions)):
            archive[key] = Cell(simsnap.save(env), score, actions)
        seen.add(key)
    start.visits += 1
    for key in seen:
        archive[key].visits += 1


def make(game):
    gymnasium.register_envs(ale_py)
    env = gymnasium.make(f"ALE/{game}-v5", obs_type="grayscale")
    return env, env.reset(seed=0)[0]


def main(rounds=3000, game="MontezumaRevenge"):
    env, screen = make(game)
    archive, rng = {cell_of(screen): Cell(simsnap.save(env), 0, b"")}, random.Random(0)
    for done in range(1, rounds + 1):
        explore(env, archive, rng)
        if done % 100 == 0 or done == rounds:
            best = max(archive.values(), key=lambda cell: (cell.score, -len(cell.actions)))
            print(f"round {done}: {len(archive)} cells, best score {best.score:.0f}")

    fresh, _ = make(game)
    score = sum(fresh.step(action)[1] for action in best.actions)
    print(f"its {len(best.actions)} actions score {score:.0f} in a new game")
    return archive


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:])
