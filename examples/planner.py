"""Makes Gymnasium's cheetah run, with no training: model-predictive control on the real thing.

Before each move it tries some futures from a snapshot, and takes the first action of the best.

    python examples/planner.py [STEPS]
"""

import sys

import simsnap

import gymnasium
import numpy as np

HORIZON, FUTURES, NOISE = 8, 24, 0.5


def improve(env, plan, rng):
    """The best of `plan` and some variations of it. `env` is left as it was."""
    now = simsnap.save(env)

    def reward(actions):
        total = sum(env.step(action)[1] for action in actions)
        simsnap.restore(env, now)
        return total

    variations = (plan + rng.normal(0, NOISE, (FUTURES, *plan.shape))).clip(-1, 1)
    return max([plan, *variations], key=reward)


def main(steps=200):
    env = gymnasium.make("HalfCheetah-v5")
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    plan = np.zeros((HORIZON, *env.action_space.shape))
    for step in range(1, steps + 1):
        plan = improve(env, plan, rng)
        *_, info = env.step(plan[0])
        plan = np.vstack([plan[1:], plan[-1:]])
        if step % 20 == 0 or step == steps:
            print(f"{env.unwrapped.data.time:5.1f} s {info['x_position']:6.2f} m")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
