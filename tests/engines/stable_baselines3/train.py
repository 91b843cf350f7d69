"""Small runs of each algorithm. As a program: train.py DIRECTORY NAME."""

import hashlib
import random
import sys

from simsnap.sb3 import Checkpoint

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common import callbacks, noise, vec_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv, FakeImageEnv, SimpleMultiObsEnv
from stable_baselines3.common.utils import LinearSchedule

# Threads only wait for each other on networks this small.
torch.set_num_threads(1)
TIMESTEPS = 200
OFF_POLICY = {"buffer_size": 100, "learning_starts": 30, "batch_size": 8, "train_freq": 3}


class Gusts(gym.ActionWrapper):
    """Draws on a global generator, as many environments do."""

    def action(self, action):
        return action + np.random.normal(0, 0.1, action.shape).astype(action.dtype)


def pendulums(count=2, **options):
    short = {"max_episode_steps": 17}
    return make_vec_env("Pendulum-v1", count, 0, wrapper_class=Gusts, env_kwargs=short, **options)


def small(algorithm, env, policy="MlpPolicy", **options):
    options = {"policy_kwargs": {"net_arch": [8]}} | options
    return algorithm(policy, env, seed=0, device="cpu", **options)


def drifting():
    return noise.OrnsteinUhlenbeckActionNoise(np.zeros(1), np.ones(1) / 4)


def mazes():
    np.random.seed(0)
    return make_vec_env(SimpleMultiObsEnv, 2, 0)


def noisy_screen():
    env = FakeImageEnv(2, 36, 36)
    env.observation_space.seed(0)
    return env


def in_workers():
    np.random.seed(0)
    return pendulums(vec_env_cls=vec_env.SubprocVecEnv, vec_env_kwargs={"start_method": "fork"})


def ppo(env, policy="MlpPolicy", **options):
    return small(PPO, env, policy, n_steps=10, batch_size=20, n_epochs=2, **options)


MODELS = {
    "PPO": lambda: ppo(
        vec_env.VecNormalize(vec_env.VecFrameStack(vec_env.VecCheckNan(pendulums()), 2)),
        learning_rate=lambda remaining: 1e-2 * remaining,
        clip_range=LinearSchedule(0.3, 0.1, 1.0),
        use_sde=True,
        target_kl=0.01,
    ),
    "PPO on dicts": lambda: ppo(
        mazes(),
        "MultiInputPolicy",
        policy_kwargs={"features_extractor_kwargs": {"cnn_output_dim": 4}},
    ),
    "PPO in workers": lambda: ppo(vec_env.VecNormalize(in_workers())),
    "A2C": lambda: small(A2C, "CartPole-v1"),
    "A2C on images": lambda: small(
        A2C,
        vec_env.VecMonitor(vec_env.DummyVecEnv([noisy_screen])),
        "CnnPolicy",
        n_steps=20,
        policy_kwargs={"features_extractor_kwargs": {"features_dim": 4}},
    ),
    "DQN": lambda: small(
        DQN, "CartPole-v1", **OFF_POLICY, target_update_interval=20, exploration_fraction=0.9
    ),
    "DQN with HER": lambda: small(
        DQN,
        BitFlippingEnv(4, max_steps=4),
        "MultiInputPolicy",
        **OFF_POLICY,
        replay_buffer_class=HerReplayBuffer,
    ),
    "SAC": lambda: small(SAC, vec_env.VecNormalize(pendulums()), **OFF_POLICY, use_sde=True),
    "TD3": lambda: small(TD3, pendulums(), **OFF_POLICY, action_noise=drifting(), n_steps=3),
    "DDPG": lambda: small(
        DDPG, pendulums(1), **OFF_POLICY | {"train_freq": (1, "episode")}, action_noise=drifting()
    ),
}


class Curriculum(callbacks.BaseCallback):
    """State of a callback's own that decides the weights."""

    def _on_training_start(self):
        self.episodes = 0

    def _on_step(self):
        self.episodes += int(self.locals["dones"].sum())
        self.model.gamma = 0.9 + 0.05 * np.tanh(self.episodes / 10)
        return True


class Announce(callbacks.BaseCallback):
    def _on_rollout_start(self):
        if "announced" not in self.locals:
            self.locals["announced"] = print(f"starting at {self.model.num_timesteps}", flush=True)

    def _on_step(self):
        return True


def build_run(name):
    return {"model": MODELS[name](), "random": random, "numpy": np.random, "torch": torch}


def weights(model):
    tensors = model.policy.state_dict().values()
    return hashlib.sha256(b"".join(each.numpy().tobytes() for each in tensors)).hexdigest()


def main(directory, name):
    model = MODELS[name]()
    others = [Curriculum()]
    if name == "SAC":
        judge = vec_env.VecNormalize(pendulums(1), training=False)
        patience = callbacks.StopTrainingOnNoModelImprovement(100)
        options = {"n_eval_episodes": 1, "eval_freq": 25, "deterministic": False, "verbose": 0}
        others.append(callbacks.EvalCallback(judge, callback_after_eval=patience, **options))
    checkpoint = Checkpoint(directory, every=40)
    model.learn(TIMESTEPS, [*others, checkpoint, Announce()])
    model.env.close()
    print(f"weights {weights(model)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
