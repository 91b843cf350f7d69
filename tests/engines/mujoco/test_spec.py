"""Scenes that MjSpec edits while they run. The matrix runs this file on several versions."""

import gc
import weakref

import simsnap
from simsnap.engines.mujoco.followed_model import follow
from simsnap.engines.mujoco.spec import rebuild
from simsnap.engines.mujoco.spec.hidden_layout import delete
from simsnap.engines.mujoco.spec.tables import Reading, difference
from simsnap.formats import dumps, loads

import mujoco
import numpy as np
import pytest

from tests.conformance import Scene, suite
from tests.engines.mujoco.damage import put, with_value
from tests.engines.mujoco.scenes import MODELS

ROOM = """
<mujoco>
  <size memory="4M"/>
  <default><default class="rough"><geom friction="1.3" condim="4"/></default></default>
  <worldbody>
    <geom type="plane" size="2 2 .1"/>
    <body name="left" pos="-1 0 .2" childclass="rough"><freejoint/><geom size=".1"/></body>
    <body name="arm" pos="0 1 .5" euler="0 20 0">
      <joint name="arm" axis="0 1 0"/><geom size=".1" pos=".2 0 0"/>
    </body>
    <body name="right" pos="1 0 .3"><freejoint/><geom size=".1"/></body>
  </worldbody>
  <actuator><general name="arm" joint="arm" dyntype="filter" dynprm=".1"/></actuator>
</mujoco>
"""
# Its angles are in radians, and the room's in degrees.
TOY = """
<mujoco>
  <compiler angle="radian"/>
  <default><geom density="500"/></default>
  <asset><mesh name="wedge" vertex="0 0 0  .2 0 0  0 .2 0  0 0 .15"/></asset>
  <worldbody>
    <body name="toy" euler="0 .5 0">
      <freejoint/><geom type="mesh" mesh="wedge"/>
      <body><joint name="lid" range="-1 1"/><geom size=".05" pos=".1 0 .1"/></body>
    </body>
  </worldbody>
  <actuator><general joint="lid" dyntype="integrator"/></actuator>
</mujoco>
"""


def build(text=ROOM):
    spec = mujoco.MjSpec.from_string(text)
    model = spec.compile()
    return {"spec": spec, "model": model, "data": mujoco.MjData(model)}


def recompile(sim):
    sim["model"], sim["data"] = sim["spec"].recompile(sim["model"], sim["data"])


def add_ball(spec, x=0.0):
    ball = spec.worldbody.add_body(pos=[x, 0, 0.3])
    ball.add_freejoint()
    ball.add_geom(size=[0.1, 0, 0])
    return ball


def playroom():
    sim = build()
    spec = sim["spec"]
    return sim | {"loose": [spec.body("left"), spec.body("right")], "options": spec.option}


def play(sim, t):
    """Edits come every few steps and are compiled a little later, so saves fall in between."""
    spec, loose, rng = sim["spec"], sim["loose"], np.random.default_rng(t)
    choice = t // 3 % 5 if t % 3 == 0 else None
    if choice == 0:
        loose.append(add_ball(spec, rng.uniform(-1, 1)))
    elif choice == 1:
        frame = spec.worldbody.add_frame(pos=[rng.uniform(-1, 1), -1, 0.2])
        spec.attach(mujoco.MjSpec.from_string(TOY), prefix=f"{len(spec.frames)}/", frame=frame)
        loose.append(spec.bodies[-2])
    elif choice == 2:
        delete(spec, loose.pop(rng.integers(len(loose))))
    elif choice == 3:
        loose[0].geoms[0].density *= rng.uniform(0.5, 2)
        sim["options"].gravity[0] = rng.uniform(-1, 1)
    elif choice == 4:
        loose[0].add_geom(size=[0.05, 0, 0], pos=rng.uniform(-0.1, 0.1, 3))
    if t % 3 == 2:
        recompile(sim)
    sim["data"].ctrl[:] = np.sin(t) / 10
    mujoco.mj_step(sim["model"], sim["data"], 5)
    return sim["data"].qpos.copy(), sim["data"].act.copy(), sim["model"].body_mass.copy()


