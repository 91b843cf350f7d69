"""PPO in one file of plain torch. Kill it at any moment and run it again: it ends the same.

python examples/ppo_torch.py checkpoints
"""

import argparse
import hashlib
import random

import simsnap

import gymnasium as gym
import numpy as np
import torch
from torch import nn

ENVS, STEPS, EPOCHS, BATCH = 4, 32, 2, 64
GAMMA, LAMBDA, CLIP = 0.99, 0.95, 0.2


def network(outputs):
    return nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, outputs))


def build(updates):
    """Everything that changes during the run, in one dict."""
    random.seed(0), np.random.seed(0), torch.manual_seed(0)
    same_step = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    envs = gym.make_vec("CartPole-v1", ENVS, "sync", same_step)
    agent = nn.ModuleDict({"actor": network(2), "critic": network(1)})
    optimizer = torch.optim.Adam(agent.parameters(), lr=3e-3)
    return {
        "envs": envs,
        "observations": torch.tensor(envs.reset(seed=0)[0]),
        "agent": agent,
        "optimizer": optimizer,
        "schedule": torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.1, updates),
        "random": random,
        "numpy": np.random,
        "torch": torch,
    }


@torch.no_grad()
def collect(run):
    agent, rows = run["agent"], []
    for _ in range(STEPS):
        seen = run["observations"]
        policy = torch.distributions.Categorical(logits=agent["actor"](seen))
        actions = policy.sample()
        observations, rewards, terminated, truncated, _ = run["envs"].step(actions.numpy())
        run["observations"] = torch.tensor(observations)
        outcome = torch.tensor(rewards).float(), torch.tensor(~(terminated | truncated))
        rows.append((seen, actions, policy.log_prob(actions), *outcome))
    seen, actions, log_probs, rewards, goes_on = map(torch.stack, zip(*rows, strict=True))
    values = agent["critic"](torch.cat([seen, run["observations"][None]])).squeeze(-1)
    advantages = torch.zeros(STEPS + 1, ENVS)
    for t in reversed(range(STEPS)):
        future = GAMMA * goes_on[t] * (values[t + 1] + LAMBDA * advantages[t + 1])
        advantages[t] = rewards[t] + future - values[t]
    batch = seen, actions, log_probs, advantages[:-1], (advantages + values)[:-1]
    return [each.flatten(0, 1) for each in batch]


def update(run):
    agent, batch = run["agent"], collect(run)
    for _ in range(EPOCHS):
        for chosen in np.random.permutation(ENVS * STEPS).reshape(-1, BATCH):
            seen, actions, log_probs, advantages, returns = (each[chosen] for each in batch)
            policy = torch.distributions.Categorical(logits=agent["actor"](seen))
            ratio = (policy.log_prob(actions) - log_probs).exp()
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
            error = agent["critic"](seen).squeeze(-1) - returns
            run["optimizer"].zero_grad()
            (0.5 * error.square() - gain).mean().backward()
            run["optimizer"].step()
    run["schedule"].step()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--updates", type=int, default=200)
    parser.add_argument("--every", type=int, default=10)
    arguments = parser.parse_args()

    run = build(arguments.updates)
    with simsnap.SnapshotManager(run, arguments.directory, 2, arguments.every) as manager:
        start = manager.restore() if manager.steps() else 0
        print(f"starting at update {start}", flush=True)
        for done in range(start, arguments.updates):
            update(run)
            manager.save(done + 1)
    weights = b"".join(each.numpy().tobytes() for each in run["agent"].state_dict().values())
    print(f"weights {hashlib.sha256(weights).hexdigest()}")


if __name__ == "__main__":
    main()
