"""Tests for those who have SofaPython3, which no package registry has. Run this file by name."""

import gc
import importlib
import json
import subprocess
import sys

import simsnap
from simsnap.engines.sofa.live import state, wrappers
from simsnap.formats import dumps, loads
from simsnap.platform.worker_process import call_in_new_process
from simsnap.targets.sofa import python_scene

import gymnasium
import numpy as np
import pytest
import Sofa

from tests.engines.sofa.live import scripted_scene

ROUTES = pytest.mark.parametrize("route", ["memory", "file", "instance", "file and instance"])


def build():
    return python_scene.build(scripted_scene.createScene)


def run(root, steps):
    motion = (python_scene.step(root, t) for t in range(steps))
    return [b"".join(np.asarray(part).tobytes() for part in parts) for parts in motion]


def restored(sim, snap, route, make=build):
    sim = make() if "instance" in route else sim
    simsnap.restore(sim, loads(dumps(snap)) if "file" in route else snap)
    return sim


def names(root):
    return [obj.getName() for _, obj in wrappers.below(root)]


@pytest.fixture(scope="module")
def unbroken():
    return run(build(), 70)


def test_a_python_node_leads_to_its_cpp_object():
    root = build()
    for obj in (root, root.block, root.block.surface):
        listed = state.structure_of(wrappers.top_of(obj, wrappers.library()))
        assert listed.names[0] == obj.getName()
        assert listed.places[0].cpp_class == "sofa::simulation::Node"
    listed = state.structure_of(wrappers.top_of(root, wrappers.library()))
    at = listed.addresses.index(wrappers.top_of(root.surgeon, wrappers.library()).address)
    assert listed.names[at] == "surgeon"


@ROUTES
@pytest.mark.parametrize("save_at", [0, 30])
def test_a_scripted_scene_goes_on_exactly(unbroken, route, save_at):
    root = build()
    run(root, save_at)
    snap = simsnap.save(root)
    assert run(root, 70 - save_at) == unbroken[save_at:]
    assert any(root.surgeon.felt)
    assert root.block.solver.rayleighStiffness.value == 0.05 + 70 / 1000
    assert run(restored(root, snap, route), 70 - save_at) == unbroken[save_at:]


@pytest.mark.parametrize("path", ["surgeon.rng", "block.drag.mean", "ramp.total"])
def test_the_attributes_matter(unbroken, path):
    root = build()
    run(root, 30)
    snap = simsnap.save(root)
    owner, _, name = path.rpartition(".")
    simsnap.restore(root, snap)
    setattr(root[owner], name, getattr(build()[owner], name))
    assert run(root, 40) != unbroken[30:]


@pytest.mark.parametrize("route", ["memory", "file"])
def test_what_was_added_goes(unbroken, route):
    root = build()
    run(root, 10)
    snap, before = simsnap.save(root), names(root)
    for _ in range(2):
        scripted_scene.add_ball(root, "second", 2.4).init()
        root.block.addObject("FixedProjectiveConstraint", indices=[3]).init()
        root.addObject(scripted_scene.Surgeon(root, name="assistant"))
        assert run(root, 40) != unbroken[10:50]
        held = simsnap.save(root)
        restored(root, snap, route)
        assert names(root) == before
    assert run(root, 60) == unbroken[10:]
    del held


def test_what_was_removed_comes_back(unbroken):
    root = build()
    run(root, 30)
    snap = simsnap.save(root)
    root.removeObject(root.surgeon)
    root.removeObject(root.listener)
    root.block.removeObject(root.block.fixed)
    root.removeChild("ball")
    gc.collect()
    simsnap.restore(root, snap)
    root.removeChild("ball")
    root.block.removeObject(root.block.fixed)
    run(root, 20)
    simsnap.restore(root, snap)
    assert run(root, 40) == unbroken[30:]


def test_a_snapshot_with_additions_is_restored_after_one_without():
    root = build()
    run(root, 20)
    early = simsnap.save(root)
    scripted_scene.add_ball(root, "second", 2.4).init()
    root.block.addObject("FixedProjectiveConstraint", indices=[3]).init()
    root.addObject("VisualStyle")
    late = simsnap.save(root)
    wanted = run(root, 50)
    simsnap.restore(root, early)
    run(root, 50)
    simsnap.restore(root, late)
    assert run(root, 50) == wanted


class Spawner(Sofa.Core.Controller):
    """Drops balls with scripts of their own into the scene, and takes the oldest out."""

    def __init__(self, root, **options):
        super().__init__(**options)
        self.root, self.steps, self.balls = root, 0, []

    def onAnimateEndEvent(self, event):
        self.steps += 1
        if self.steps % 8 == 0:
            ball = scripted_scene.add_ball(self.root, f"ball {self.steps}", self.steps % 3 + 0.3)
            ball.addData("born", value=self.steps, type="int")
            ball.addObject(scripted_scene.Drag(name="drag"))
            ball.addObject(Kicker(ball, name="kicker"))
            ball.init()
            self.balls.append(ball)
        if len(self.balls) > 2:
            self.root.removeChild(self.balls.pop(0))


