"""What a simulation's code uses although the simulation does not hold it."""

import random
import warnings
from random import gauss

import simsnap

import numpy as np
import pytest

from tests.capture.test_in_place import Box

pytestmark = pytest.mark.filterwarnings("error::simsnap.InexactWarning")


def noise():
    return np.random.normal()


def classes_that_draw():
    class Direct:
        def step(self):
            return random.random()

    class Imported:
        @property
        def wind(self):
            return [gauss(0, 1) for _ in range(2)]

    class ThroughAHelper:
        def step(self):
            return noise()

    class ImportedInside:
        def step(self):
            from numpy.random import rand

            return rand()

    return [Direct, Imported, ThroughAHelper, ImportedInside]


@pytest.mark.parametrize("index", range(4))
def test_one_warning_names_the_generator_and_the_remedy(index):
    sim = Box(env=classes_that_draw()[index]())
    simsnap.save({"sim": sim, "random": random, "numpy": np.random})
    with pytest.warns(simsnap.InexactWarning, match=r"global generator of .* Save {") as caught:
        for _ in range(3):
            simsnap.restore(sim, simsnap.save(sim))
    assert len(caught) == 1 and caught[0].filename == __file__


def test_a_generator_of_its_own_gets_no_warning():
    class Careful:
        def __init__(self):
            self.start = np.random.rand()

        def reset(self, seed):
            self.rng = np.random.default_rng(seed)
            self.dice = random.Random(seed)
            return np.zeros(2) + self.rng.random() + self.dice.uniform(0, 1)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        simsnap.save(Careful())
    assert not caught
