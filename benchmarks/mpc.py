"""One control step of sampling MPC on Humanoid: a loop, a pool, and MuJoCo's own threads.

python -m benchmarks.mpc [--workers 2] [--seconds 20] [--ray]

The loop and the pool step Gymnasium's environment, with its observations and rewards.
`mujoco.rollout` takes the same number of physics steps and computes neither.
"""

import argparse
import contextlib

import simsnap
from simsnap.platform.processes import usable_cores

import gymnasium
import mujoco
import mujoco.rollout
import numpy as np

from benchmarks.planning import Stopwatch


def build():
    env = gymnasium.make("Humanoid-v5")
    env.reset(seed=0)
    return env


def total_reward(env, actions):
    return sum(env.step(action)[1] for action in actions)


def in_a_loop(env, plans):
    snap, rewards = simsnap.save(env), []
    for plan in plans:
        rewards.append(total_reward(env, plan))
        simsnap.restore(env, snap)
    return rewards


def in_a_pool(pool, env, plans):
    return pool.branch(simsnap.save(env), total_reward, plans, progress=False)


def in_threads(threads, datas, env, plans):
    model, data, part = env.model, env.data, mujoco.mjtState.mjSTATE_FULLPHYSICS
    state = np.empty(mujoco.mj_stateSize(model, part))
    mujoco.mj_getState(model, data, state, part)
    controls = np.repeat(plans, env.frame_skip, axis=1)
    return threads.rollout(model, datas, state, controls, initial_warmstart=data.qacc_warmstart)


def measure(arguments, backend):
    env, rng, watch = build(), np.random.default_rng(0), Stopwatch(arguments.seconds)
    datas = [mujoco.MjData(env.unwrapped.model) for _ in range(arguments.workers)]
    names = ("A plain loop", f"simsnap.Pool, {backend}", "mujoco.rollout")
    with (
        simsnap.Pool(build, arguments.workers, backend=backend) as pool,
        mujoco.rollout.Rollout(nthread=arguments.workers) as threads,
    ):
        for _ in watch.rounds():
            plans = rng.uniform(
                -0.4, 0.4, (arguments.rollouts, arguments.steps, env.unwrapped.model.nu)
            )
            rewards = watch.time(names[0], in_a_loop, env, plans)
            if watch.time(names[1], in_a_pool, pool, env, plans) != rewards:
                raise SystemExit("the pool's rewards differ from the loop's")
            watch.time(names[2], in_threads, threads, datas, env.unwrapped, plans)
            env.step(plans[np.argmax(rewards)][0])
    times = watch.medians()
    print(
        f"{arguments.rollouts} rollouts of {arguments.steps} steps, {arguments.workers} workers:\n"
    )
    print("| Method | Control step, ms | Speed-up over the loop | Time over mujoco.rollout's |")
    print("|---|---|---|---|")
    for name, time in times.items():
        ratios = f"{times[names[0]] / time:.2f} | {time / times[names[2]]:.2f}"
        print(f"| {name} | {time / 1000:,.1f} | {ratios} |")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=min(2, usable_cores()))
    parser.add_argument("--rollouts", type=int, default=64)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--ray", action="store_true", help="on a local cluster of two nodes")
    arguments = parser.parse_args(argv)
    with contextlib.ExitStack() as stack:
        if arguments.ray:
            from tests.branching.ray_cluster import two_nodes

            stack.enter_context(two_nodes())
        measure(arguments, "ray" if arguments.ray else "local")


if __name__ == "__main__":
    main()
