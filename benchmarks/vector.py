"""Save plus restore of an asynchronous vector environment, beside one vector step.

python -m benchmarks.vector [--envs 4] [--seconds 4] [ID ...]
"""

import argparse
import contextlib

import simsnap

import gymnasium

from benchmarks.planning import Stopwatch


def measure(name, count, seconds):
    watch = Stopwatch(seconds)
    with contextlib.closing(gymnasium.make_vec(name, count, "async")) as env:
        env.reset(seed=0)
        env.action_space.seed(0)
        for _ in watch.rounds():
            snap = watch.time("save", simsnap.save, env)
            watch.time("step", env.step, env.action_space.sample())
            watch.time("restore", simsnap.restore, env, snap)
            env.step(env.action_space.sample())
    times = watch.medians()
    return times["save"] + times["restore"], times["step"]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", default=["CartPole-v1", "Ant-v5", "ale_py:ALE/Pong-v5"])
    parser.add_argument("--envs", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=4)
    arguments = parser.parse_args(argv)
    print("| Environments | Save plus restore, µs | Vector step, µs | Ratio |\n|---|---|---|---|")
    for name in arguments.ids:
        ours, step = measure(name, arguments.envs, arguments.seconds)
        print(f"| {arguments.envs} of {name} | {ours:,.0f} | {step:,.0f} | {ours / step:.2f} |")


if __name__ == "__main__":
    main()
