import gc
import tracemalloc
import weakref

import simsnap
from simsnap.engines.mujoco.followed_model import follow
from simsnap.formats import dumps, loads

import mujoco
import numpy as np
import pytest

from tests.engines.mujoco.scenes import MODELS, boxes, load


def contents(model):
    live = follow(model).live
    return [live.header["opt"].tobytes(), *(array.tobytes() for array in live.arrays.values())]


@pytest.mark.slow
def test_no_edit_is_missed():
    """Long enough that untouched pages of the texture are no longer compared."""
    model, rng = load("workshop").model, np.random.default_rng(0)
    arrays = [model.tex_data] * 3 + [model.body_mass, model.mesh_vert, model.opt.wind]
    taken = [(simsnap.save(model), contents(model))]
    for _ in range(600):
        choice = rng.random()
        if choice < 0.15:
            array = arrays[rng.integers(len(arrays))]
            array.flat[rng.integers(array.size)] = rng.integers(200)
        elif choice < 0.7:
            taken.append((simsnap.save(model), contents(model)))
        else:
            snap, expected = taken[rng.integers(len(taken))]
            simsnap.restore(model, snap)
            assert contents(model) == expected
    assert len({tuple(each) for _, each in taken}) > 30


def test_an_unchanged_model_is_not_copied_again():
    model = load("workshop").model
    simsnap.save(model)
    tracemalloc.start()
    snaps = [simsnap.save(model) for _ in range(100)]
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert snaps[0]["/tex_data"] is snaps[-1]["/tex_data"]
    assert used < 2 * model.nbuffer


def test_a_model_is_freed_with_its_snapshots():
    data = load("workshop")
    snap, alive = simsnap.save(data), weakref.ref(data.model)
    del data
    assert snap["/model.nq"] == 31
    del snap
    gc.collect()
    assert alive() is None


def test_edited_integers_cross_a_file():
    data, other = load("workshop"), load("workshop")
    model = data.model
    model.geom("ball").type[0] = mujoco.mjtGeom.mjGEOM_BOX
    model.geom("ball").size[:] = 0.1
    model.geom("crate").matid[0] = 0
    model.eq_obj2id[0] = model.body("ball").id
    model.actuator("elbow").biastype[0] = mujoco.mjtBias.mjBIAS_AFFINE
    model.body_ipos[1] = model.body_gravcomp[1] = 0.1
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    mujoco.mj_setConst(model, data)
    assert contents(other.model) != contents(model)
    simsnap.restore(other, loads(dumps(simsnap.save(data))))
    assert contents(other.model) == contents(model)
    assert other.model.ngravcomp == model.ngravcomp == 1


def edited(old, new):
    text = (MODELS / "workshop.xml").read_text()
    return mujoco.MjData(mujoco.MjModel.from_xml_string(text.replace(old, new)))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: boxes(3),
            "another model: its nq is 31, this one's is 21",
        ),
        (lambda: edited('"wedge"', '"wodge"'), "has the name 'wedge' where this one has 'wodge'"),
        (lambda: edited('type="slide"', 'type="hinge"'), r"its body_simple\[3\] is 2"),
        (lambda: edited('width="128"', 'width="64"'), "its ntexdata is"),
    ],
)
def test_another_model_is_refused(build, message):
    other = build()
    before = simsnap.save(other)
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(other, simsnap.save(load("workshop")))
    assert not simsnap.diff(before, simsnap.save(other))
