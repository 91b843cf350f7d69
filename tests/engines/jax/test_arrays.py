import dataclasses
import functools
import os
import subprocess
import sys

import simsnap
from simsnap.model.errors import MismatchError

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from tests.conformance import ROOT, Scene, suite
from tests.routes import edited, routes, through_file

pytestmark = pytest.mark.filterwarnings("error::simsnap.InexactWarning")


def facts(array):
    is_key = jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)
    contents = np.array(jax.random.key_data(array) if is_key else array).tobytes()
    return jax.typeof(array), array.committed, array.sharding, contents


def delete(sim):
    for leaf in jax.tree.leaves(sim):
        leaf.delete()


@routes
def test_arrays_and_keys_come_back_though_they_were_donated(route):
    names = [
        "bool",
        "int4",
        "uint8",
        "int32",
        "float16",
        "bfloat16",
        "float8_e4m3fn",
        "float32",
        "complex64",
    ]
    sim = {name: jax.device_put(np.arange(3).astype(name)) for name in names}
    sim |= {
        "weak": jnp.full(2, -0.0),
        "weak scalar": jnp.asarray(3),
        "committed": jax.device_put(np.ones(2, np.float32), jax.devices()[0]),
        "key": jax.random.key(1),
        "other keys": jax.random.wrap_key_data(np.ones((2, 4), np.uint32), impl="rbg"),
        "raw key": jax.random.PRNGKey(1),
    }
    wanted = {name: facts(array) for name, array in sim.items()}
    back = route(sim, delete, lambda: {"key": jax.random.key(2)})
    assert {name: facts(array) for name, array in back.items()} == wanted


@routes
def test_aliases_stay_and_an_array_that_was_deleted_stays_so(route):
    sim = {"gone": jax.device_put(np.ones(1)), "a": jax.device_put(np.ones(1))}
    sim["b"] = (sim["a"],)
    sim["gone"].delete()
    back = route(sim, dict.clear, lambda: {"a": None})
    assert back["b"][0] is back["a"] and back["gone"].is_deleted()


@routes
def test_dtypes_that_numpy_lacks_keep_their_names(route):
    sim = {"dtype": jnp.dtype("bfloat16"), "class": jnp.float32}
    wanted = repr(sim)
    assert repr(route(sim, dict.clear, lambda: {"class": jnp.float32})) == wanted


def test_float64_is_not_rounded_silently():
    with jax.enable_x64():
        snap = through_file(simsnap.save({"x": jax.device_put(np.ones(1))}))
    with pytest.raises(MismatchError, match="x64"):
        simsnap.restore({"x": None}, snap)


@pytest.mark.parametrize(
    "values",
    [{"dtype": "O"}, {"dtype": "int8"}, {"generator": "os"}, {"sharding": ("tpu", (9,), "")}],
)
def test_a_damaged_array_is_refused(values):
    snap = edited(simsnap.save({"x": jax.device_put(np.ones(2))}), "/x", **values)
    sim = {"x": None}
    with pytest.raises(simsnap.SnapshotError, match="/x"):
        simsnap.restore(sim, snap)
    assert sim == {"x": None}


def scaled(factor):
    return jax.jit(lambda x: x * factor)


def code():
    functions = [scaled(1), scaled(2), jax.jit(functools.partial(jnp.add, 1)), jax.nn.relu]
    others = [jnp.add, jax.tree.structure({"a": 1}), jax.devices()[0], jax.vmap(functions[0])]
    return {"all": functions, "now": functions[0], "others": others}


@routes
def test_jitted_functions_are_code(route):
    sim = code()
    sim["now"], sim["new"] = sim["all"][1], jax.nn.silu
    back = route(sim, dict.clear, code)
    assert back["now"] is back["all"][1] and back["new"] is jax.nn.silu


@routes
def test_the_trace_that_flax_s_modules_remember_stays_the_same(route):
    def build():
        return [jax.extend.core.get_opaque_trace_state()]

    assert route(build(), list.clear, build) == build()


def test_a_function_that_was_jitted_anew_with_other_numbers_gets_a_warning():
    snap = through_file(simsnap.save({"f": scaled(2)}))
    with pytest.warns(simsnap.InexactWarning, match="closed over other numbers"):
        simsnap.restore({"f": scaled(1)}, snap)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    weights: jax.Array
    optimizer: optax.OptState
    keys: tuple


def build():
    optimizer = optax.inject_hyperparams(optax.adam)(optax.linear_schedule(0.1, 0.01, 20))
    weights = jnp.ones(3)
    keys = jax.random.key(0), {"rng": jax.random.PRNGKey(1)}
    return {"state": State(weights, optimizer.init(weights), keys), "optimizer": optimizer}


@functools.partial(jax.jit, donate_argnums=0)
def update(state, t):
    key, noise = jax.random.split(state.keys[0])
    raw, more = jax.random.split(state.keys[1]["rng"])
    gradient = state.weights + t % 3 + jax.random.normal(noise) + jax.random.normal(more)
    change, optimizer = build()["optimizer"].update(gradient, state.optimizer)
    return State(state.weights + change, optimizer, (key, {"rng": raw}))


def step(sim, t):
    sim["state"] = update(sim["state"], t)
    return np.array(sim["state"].weights)


TestExact = pytest.mark.slow(suite([Scene("optax", build, step, save_at=5, steps=20)]))


def test_a_seed_replaces_both_kinds_of_key_and_nothing_else():
    def future(seed):
        simsnap.restore(sim, snap, seed=seed)
        assert sim["alias"] is sim["state"].keys[0] and sim["state"].weights.tolist() == [1, 1, 1]
        typed, raw = sim["state"].keys[0], sim["state"].keys[1]["rng"]
        keys = (jax.random.key_data(typed), raw, *jax.random.key_data(sim["many"]))
        return [np.array(each).tobytes() for each in keys]

    sim = build()
    sim |= {"alias": sim["state"].keys[0], "many": jax.random.split(jax.random.key(0))}
    snap = simsnap.save(sim)
    assert future(1) == future(1) and len({*future(1), *future(2), *future(None)}) == 12


def test_a_seed_warns_of_what_only_looks_like_a_key():
    sim = {"counts": jax.device_put(np.ones(2, np.uint32))}
    with pytest.warns(simsnap.InexactWarning, match="/counts"):
        simsnap.restore(sim, simsnap.save(sim), seed=1)
    assert sim["counts"].tolist() == [1, 1]


def across_two_devices():
    mesh = jax.make_mesh((2,), ("batch",))
    places = jax.sharding.NamedSharding(mesh, jax.P("batch")), jax.devices()[1]
    sim = [jax.device_put(np.arange(4), place) for place in places]
    back = [None]
    simsnap.restore(back, through_file(simsnap.save(sim)))
    assert list(map(facts, back)) == list(map(facts, sim))


@pytest.mark.slow
def test_arrays_go_back_to_their_devices():
    program = f"import {__name__} as test; test.across_two_devices()"
    env = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=env, check=True)