TestExact = suite([Scene("playroom", playroom, play, save_at=22, steps=16)])


def through_a_file(sim):
    return loads(dumps(simsnap.save(sim)))


def arrays(model):
    live = follow(model).live
    return {"opt": live.header["opt"].tobytes()} | {n: a.tobytes() for n, a in live.arrays.items()}


@pytest.mark.parametrize("name", ["yard", *(["workshop", "cloth"] * (mujoco.__version__ >= "4.2"))])
def test_a_spec_that_is_built_again_compiles_to_the_same_model(name):
    spec = mujoco.MjSpec.from_file(str(MODELS / f"{name}.xml"))
    spec.attach(mujoco.MjSpec.from_string(TOY), prefix="toy/", frame=spec.worldbody.add_frame())
    expected = arrays(spec.compile())
    sim = {"spec": mujoco.MjSpec()}
    assert arrays(sim["spec"].compile()) != expected
    simsnap.restore(sim, through_a_file({"spec": spec}))
    assert arrays(sim["spec"].compile()) == expected
    assert arrays(sim["spec"].copy().compile()) == arrays(spec.copy().compile())


def test_a_spec_that_only_grew_keeps_its_very_elements():
    sim = build()
    left = sim["spec"].body("left")
    position, snap = left.pos, simsnap.save(sim)
    add_ball(sim["spec"])
    position[0] = 7
    recompile(sim)
    simsnap.restore(sim, snap)
    assert len(sim["spec"].bodies) == 4
    assert sim["spec"].body("left") is left
    assert position[0] == -1


def test_handles_outside_the_simulation_outlive_a_deletion():
    sim = build()
    spec = sim["spec"]
    arm, motor, rough = spec.body("arm"), spec.actuators[0], spec.find_default("rough")
    snap = simsnap.save(sim)
    for gear in (2, 3):
        delete(spec, arm)
        recompile(sim)
        assert sim["model"].nu == 0
        simsnap.restore(sim, snap)
        motor.gear[0] = arm.pos[0] = rough.geom.density = gear
        recompile(sim)
        assert sim["model"].actuator_gear[0, 0] == sim["model"].body("arm").pos[0] == gear
        assert spec.find_default("rough").geom.density == gear


def test_handles_and_views_cross_a_file():
    sim, other = build(), build()
    right = other["spec"].body("right")
    delete(sim["spec"], sim["spec"].body("left"))
    ball = add_ball(sim["spec"])
    recompile(sim)
    held = {
        "weak": weakref.proxy(sim["model"].body_mass),
        "ball": ball,
        "size": ball.geoms[0].size,
        "view": sim["data"].qpos[-7:],
    }
    simsnap.restore(other, through_a_file(sim | held))
    assert np.shares_memory(other["view"], other["data"].qpos)
    gc.collect()
    assert other["weak"][-1] == sim["model"].body_mass[-1]
    assert other["ball"] is other["spec"].bodies[-1]
    assert other["model"].bind(other["ball"]).pos[2] == 0.3
    other["size"][0], right.pos[1] = 0.25, 5
    recompile(other)
    assert (other["model"].geom_size[-1, 0], other["model"].body("right").pos[1]) == (0.25, 5)


def test_a_view_in_the_simulation_follows_a_spec_that_is_built_again():
    sim = build()
    sim["position"] = sim["spec"].body("right").pos
    snap = simsnap.save(sim)
    delete(sim["spec"], sim["spec"].body("left"))
    simsnap.restore(sim, snap)
    sim["position"][1] = 5
    assert sim["spec"].body("right").pos[1] == 5