class Kicker(Sofa.Core.Controller):
    def __init__(self, ball, **options):
        super().__init__(**options)
        self.dofs, self.born = ball.dofs, ball.born
        self.addData("kick", value=[[0.0, 0.0, 0.0]], type="vector<Vec3d>")

    def onAnimateBeginEvent(self, event):
        self.kick.value = self.kick.value + self.born.value / 1000
        self.dofs.velocity.value = self.dofs.velocity.value + self.kick.value


def build_with_spawner():
    root = build()
    root.addObject(Spawner(root, name="spawner"))
    return root


@ROUTES
def test_a_controller_that_adds_and_removes_nodes(route):
    wanted, root = run(build_with_spawner(), 60), build_with_spawner()
    run(root, 30)
    snap = simsnap.save(root)
    assert run(root, 30) == wanted[30:]
    assert run(restored(root, snap, route, build_with_spawner), 30) == wanted[30:]


def go_on(file):
    root = build_with_spawner()
    simsnap.restore(root, simsnap.read(file))
    return run(root, 30)


def test_a_file_in_a_new_process(tmp_path):
    root = build_with_spawner()
    run(root, 30)
    simsnap.save(root).write(tmp_path / "scene.json")
    assert call_in_new_process(go_on, tmp_path / "scene.json") == run(root, 30)


@pytest.mark.parametrize("route", ["memory", "file"])
def test_data_that_were_added_go_and_come_back(route):
    root = build()
    early = simsnap.save(root)
    root.surgeon.addData("dose", value=2.5, type="double")
    late = simsnap.save(root)
    assert restored(root, early, route).surgeon.findData("dose") is None
    assert restored(root, late, route).surgeon.dose.value == 2.5


def test_a_file_makes_no_python_engine():
    root, other = build(), build()
    root.addObject(scripted_scene.Ramp(name="second"))
    with pytest.raises(simsnap.MismatchError, match="Ramp at /second that the scene lacks"):
        simsnap.restore(other, loads(dumps(simsnap.save(root))))


class Episodes(gymnasium.Env):
    """Each episode unloads the scene and builds another."""

    root = None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.root:
            Sofa.Simulation.unload(self.root)
        self.root = build()
        self.root.ball.dofs.velocity.value = [self.np_random.normal(size=3)]
        return 0, {}


@ROUTES
def test_an_environment_that_builds_a_scene_for_each_episode(route):
    def make():
        env = Episodes()
        env.reset(seed=1)
        return env

    def go_on(env):
        return run(env.root, 10), env.reset(), run(env.root, 5)

    env = make()
    env.reset()
    run(env.root, 25)
    snap = simsnap.save(env)
    wanted = go_on(env)
    assert go_on(restored(env, snap, route, make)) == wanted


class Operation(gymnasium.Env):
    def __init__(self):
        self.root = build()
        self.spare = self.root.block.addObject("ConstantForceField", totalForce=[0, 1, 0])
        self.spare.init()
        self.root.block.removeObject(self.spare)
        self.steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps == 30:
            self.root.block.addObject(self.spare)
        self.spare.totalForce.value = self.spare.totalForce.value + action
        return run(self.root, 1), 0.0, False, False, {}


@ROUTES
def test_an_environment_that_holds_a_root(route):
    env = Operation()
    for _ in range(20):
        env.step(0.1)
    snap = simsnap.save(env)
    wanted = [env.step(0.1) for _ in range(20)]
    env = restored(env, snap, route, Operation)
    assert [env.step(0.1) for _ in range(20)] == wanted


@ROUTES
def test_a_view_of_a_data_stays_one(route):
    def make():
        root = build()
        return {"root": root, "view": root.ball.dofs.position.value}

    sim = make()
    run(sim["root"], 10)
    snap = simsnap.save(sim)
    run(sim["root"], 10)
    sim = restored(sim, snap, route, make)
    run(sim["root"], 5)
    assert np.array_equal(sim["view"], sim["root"].ball.dofs.position.value)


def beam(kind):
    root = Sofa.Core.Node("root")
    root.addObject("DefaultAnimationLoop")
    root.addObject("EulerImplicitSolver")
    root.addObject("SparseLDLSolver", template="CompressedRowSparseMatrixMat3x3d")
    root.addObject("RegularGridTopology", min=[0, 0, 0], max=[3, 1, 1], n=[4, 2, 2])
    root.addObject("MechanicalObject", name="dofs")
    root.addObject("UniformMass", name="weight", totalMass=1)
    root.addObject("FixedProjectiveConstraint", indices=[0, 4, 8, 12])
    root.addObject(kind, name="fem", youngModulus=500, poissonRatio=0.3)
    Sofa.Simulation.initRoot(root)
    return root


