"""One control step of sampling MPC on Humanoid: a loop, a pool, and MuJoCo's own threads.

python -m benchmarks.mpc [--workers 2] [--seconds 20] [--ray]

`mujoco.rollout` computes no observations or rewards. So the loop and the pool are timed twice: with
Gymnasium's `step`, and with `mj_step` alone.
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

THREADS = ("mj_step", "mujoco.rollout")


def build():
    env = gymnasium.make("Humanoid-v5")
    env.reset(seed=0)
    return env


def total_reward(env, actions):
    return sum(env.step(action)[1] for action in actions)


def distance(env, actions):
    inner = env.unwrapped
    for action in actions:
        inner.data.ctrl[:] = action
        mujoco.mj_step(inner.model, inner.data, inner.frame_skip)
    return inner.data.qpos[0]


def in_a_loop(env, rollout, plans):
    snap, rewards = simsnap.save(env), []
    for plan in plans:
        rewards.append(rollout(env, plan))
        simsnap.restore(env, snap)
    return rewards


def in_a_pool(pool, env, rollout, plans):
    return pool.branch(simsnap.save(env), rollout, plans, progress=False)


def in_threads(threads, datas, env, plans):
    model, data, part = env.model, env.data, mujoco.mjtState.mjSTATE_FULLPHYSICS
    state = np.empty(mujoco.mj_stateSize(model, part))
    mujoco.mj_getState(model, data, state, part)
    controls = np.repeat(plans, env.frame_skip, axis=1)
    return threads.rollout(model, datas, state, controls, initial_warmstart=data.qacc_warmstart)


def measure(arguments, backend):
    env, rng, watch = build(), np.random.default_rng(0), Stopwatch(arguments.seconds)
    datas = [mujoco.MjData(env.unwrapped.model) for _ in range(arguments.workers)]
    rollouts = {"env.step": total_reward, "mj_step": distance}
    with (
        simsnap.Pool(build, arguments.workers, backend=backend) as pool,
        mujoco.rollout.Rollout(nthread=arguments.workers) as threads,
    ):
        for _ in watch.rounds():
            plans = rng.uniform(
                -0.4, 0.4, (arguments.rollouts, arguments.steps, env.unwrapped.model.nu)
            )
            for name, rollout in rollouts.items():
                rewards = watch.time((name, "A plain loop"), in_a_loop, env, rollout, plans)
                pooled = watch.time(
                    (name, f"Pool, {backend}"), in_a_pool, pool, env, rollout, plans
                )
                if pooled != rewards:
                    raise SystemExit("the pool's results differ from the loop's")
            watch.time(THREADS, in_threads, threads, datas, env.unwrapped, plans)
            env.step(plans[np.argmax(rewards)][0])
    times = watch.medians()
    print(
        f"{arguments.rollouts} rollouts of {arguments.steps} steps, {arguments.workers} workers:\n"
    )
    print("| Steps by | Method | Control step, ms | Speed-up | Time over mujoco.rollout's |")
    print("|---|---|---|---|---|")
    for (name, method), time in times.items():
        ratios = f"{times[name, 'A plain loop'] / time:.2f} | {time / times[THREADS]:.2f}"
        print(f"| {name} | {method} | {time / 1000:,.1f} | {ratios} |")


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