@pytest.mark.parametrize("copying", [False, True])
def test_a_child_spec_can_be_attached_again_after_a_rewind(copying):
    def attach(sim):
        sim["spec"].attach(sim["toy"], prefix="a/", frame=sim["spec"].worldbody.add_frame())
        recompile(sim)
        return arrays(sim["model"])

    sim, other = (build() | {"toy": mujoco.MjSpec.from_string(TOY)} for _ in range(2))
    sim["spec"].copy_during_attach = copying
    before = simsnap.save(sim)
    expected = attach(sim)
    after = simsnap.save(sim)
    for each in (sim, other):
        simsnap.restore(each, before)
        assert attach(each) == expected
        simsnap.restore(each, before)
        simsnap.restore(each, after)
        assert arrays(each["spec"].compile()) == expected
        assert not copying or each["toy"].compile().nbody == 3


@pytest.mark.slow
def test_a_child_that_was_attached_at_the_build_still_leads_into_its_parent():
    def furnished():
        sim = build() | {"toy": mujoco.MjSpec.from_string(TOY)}
        sim["spec"].attach(sim["toy"], prefix="a/", frame=sim["spec"].worldbody.add_frame())
        recompile(sim)
        return sim

    sim, other = furnished(), furnished()
    snap = simsnap.save(sim)
    for each in (sim, other):
        for _ in range(8):
            delete(each["spec"], each["spec"].body("left"))
            simsnap.restore(each, snap)
        each["toy"].bodies[1].pos[0] = 9
        assert each["spec"].compile().body("a/toy").pos[0] == 9


def test_no_edit_is_missed():
    spec = mujoco.MjSpec.from_file(str(MODELS / "yard.xml"))
    spec.compile()
    frame = spec.worldbody.add_frame()
    edits = [
        lambda: spec.body("upper").add_site(),
        lambda: spec.body("ball").add_site(),
        lambda: (delete(spec, spec.body("ball").sites[0]), spec.body("ball").add_site(group=1)),
        lambda: setattr(spec.geoms[0], "name", "a name that does not fit in a short string"),
        lambda: setattr(spec.geoms[0], "name", "a name that does not fit in a SHORT string"),
        lambda: setattr(spec.geoms[0], "material", ""),
        lambda: spec.geoms[1].set_frame(frame),
        lambda: setattr(spec.geoms[1], "userdata", [1, 2]),
        lambda: setattr(spec.geoms[1], "userdata", [1, 3]),
        lambda: spec.tendons[0].wrap_site("side"),
        lambda: spec.add_default("new", spec.find_default("main")),
        lambda: setattr(spec.find_default("new").joint, "armature", 1),
        lambda: setattr(spec.compiler, "degree", False),
        lambda: spec.assets.update({"a.png": b"1"}),
        lambda: spec.add_key(),
    ]
    taken = [(simsnap.save(spec), Reading(spec).description)]
    for edit in edits:
        edit()
        taken.append((simsnap.save(spec), Reading(spec).description))
        assert simsnap.diff(taken[-2][0], taken[-1][0])
    for snap, expected in (taken[3], taken[9], taken[0], taken[-1]):
        simsnap.restore(spec, snap)
        assert difference(expected, Reading(spec).description) is None


def test_keyframes_come_back_or_are_refused_by_name():
    pose = " ".join(["1"] * 15)
    sim = build(ROOM.replace("</mujoco>", f'<keyframe><key qpos="{pose}"/></keyframe></mujoco>'))
    whole, expected = simsnap.save(sim), sim["model"].key_qpos.tolist()
    delete(sim["spec"], sim["spec"].body("left"))
    waiting = simsnap.save(sim)
    recompile(sim)
    with pytest.raises(simsnap.SnapshotError, match=r"/spec: .* keyframes were waiting"):
        simsnap.restore(sim, waiting)
    assert sim["model"].nq == 8
    simsnap.restore(sim, whole)
    assert sim["spec"].compile().key_qpos.tolist() == expected


