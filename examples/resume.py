"""A run that can be killed at any moment: start it again, and it ends with the same bytes.

python examples/resume.py checkpoints/
"""

import sys

import simsnap

import gymnasium
import numpy as np

STEPS = 3000


def build():
    env = gymnasium.make("Hopper-v5")
    env.reset(seed=0)
    return {"env": env, "random": np.random.default_rng(0), "reward": 0.0}


def step(sim):
    env = sim["env"]
    _, reward, terminated, truncated, _ = env.step(sim["random"].uniform(-1, 1, 3))
    sim["reward"] += float(reward)
    if terminated or truncated:
        env.reset()


def main(directory):
    sim = build()
    with simsnap.SnapshotManager(sim, directory, keep=3, every=100, background=True) as manager:
        start = manager.restore() if manager.steps() else 0
        print(f"starting at step {start}")
        for t in range(start, STEPS):
            step(sim)
            manager.save(t + 1, metrics={"reward": sim["reward"]})
    print(f"total reward {sim['reward']!r}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "checkpoints")
