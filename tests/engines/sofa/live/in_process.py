"""The tests of live scenes. `test_in_process.py` runs them with SOFA's C++ library loaded first."""

import dataclasses

import simsnap
from simsnap.engines.sofa.live import writing
from simsnap.engines.sofa.live.state import HeldState
from simsnap.model.tree import Datum

import pytest

from tests.engines.sofa.cases import with_zeros
from tests.engines.sofa.live.hosted import Root, by

ROUTES = pytest.mark.parametrize("route", ["memory", "file"])


@pytest.mark.parametrize(
    "name", ["fem", "friction", "penalty", "joint", "removal", "multistep", "assembled_contacts"]
)
def test_a_scene_goes_on_exactly(name):
    wanted, root = Root(name).run(45), Root(name)
    first = simsnap.save(root)
    assert root.run(25) == wanted[:5]
    middle = simsnap.save(root)
    assert root.run(20) == wanted[5:]
    simsnap.restore(root, first)
    assert root.run(10) == wanted[:2]
    for into, route in ((root, "memory"), (Root(name), "file")):
        simsnap.restore(into, by(route, middle))
        assert into.run(20) == wanted[5:]
    simsnap.restore(root, by("file", first))
    assert root.run(10) == wanted[:2]


@pytest.mark.parametrize(("name", "hook"), [("friction", "previous forces"), ("fem", "materials")])
def test_a_hook_matters(name, hook):
    root = Root(name)
    root.run(25)
    state, wanted = HeldState(root.top), root.run(10)
    spoiled = state.saved._replace(records=with_zeros(state.saved.records, hook))
    writing.write(root.top, spoiled, state.addresses)
    root.steps = 25
    assert root.run(10) != wanted


@ROUTES
def test_added_components_go(route):
    root = Root("removal")
    root.run(10)
    snap, paths = simsnap.save(root), list(root.addresses())
    wanted = root.run(35)
    simsnap.restore(root, snap)
    root.add("/block", "FixedProjectiveConstraint", name="clamp", indices="3 7")
    root.add("/", "VisualStyle", name="style")
    clamped = simsnap.save(root)
    held = root.run(35)
    assert held != wanted
    simsnap.restore(root, by(route, snap))
    assert len(root.addresses()) == len(paths)
    assert root.run(35) == wanted
    simsnap.restore(root, clamped)
    assert root.run(35) == held


def test_removed_nodes_and_components_come_back():
    root = Root("friction")
    root.run(25)
    snap, wanted = simsnap.save(root), root.run(15)
    simsnap.restore(root, snap)
    root.remove("/other")
    root.remove("/block/hull/LineCollisionModel1")
    assert root.run(15) != wanted
    simsnap.restore(root, snap)
    assert root.run(15) == wanted


def test_a_file_cannot_make_a_component_and_leaves_the_scene_as_it_was():
    root, other = Root("friction"), Root("friction")
    root.add("/other", "ConstantForceField", name="lift", totalForce="0 1 0 0 0 0")
    root.run(25)
    with pytest.raises(simsnap.MismatchError, match="ConstantForceField at /other/lift that"):
        simsnap.restore(other, by("file", simsnap.save(root)))
    assert other.run(30) == Root("friction").run(30)


@ROUTES
def test_parameters_come_back(route):
    root = Root("joint")
    root.run(10)
    snap, wanted = simsnap.save(root), root.run(10)
    root.set("/.gravity", "1 2 3")
    root.set("/lower/EulerImplicitSolver1.rayleighMass", "0.7")
    simsnap.restore(root, by(route, snap))
    assert root.run(10) == wanted


@ROUTES
def test_a_class_without_a_hook_is_named(route):
    root = Root("friction")
    root.add("/block", "MechanicalStateController", name="mouse", template="Rigid3")
    root.run(5)
    snap, wanted = by(route, simsnap.save(root)), root.run(5)
    named = r"/block/mouse \(MechanicalStateController\) may have state outside its Data"
    with pytest.raises(simsnap.MismatchError, match=named):
        simsnap.restore(root, snap)
    with pytest.warns(simsnap.InexactWarning, match=named):
        simsnap.restore(root, snap, force=True)
    assert root.run(5) == wanted


@pytest.mark.parametrize(
    ("name", "save_at", "cause"),
    [
        ("dense_preconditioner", 5, "keeps a matrix for several steps"),
        ("constant_pattern", 0, "keeps what it computed in the first step"),
    ],
)
def test_a_solver_that_cannot_go_back_is_named(name, save_at, cause):
    root = Root(name)
    root.run(save_at)
    snap = simsnap.save(root)
    root.run(5)
    with pytest.raises(simsnap.MismatchError, match=cause):
        simsnap.restore(root, snap)


def test_tables_of_another_rest_shape_are_named():
    root = Root("fem")
    snap = simsnap.save(root)
    rest = snap["/beam/dofs.rest_position"]
    root.set("/beam/dofs.rest_position", " ".join(map(str, 2 * rest.ravel())))
    with pytest.raises(simsnap.MismatchError, match="computed from the rest shape in /beam/dofs"):
        simsnap.restore(root, snap)


def test_an_edited_file_is_refused():
    root = Root("fem")
    snap = by("file", simsnap.save(root))
    data = [Datum(d.name, d.type, 2 * d.value) if d.name == "dt" else d for d in snap.root.data]
    edited = simsnap.Snapshot(dataclasses.replace(snap.root, data=tuple(data)), snap.origin)
    with pytest.raises(simsnap.FormatError, match="changed after they were saved"):
        simsnap.restore(root, edited)