@ROUTES
@pytest.mark.parametrize("kind", ["TetrahedronFEMForceField", "HexahedronFEMForceField"])
def test_a_changed_material_comes_back(route, kind):
    def change(root, modulus):
        root.fem.youngModulus.value = [modulus]
        root.weight.totalMass.value = modulus / 400
        root.fem.reinit()

    build()
    root = beam(kind)
    run(root, 5)
    change(root, 900)
    run(root, 5)
    snap, wanted = simsnap.save(root), run(root, 10)
    change(root, 100)
    run(root, 5)
    assert run(restored(root, snap, route, lambda: beam(kind)), 10) == wanted


@pytest.mark.parametrize("route", ["memory", "file"])
def test_links_come_back(unbroken, route):
    root = build()
    run(root, 10)
    snap = simsnap.save(root)
    root.block.fixed.indices.setParent(root.block.push.indices)
    root.block.push.topology.setLinkedBase(root.block.surface.mesh)
    assert run(root, 10) != unbroken[10:20]
    assert run(restored(root, snap, route), 40) == unbroken[10:50]
    assert root.block.push.topology.getLinkedBase().getPathName() == "/block/mesh"


@ROUTES
def test_a_controller_reads_the_solvers_last_results(route):
    def make():
        return python_scene.build(create_scene)

    def create_scene(root):
        root.addObject("FreeMotionAnimationLoop")
        root.addObject("BlockGaussSeidelConstraintSolver", name="solver")
        root.addObject("EulerImplicitSolver")
        root.addObject("MatrixLinearSystem", name="system", template="FullMatrix")
        root.addObject("CholeskySolver", template="FullMatrix")
        root.addObject("MechanicalObject", position=[[0, 0, 0], [1, 0, 0]])
        root.addObject("UniformMass", totalMass=1)
        root.addObject("SpringForceField", spring=[0, 1, 100, 0.1, 1])
        root.addObject("FixedLagrangianConstraint", indices=[0])
        root.addObject("LinearSolverConstraintCorrection")

    def results(root):
        solver, system = root.solver, root.system
        arrays = (solver.W(), solver.lambda_force(), solver.dfree(), system.A(), system.b())
        return [np.array(each).tobytes() for each in arrays]

    for name in ("SofaConstraintSolver", "SofaLinearSystem"):
        importlib.import_module(f"Sofa.{name}")
    root = make()
    run(root, 5)
    snap, wanted = simsnap.save(root), results(root)
    run(root, 5)
    assert all(a != b for a, b in zip(results(root), wanted, strict=True))
    assert results(restored(root, snap, route, make)) == wanted


def test_a_copy_is_refused():
    with pytest.raises(simsnap.UnsupportedError, match="build another"):
        simsnap.copy(build())


@ROUTES
def test_without_the_bridge_data_and_the_graph_come_back(monkeypatch, route):
    def make():
        root = Sofa.Core.Node("root")
        scripted_scene.add_ball(root, "ball", 0).addObject(scripted_scene.Drag())
        Sofa.Simulation.initRoot(root)
        return root

    build()
    monkeypatch.setattr(wrappers, "library", lambda: "there is no compiler")
    root = make()
    run(root, 5)
    snap = simsnap.save(root)
    wanted = run(root, 5)
    scripted_scene.add_ball(root, "second", 2).init()
    with pytest.warns(simsnap.InexactWarning, match="only the Data and Links.*no compiler"):
        root = restored(root, snap, route, make)
    assert run(root, 5) == wanted


def test_the_command_takes_a_file_with_create_scene(tmp_path):
    def command(*arguments):
        line = [sys.executable, "-m", "simsnap", *map(str, arguments), "--json"]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    scene = scripted_scene.__file__
    assert command("verify", scene, "--steps", 40, "--save-at", 25)["exact"]
    command("run", scene, "--steps", 20, "--dir", tmp_path)
    assert command("run", scene, "--steps", 30, "--dir", tmp_path, "--resume")["resumed_from"] == 20


class Rod(Sofa.Prefab):
    def init(self):
        scripted_scene.add_ball(self, "tip", 0)
        self.addObject("VisualStyle", name="style")


@ROUTES
def test_a_prefab_is_a_node_like_any_other(route):
    def make():
        root = python_scene.build(lambda root: root.addChild(Rod(name="rod")))
        return [root, root.rod.style]

    sim = make()
    run(sim[0], 5)
    snap, wanted = simsnap.save(sim), run(sim[0], 5)
    root, style = restored(sim, snap, route, make)
    assert run(root, 5) == wanted
    assert style.getPathName() == "/rod/style"


def test_a_component_that_outlived_its_node_is_saved_alone():
    root = build()
    # What is left of a node depends on whether its neighbours in the heap were freed too.
    sim = [root, *(scripted_scene.add_ball(root, f"{x}", x).dofs for x in range(30))]
    for x in range(30):
        root.removeChild(root.getChild(f"{x}"))
    gc.collect()
    snap = simsnap.save(sim)
    sim[1].showObjectScale.value = 5
    simsnap.restore(sim, snap)
    assert sim[1].showObjectScale.value < 1
