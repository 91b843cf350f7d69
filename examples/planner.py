"""Makes Gymnasium's cheetah run, with no training, by sampling model-predictive control.

Before each move, a pool of workers tries noisy variations of a plan from a snapshot of the real
environment. The plan becomes the mean of the best of them, and its first action is taken.

    python examples/planner.py [STEPS]
"""

import sys

import simsnap

import gymnasium
import numpy as np

HORIZON, SAMPLES, ELITES, NOISE = 10, 64, 4, 0.6


def build():
    env = gymnasium.make("HalfCheetah-v5")
    env.reset(seed=0)
    return env


def total_reward(env, actions):
    return sum(env.step(action)[1] for action in actions)


def improve(pool, now, plan, rng):
    samples = (plan + rng.normal(0, NOISE, (SAMPLES, *plan.shape))).clip(-1, 1)
    samples[0] = plan  # It may still be among the best.
    rewards = pool.branch(now, total_reward, samples)
    return samples[np.argsort(rewards)[-ELITES:]].mean(axis=0)


def main(steps=200):
    env, rng = build(), np.random.default_rng(0)
    plan = np.zeros((HORIZON, *env.action_space.shape))
    with simsnap.Pool(build) as pool:
        for step in range(1, steps + 1):
            plan = improve(pool, simsnap.save(env), plan, rng)
            *_, info = env.step(plan[0])
            plan = np.vstack([plan[1:], plan[-1:]])
            if step % 20 == 0 or step == steps:
                print(f"{env.unwrapped.data.time:5.1f} s {info['x_position']:6.2f} m")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
