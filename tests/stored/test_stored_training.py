"""The first layouts of tensors, JAX's arrays and pandas' objects. Never write the file again."""

from pathlib import Path

import simsnap

import jax
import numpy as np
import pandas as pd
import pytest
import torch
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes

FILE = Path(__file__).parent / "training-1.simsnap"


def state():
    weight, array = torch.nn.Parameter(torch.arange(4.0)), np.ones(2)
    weight.grad = torch.ones(4)
    days = pd.date_range("2020", periods=2, tz="UTC", unit="s")
    return {
        "tensors": [weight, weight[1:], weight.detach()[::2], torch.ones(1, dtype=torch.bfloat16)],
        "shared": [array, torch.from_numpy(array), torch.ones(1).to_sparse()],
        "jax": [jax.random.key(1), jax.device_put(np.ones(2, jax.numpy.bfloat16))],
        "frame": pd.DataFrame({"x": [0.5, 1], "kind": pd.Categorical([1, 2])}, days),
        "day": days[0],
    }


@pytest.mark.filterwarnings("ignore::simsnap.InexactWarning")
def test_it_restores_whole():
    sim = dict.fromkeys(state())
    simsnap.restore(sim, simsnap.read(FILE), force=True)
    assert not simsnap.diff(simsnap.save(sim), simsnap.save(state()))


def before_the_adapters(number):
    """All that the first releases could capture of these libraries, and a number to restore."""
    callback = StopTrainingOnMaxEpisodes(number)
    fixed = [torch, torch.device("cpu"), pd.Timestamp("2020"), pd.NaT, pd.Series([1.0])]
    return {"fixed": fixed, "callback": callback, "nullable": pd.array([number, None])}


@pytest.mark.filterwarnings("ignore::simsnap.InexactWarning")
def test_a_file_from_before_the_adapters_restores():
    sim = before_the_adapters(0)
    simsnap.restore(sim, simsnap.read(FILE.with_name("training-0.simsnap")), force=True)
    assert sim["callback"].max_episodes == sim["nullable"][0] == 7
    assert "/0.data" in simsnap.save([torch.ones(1)])