@pytest.mark.slow
def test_rewinding_again_and_again_keeps_few_specs_alive(monkeypatch):
    made, build_spec = [], rebuild.build
    monkeypatch.setattr(
        rebuild, "build", lambda d: (b := build_spec(d), made.append(weakref.ref(b[0])))[0]
    )
    sim = build()
    snap = simsnap.save(sim)
    for _ in range(40):
        delete(sim["spec"], sim["spec"].body("left"))
        simsnap.restore(sim, snap)
    gc.collect()
    assert len(made) == 40
    assert sum(each() is not None for each in made) < 10


def test_a_user_s_callback_does_not_see_the_compilation():
    sim = build()
    snap, calls = simsnap.save(sim), []
    add_ball(sim["spec"])
    mujoco.set_mjcb_control(lambda *_: calls.append(1))
    try:
        simsnap.restore(sim, snap)
        assert not calls
        mujoco.mj_step(sim["model"], sim["data"])
    finally:
        mujoco.set_mjcb_control(None)
    assert calls == [1]


def test_only_a_simulation_that_compiles_takes_a_model_of_another_structure():
    sim, other = build(), build()
    add_ball(sim["spec"])
    recompile(sim)
    del other["spec"]
    with pytest.raises(simsnap.SnapshotError, match="another model: its nq is 22"):
        simsnap.restore(other, through_a_file(sim))
    assert "spec" not in other
    with pytest.raises(simsnap.SnapshotError, match="another model"):
        simsnap.restore(
            build(ROOM.replace("<mujoco>", '<mujoco model="hall">')), through_a_file(sim)
        )


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("/spec/geoms.parent", 99, "geoms.parent is out of range"),
        ("/spec/bodies.parent", 2, "bodies are out of order"),
        ("/spec/geoms.type", 99, "does not compile"),
        ("/spec/joints.jnt_qposadr", 10**6, "jnt_qposadr is out of range"),
        ("/model.geom_bodyid", 99, "MuJoCo rejects the saved model"),
    ],
)
def test_a_damaged_file_is_refused_and_nothing_changes(path, value, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log.
    sim, other = build(), build()
    add_ball(sim["spec"])
    recompile(sim)
    before = simsnap.save(other)
    damaged = with_value(simsnap.save(sim), path, put(value))
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(other, damaged)
    assert not simsnap.diff(before, simsnap.save(other))


@pytest.mark.parametrize("edit", [add_ball, lambda spec: delete(spec, spec.body("left"))])
def test_recompiling_after_a_restore_carries_over_what_it_would_have(edit):
    holds = '<equality><weld body1="left"/><joint joint1="arm"/><weld body1="right"/></equality>'
    delayed = 'nsample="3" delay=".004"' if hasattr(mujoco.MjModel, "nhistory") else ""
    text = ROOM.replace("<actuator>", f'{holds}<actuator><motor site="s" {delayed}/>')
    text = text.replace("<freejoint/>", '<freejoint/><site name="s"/>', 1)
    text = text.replace('dynprm=".1"', f'dynprm=".1" {delayed}').replace("</mujoco>", "")
    text += (
        f'<sensor><touch site="s" {delayed}/><jointpos joint="arm" {delayed}/></sensor></mujoco>'
    )
    sim, other = build(text), build(text)
    data = sim["data"]
    for array in (data.xfrc_applied, data.qfrc_applied, data.ctrl):
        array.flat = np.arange(1, array.size + 1) / 10
    data.eq_active[1] = False
    mujoco.mj_step(sim["model"], data, 5)
    edit(sim["spec"])
    simsnap.restore(other, through_a_file(sim))
    assert not simsnap.diff(simsnap.save(sim), simsnap.save(other))
    for each in (sim, other):
        recompile(each)
    assert not simsnap.diff(simsnap.save(sim), simsnap.save(other))
