"""Times a checkpoint beside torch.save, and beside Stable-Baselines3's own files.

python -m benchmarks.training [--megabytes 2000] [--directory D]
"""

import argparse
import itertools
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

import simsnap

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN, PPO

from benchmarks.files import measure

GENERATORS = {"random": random, "numpy": np.random, "torch": torch}
WIDTH = 1024


def sync(*paths):
    """simsnap's files are safe on the disk when it returns, so the others' must be too."""
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())


def network(folder, megabytes):
    """Two thirds of the megabytes are Adam's."""
    layers = max(1, round(megabytes * 1e6 / (3 * 4 * WIDTH**2)))
    net = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(layers)))
    adam, path = torch.optim.Adam(net.parameters()), folder / "peer.pt"

    def train():
        net(torch.ones(WIDTH)).sum().backward()
        adam.step()
        adam.zero_grad()

    def save():
        torch.save([net.state_dict(), adam.state_dict()], path)
        sync(path)

    def load():
        for part, state in zip((net, adam), torch.load(path), strict=True):
            part.load_state_dict(state)

    return {"net": net, "adam": adam}, train, save, load


def agent(folder, model):
    paths = [folder / "peer.zip", folder / "peer.pkl"][: 1 + isinstance(model, DQN)]

    def save():
        model.save(paths[0])
        for path in paths[1:]:
            model.save_replay_buffer(path)
        sync(*paths)

    def load():
        loaded = type(model).load(paths[0], model.env)
        for path in paths[1:]:
            loaded.load_replay_buffer(path)

    return {"model": model}, lambda: model.learn(64, reset_num_timesteps=False), save, load


def with_full_buffer(megabytes):
    space = gym.spaces.Box(-np.inf, np.inf, (WIDTH,))
    env = gym.wrappers.TransformObservation(gym.make("CartPole-v1"), lambda x: x.repeat(256), space)
    model = DQN("MlpPolicy", env, buffer_size=int(megabytes * 1e6 / (8 * WIDTH)), learning_starts=0)
    buffer = model.replay_buffer
    for array in (buffer.observations, buffer.next_observations):
        np.random.default_rng(0).random(out=array, dtype=np.float32)
    buffer.full = True
    return model


def measure_with_cpu(action):
    def timed():
        start = time.process_time()
        action()
        cpu.append(time.process_time() - start)

    cpu = []
    return *measure(timed), *cpu


def rows(name, folder, repeats, run, train, save, load):
    run, ours = run | GENERATORS, folder / "run.simsnap"
    steps = itertools.count()
    options = {"keep": 2, "background": True, "share": True}
    with simsnap.SnapshotManager(run, folder / "shared", **options) as manager:
        actions = {
            "peer: save": save,
            "save and write": lambda: simsnap.save(run).write(ours),
            "peer: load": load,
            "read and restore": lambda: simsnap.restore(run, simsnap.read(ours)),
            "shared directory: until training goes on": lambda: manager.save(next(steps)),
            "shared directory: the rest, in the background": manager.wait,
        }
        times = {key: [] for key in actions}
        for _ in range(repeats + 1):
            train()
            for key, action in actions.items():
                times[key].append(measure_with_cpu(action))
    for key in actions:
        # The first round imports, and fills the shared directory.
        seconds, peak, cpu = map(statistics.median, zip(*times[key][1:], strict=True))
        print(
            f"| {name} | {key} | {seconds * 1e3:.0f} | {cpu * 1e3:.0f} | {peak:.0f} |", flush=True
        )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=2000, help="of the replay buffer")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--directory", help="on the disk to measure")
    arguments = parser.parse_args(arguments)
    size = arguments.megabytes
    cases = {
        f"torch, {size / 10:.0f} MB with Adam": lambda to: network(to, size / 10),
        "PPO, default network": lambda to: agent(to, PPO("MlpPolicy", "CartPole-v1", n_steps=64)),
        f"DQN, {size:.0f} MB replay buffer": lambda to: agent(to, with_full_buffer(size)),
    }
    print("| Run | Work | ms | CPU ms | Extra MB at the peak |\n|---|---|---|---|---|")
    for name, case in cases.items():
        with tempfile.TemporaryDirectory(dir=arguments.directory) as folder:
            rows(name, Path(folder), arguments.repeats, *case(Path(folder)))


if __name__ == "__main__":
    main()
