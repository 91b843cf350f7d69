"""PPO in one file of JAX, on MJX. Kill it at any moment and run it again: it ends the same.

python examples/ppo_mjx.py checkpoints
"""

import argparse
import hashlib

import simsnap

import jax
import jax.numpy as jnp
import mujoco
import optax
from mujoco import mjx

ENVS, STEPS, EPISODE, EPOCHS = 16, 32, 100, 4
GAMMA, LAMBDA, CLIP, NOISE = 0.97, 0.9, 0.2, 0.5
PENDULUM = """
<mujoco>
  <option timestep="0.04"><flag contact="disable"/></option>
  <worldbody><body>
    <joint name="hinge" axis="0 1 0" damping="0.05"/>
    <geom type="capsule" fromto="0 0 0 0 0 0.5" size="0.02"/>
  </body></worldbody>
  <actuator><motor joint="hinge" ctrlrange="-1 1"/></actuator>
</mujoco>
"""
MODEL = mjx.put_model(mujoco.MjModel.from_xml_string(PENDULUM))
OPTIMIZER = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(3e-3))


@jax.jit
def build(key):
    """Everything that changes during the run, in one pytree."""
    key, first, second = jax.random.split(key, 3)
    weights = [jax.random.normal(first, (3, 32)), 0.01 * jax.random.normal(second, (32, 2))]
    data = jax.vmap(lambda _: mjx.make_data(MODEL))(jnp.arange(ENVS))
    return {"weights": weights, "optimizer": OPTIMIZER.init(weights), "data": data, "key": key}


def observe(data):
    return jnp.concatenate([jnp.cos(data.qpos), jnp.sin(data.qpos), data.qvel / 8], axis=-1)


def mean_and_value(weights, seen):
    return jnp.moveaxis(jnp.tanh(seen @ weights[0]) @ weights[1], -1, 0)


def log_prob(action, mean):
    return -0.5 * ((action - mean) / NOISE) ** 2


def collect(weights, data, key):
    def act(data, key):
        seen = observe(data)
        mean, value = mean_and_value(weights, seen)
        noise, angle = jax.random.normal(key, (2, ENVS))
        action = mean + NOISE * noise
        data = jax.vmap(mjx.step, (None, 0))(MODEL, data.replace(ctrl=action[:, None]))
        reward, goes_on = jnp.cos(data.qpos[:, 0]), data.time < EPISODE * MODEL.opt.timestep
        data = data.replace(
            time=data.time * goes_on,
            qpos=jnp.where(goes_on[:, None], data.qpos, angle[:, None]),
            qvel=data.qvel * goes_on[:, None],
        )
        return data, (seen, action, log_prob(action, mean), reward, value, goes_on)

    def look_back(later, step):
        reward, value, goes_on = step
        advantage = reward + GAMMA * goes_on * (later[0] + LAMBDA * later[1]) - value
        return (value, advantage), advantage

    data, (seen, action, old, *steps) = jax.lax.scan(act, data, jax.random.split(key, STEPS))
    last = mean_and_value(weights, observe(data))[1], jnp.zeros(ENVS)
    advantage = jax.lax.scan(look_back, last, steps, reverse=True)[1]
    return data, (seen, action, old, advantage, advantage + steps[1])


def loss(weights, seen, action, old, advantage, returns):
    mean, value = mean_and_value(weights, seen)
    ratio = jnp.exp(log_prob(action, mean) - old)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
    return (0.01 * (value - returns) ** 2 - gain).mean()


@jax.jit
def update(run):
    key, rollout_key = jax.random.split(run["key"])
    data, batch = collect(run["weights"], run["data"], rollout_key)

    def epoch(_, state):
        change, optimizer = OPTIMIZER.update(jax.grad(loss)(state[0], *batch), state[1])
        return optax.apply_updates(state[0], change), optimizer

    weights, optimizer = jax.lax.fori_loop(0, EPOCHS, epoch, (run["weights"], run["optimizer"]))
    return {"weights": weights, "optimizer": optimizer, "data": data, "key": key}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--updates", type=int, default=1000)
    parser.add_argument("--every", type=int, default=50)
    arguments = parser.parse_args()

    # Arrays never change, so the manager holds a dict, and each update replaces its items.
    run = build(jax.random.key(0))
    with simsnap.SnapshotManager(run, arguments.directory, 2, arguments.every) as manager:
        start = manager.restore() if manager.steps() else 0
        print(f"starting at update {start}", flush=True)
        for done in range(start, arguments.updates):
            run.update(update(run))
            manager.save(done + 1)
    weights = b"".join(each.tobytes() for each in run["weights"])
    print(f"weights {hashlib.sha256(weights).hexdigest()}")


if __name__ == "__main__":
    main()
