"""What must hold on every MuJoCo. The matrix runs this file on each version that it installs."""

import ctypes
import functools
import itertools
import warnings

import simsnap
from simsnap.engines.mujoco.compat import GATE
from simsnap.formats import dumps, loads
from simsnap.targets.mujoco import target

import mujoco
import numpy as np
import pytest

from tests.conformance import Scene, as_bytes, suite
from tests.engines.mujoco.scenes import MODELS, RECIPE_ON_DATA, Workshop, load, split_step, wreck

pytestmark = pytest.mark.filterwarnings("error::simsnap.InexactWarning")

ISLANDS = int(getattr(mujoco.mjtEnableBit, "mjENBL_ISLAND", 0)) | int(
    mujoco.mjtEnableBit.mjENBL_ENERGY
)
SOLVERS = [
    {"solver": solver, "jacobian": jacobian, "cone": (solver + jacobian) % 2, "enableflags": flags}
    for solver, jacobian, flags in itertools.product(range(3), range(2), {0, ISLANDS})
]


def split_scene(name, **options):
    return Scene(name, functools.partial(load, "yard", **options), split_step, steps=60)


TestExact = suite(
    [
        Scene(
            "yard",
            functools.partial(Workshop, "yard"),
            Workshop.step,
            steps=60,
            disturb=wreck,
            inexact=RECIPE_ON_DATA,
        ),
        split_scene("split steps, islands", solver=1, jacobian=1, enableflags=ISLANDS),
    ]
)


def stepped(step, options, count=50):
    data = load("yard", **options)
    for t in range(count):
        step(data, t)
    return data


def readable(data):
    """What a reward may read, and what the next half of a step does."""
    fields = ("xpos", "cfrc_ext", "sensordata", "efc_type", "efc_id", "efc_pos", "efc_D", "energy")
    contacts = (data.contact.dist, data.contact.frame, data.contact.geom1) if data.ncon else ()
    return as_bytes([data.time, data.ncon, *contacts, *(getattr(data, name) for name in fields)])


@pytest.mark.slow
@pytest.mark.parametrize("step", [target.step, split_step], ids=["whole", "split"])
@pytest.mark.parametrize("options", SOLVERS, ids=str)
def test_each_solver_crosses_a_file(step, options):
    data, other = stepped(step, options), stepped(step, options, count=5)
    assert readable(other) != readable(data)
    simsnap.restore(other, loads(dumps(simsnap.save(data))))
    assert readable(other) == readable(data)
    for t in range(5):
        assert as_bytes(step(other, t)) == as_bytes(step(data, t))


@pytest.mark.parametrize("options", [{}, {"integrator": 1}, {"disableflags": 1}], ids=str)
@pytest.mark.slow
def test_every_step_crosses_a_file(options):
    """From before the first step, through contacts and joint limits that come and go."""
    data, other = load("yard", **options), load("yard")
    mujoco.mj_resetData(data.model, data)
    for t in range(40):
        simsnap.restore(other, simsnap.save(data))
        assert readable(other) == readable(data)
        for _ in range(2):
            target.step(data, 9 * t)


@pytest.mark.parametrize("options", SOLVERS, ids=str)
def test_what_an_arena_held_before_is_not_in_the_tree(options):
    if GATE.tier() != "native":
        return
    from simsnap.engines.mujoco import layout

    snaps = []
    for filling in (0, 0x55):
        data = stepped(target.step, options)
        live = layout.live_struct(data, "mjData")
        ctypes.memset(int(live["arena"]), filling, layout.arena_size(data))
        target.step(data, 0)
        snaps.append(simsnap.save(data))
    assert not simsnap.diff(*snaps)


def plain():
    model = mujoco.MjModel.from_xml_path(str(MODELS / "yard.xml"))
    return {"data": mujoco.MjData(model), "model": model}


def test_a_data_and_a_model_side_by_side():
    sim, other = plain(), plain()
    sim["scratch"] = mujoco.MjData(sim["model"])
    sim["model"].body_mass[1] = sim["scratch"].time = 2
    mujoco.mj_step(sim["model"], sim["data"], 30)
    simsnap.restore(other, loads(dumps(simsnap.save(sim))))
    assert other["model"].body_mass[1] == other["scratch"].time == 2
    assert readable(other["data"]) == readable(sim["data"])


def test_a_data_alone_brings_its_model_or_says_that_it_cannot():
    sim, other = plain(), plain()
    mujoco.mj_step(sim["model"], sim["data"], 30)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        snap = simsnap.save(sim["data"])
        simsnap.restore(other["data"], loads(dumps(snap)))
    assert readable(other["data"]) == readable(sim["data"])
    told = any("save both" in str(each.message) for each in caught)
    assert told != hasattr(sim["data"], "model")


def test_another_model_is_refused():
    text = (MODELS / "yard.xml").read_text().replace('type="slide"', 'type="hinge"')
    model = mujoco.MjModel.from_xml_string(text)
    with pytest.raises(simsnap.SnapshotError, match="another model"):
        simsnap.restore({"data": mujoco.MjData(model), "model": model}, simsnap.save(plain()))


def test_the_file_names_the_tier_and_the_shapes():
    data = stepped(target.step, {})
    snap = loads(dumps(simsnap.save(data)))
    assert [each.tier for each in snap.origin.engines] == [GATE.tier()]
    rotation = np.zeros(9)
    mujoco.mju_quat2Mat(rotation, snap["/geoms/wedge.orientation"])
    assert rotation == pytest.approx(data.geom("wedge").xmat)
