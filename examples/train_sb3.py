"""Stable-Baselines3 with one more line. Stop it in any way and run it again: it ends the same.

python examples/train_sb3.py checkpoints

train_sb3.sbatch runs it under Slurm.
"""

import argparse
import hashlib

from simsnap.sb3 import Checkpoint

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--timesteps", type=int, default=100_000)
    arguments = parser.parse_args()

    env = VecNormalize(make_vec_env("Pendulum-v1", n_envs=4, seed=0))
    model = PPO("MlpPolicy", env, n_steps=64, n_epochs=4, seed=0, device="cpu", verbose=1)
    model.learn(arguments.timesteps, callback=Checkpoint(arguments.directory, every=10_000))

    weights = b"".join(each.numpy().tobytes() for each in model.policy.state_dict().values())
    print(f"weights {hashlib.sha256(weights).hexdigest()}")
